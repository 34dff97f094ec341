//! Skills, and folders of them.

use std::fs;

use serde_json::json;

use super::*;
use crate::live::agent::verdict;

fn with_skills() -> Project {
    let project = Project::new();
    project.write("skills/release/SKILL.md", "Tag it.\n").write("skills/release/tag.sh", "git tag\n");
    project.write("skills/review/SKILL.md", "Read it.\n");
    project
}

#[test]
fn a_skill_is_named_after_its_folder_and_its_files_are_listed() {
    let project = with_skills();
    project
        .run(&["track", "skills/release/SKILL.md", "skills/review/SKILL.md"])
        .exits(0)
        .says("skills/release/tag.sh");
    assert_eq!(states(&project), ["release admitted", "review admitted"]);
}

#[test]
fn a_new_skill_in_a_tracked_folder_is_a_proposal() {
    let project = with_skills();
    project.write("style.md", "Be brief.").run(&["track", "skills", "style.md"]).exits(0);
    let session = Session::unattended(&project, "s");
    session.write("skills/deploy/SKILL.md", "Ship it.\n");
    session.shell("mkdir skills/style && echo Be long. > skills/style/SKILL.md");
    project.write("skills/mine/SKILL.md", "Mine.\n");
    assert_told(&session.stop(), &["skills/deploy", "skills/style", "is pending"]);
    assert_eq!(sh(&project, "ls skills"), "mine\nrelease\nreview\n");

    waiting(&project).iter().for_each(|edit| _ = accept(&project, edit).exits(0));
    let texts =
        ["skills/deploy/SKILL.md", "skills/style/SKILL.md", "style.md"].map(|file| read(&project, file));
    assert_eq!(texts, ["Ship it.\n", "Be long.\n", "Be brief."]);

    let attended = Session::attended(&project, "t");
    assert_eq!(verdict(&attended.write("skills/lint/SKILL.md", "Lint it.\n")).0, "ask");
    assert_eq!(attended.stop(), json!({}));
    assert!(["lint admitted", "mine new"].iter().all(|state| states(&project).contains(&(*state).into())));
    project.run(&["verify"]).exits(0);
}

#[test]
fn a_skill_that_is_no_longer_tracked_is_not_handed_to_every_session() {
    let project = with_skills();
    project.run(&["track", "skills"]).exits(0);
    project.run(&["track", "--stop", "release"]).exits(1).says("stop tracking that folder");
    project.run(&["track", "--stop", "skills"]).exits(0).says("Nothing is tracked");
    let reply = Agent::new(&project, "s").send("SessionStart", json!({}));
    assert!(!reply.to_string().contains(" it."), "{reply}");
    assert_eq!(read(&project, "skills/release/SKILL.md"), "Tag it.\n");
}

#[test]
fn a_folder_is_put_back_whole_and_never_through_a_link() {
    let project = with_skills();
    project.run(&["track", "skills/review"]).exits(0);
    let session = Session::unattended(&project, "s");
    session.write("skills/review/more/notes.md", "More.");
    assert_told(&session.stop(), &["is pending"]);
    assert_eq!(fs::read_dir(project.path("skills/review")).unwrap().count(), 1);

    session.shell("rm -r skills/review && ln -s release skills/review");
    assert_told(&session.stop(), &["back on disk"]);
    let files = ["skills/review/SKILL.md", "skills/release/SKILL.md", "skills/release/tag.sh"];
    assert_eq!(files.map(|file| read(&project, file)), ["Read it.\n", "Tag it.\n", "git tag\n"]);
}
