//! A person who is there decides on an edit to a text in their own tool.

use serde_json::json;

use super::*;
use crate::live::agent::verdict;

const RULES: &str = "# Notes\n- Run the tests before you commit\n";

fn removal(project: &Project) -> Value {
    json!({"file_path": project.path(NOTES), "old_string": "- Run the tests before you commit\n", "new_string": ""})
}

#[test]
fn an_approval_is_logged_and_final() {
    let project = with_notes(RULES);
    let session = Session::attended(&project, "s");
    let reply = session.open("Edit", removal(&project));
    let (level, reason) = verdict(&reply);
    assert!(level == "ask" && reason.contains("removes: Run the tests before you commit"), "{reply}");
    project.write(NOTES, "# Notes\n");
    session.finish();
    assert_eq!((session.stop(), read(&project, NOTES)), (json!({}), "# Notes\n".into()));
    assert_eq!((states(&project), waiting(&project)), (vec!["CLAUDE admitted".into()], vec![]));
    project.run(&["log"]).says("the user approved the edit in claude-code/s");
}

#[test]
fn after_a_refusal_the_persons_own_edit_is_theirs() {
    let project = with_notes(RULES);
    let session = Session::attended(&project, "s");
    for (tool, input) in [("Edit", removal(&project)), ("Bash", json!({"command": "sed -i 2d CLAUDE.md"}))] {
        session.open(tool, input);
        let mine = read(&project, NOTES) + "- Mine, after " + tool + "\n";
        project.write(NOTES, &mine);
        session.prompt();
        assert_eq!((session.stop(), read(&project, NOTES)), (json!({}), mine));
    }
    assert_eq!(states(&project), ["CLAUDE changed"]);
}

#[test]
fn nothing_is_approved_without_a_person_or_without_a_diff() {
    let project = with_notes(RULES);
    for mode in ["bypassPermissions", "dontAsk"] {
        let session = Session::begin(&project, mode, mode);
        assert_eq!(session.write(NOTES, mode), json!({}));
        assert_told(&session.stop(), &["back on disk"]);
    }
    // The approval of one edit does not cover what a command did to the same file.
    let session = Session::attended(&project, "s");
    session.shell("sed -i 2d CLAUDE.md");
    assert_eq!(verdict(&session.write(NOTES, "# Title\n")).0, "ask");
    assert_told(&session.stop(), &["back on disk"]);
    assert_eq!(read(&project, NOTES), RULES.replace("Notes", "Title"));
    assert_eq!((states(&project), waiting(&project).len()), (vec!["CLAUDE admitted".into()], 3));
}

#[test]
fn an_edit_through_a_link_is_asked_about_too() {
    let project = with_notes(RULES);
    sh(&project, "ln -s CLAUDE.md AGENTS.md");
    let reply = Session::attended(&project, "s").write("AGENTS.md", "Be brief.\n");
    assert!(verdict(&reply).1.contains("adds: Be brief."), "{reply}");
}
