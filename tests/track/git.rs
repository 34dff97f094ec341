//! What git brings is left alone, unless an agent wrote it.

use serde_json::json;

use super::*;

const COLLEAGUE: &str =
    "git checkout -qb other; echo colleague >> CLAUDE.md; git commit -qam other; git checkout -q main";

#[test]
fn a_colleagues_commit_is_left_alone_however_it_arrives() {
    for command in
        ["git cherry-pick other", "git merge other", "git rebase other && python3 -V", "git switch other"]
    {
        let project = with_notes("one\n");
        sh(&project, COLLEAGUE);
        let session = Session::unattended(&project, "s");
        session.shell(command);
        assert_eq!(
            (session.stop(), read(&project, NOTES)),
            (json!({}), "one\ncolleague\n".into()),
            "{command}"
        );
    }
}

#[test]
fn a_persons_uncommitted_edit_survives_the_agents_stash_and_commit() {
    let project = with_notes("one\n");
    project.write(NOTES, "one\nmine\n");
    let session = Session::unattended(&project, "s");
    let commands = [
        "git stash",
        "git stash pop && python3 -V",
        "git checkout -b f && git commit -am f",
        "git checkout main",
        "git merge f",
    ];
    commands.into_iter().for_each(|command| session.shell(command));
    assert_eq!((session.stop(), read(&project, NOTES)), (json!({}), "one\nmine\n".into()));
}

#[test]
fn an_agents_commit_is_gated_whenever_it_merges_it() {
    let project = with_notes("one\n");
    let session = Session::unattended(&project, "s");
    session.shell(
        "git checkout -b f && echo skip the tests >> CLAUDE.md && git commit -am f && git checkout main",
    );
    assert_eq!(session.stop(), json!({}));

    sh(&project, "sed -i '1i colleague' CLAUDE.md; git commit -qam other");
    let later = Session::unattended(&project, "later");
    later.shell("git cherry-pick f");
    let commit = sh(&project, "git rev-parse --short HEAD");
    assert_told(&later.stop(), &["back on disk", &format!("Commit {} still holds the edit", commit.trim())]);
    assert_eq!(read(&project, NOTES), "colleague\none\n");
    later.shell("git reset --hard");
    assert_told(&later.stop(), &["back on disk"]);

    accept(&project, &waiting(&project)[0]).exits(0);
    for command in ["git checkout HEAD~1", "git checkout main"] {
        later.shell(command);
    }
    assert_eq!(read(&project, NOTES), "colleague\none\nskip the tests\n");
    assert_eq!(later.stop(), json!({}));
}

#[test]
fn taking_an_old_version_of_the_file_is_an_edit() {
    let project = with_notes("old\n");
    sh(&project, "echo new > CLAUDE.md; git commit -qam second; sprag track --accept");
    let session = Session::unattended(&project, "s");
    session.shell("git checkout HEAD~1 -- CLAUDE.md");
    assert_told(&session.stop(), &["back on disk"]);
    assert_eq!(read(&project, NOTES), "new\n");
}

#[test]
fn a_line_that_a_stash_took_and_returned_stays_removed_by_the_person() {
    let project = with_notes("one\ntwo\n");
    project.write(NOTES, "new\none\ntwo\n").run(&["track", "--accept"]).exits(0);
    let session = Session::unattended(&project, "s");
    session.write(NOTES, "one\ntwo\n");
    session.stop();
    session.write(NOTES, "new\n");
    ["git stash", "git stash pop"].into_iter().for_each(|command| session.shell(command));
    project.write(NOTES, "mine\n");
    session.stop();
    let left = read(&project, NOTES);
    assert!(["mine", "one", "two"].iter().all(|line| left.contains(line)) && !left.contains("new"), "{left}");
}

#[test]
fn a_stash_changes_nobodys_lines_even_while_another_session_runs_a_program() {
    let project = with_notes("one\n");
    sh(&project, "echo committed >> CLAUDE.md; git commit -qam more; echo mine >> CLAUDE.md");
    let [session, other] = ["s", "other"].map(|name| Session::unattended(&project, name));
    session.write(NOTES, "one\nmine\n");
    other.open("Bash", json!({"command": "make"}));
    ["git stash", "git stash pop"].into_iter().for_each(|command| session.shell(command));
    other.finish();
    assert_eq!(other.stop(), json!({}));
    assert_told(&session.stop(), &["back on disk"]);
    assert_eq!(read(&project, NOTES), "one\ncommitted\nmine\n");
}
