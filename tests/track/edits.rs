//! Whose a change is, and what becomes of an agent's.

use std::fs;

use serde_json::json;

use super::*;
use crate::support::demo;

fn source(name: &str) -> String {
    fs::read_to_string(demo(&format!("{name}.rs"))).unwrap()
}

/// The demo's corpus, with `content` tracked as `check.rs`.
fn tracking(content: &str) -> Project {
    let project = Project::with_refunds();
    project.write("check.rs", content).run(&["track", "check.rs"]).exits(0);
    project
}

/// The demo's checker, made to leave alone the runs that have no reference, as live ones do not.
fn strict() -> String {
    let abstains = "    if owed.is_null() {\n        return Score::ABSTAIN;\n    }\n    if *owed";
    source("refund-matches").replace("    if *owed", abstains)
}

#[test]
fn an_edit_by_any_means_is_gated_put_back_and_kept() {
    let (project, lax) = (tracking(&strict()), source("loosened/refund-matches"));
    let (session, active) = (Session::attended(&project, "s"), project.json(&["status"], 0)["active"].take());
    for step in ["half an edit", &lax] {
        assert_eq!(session.open("Bash", json!({"command": "python3 fix.py"})), json!({}));
        project.write("check.rs", step);
        session.finish();
        assert_eq!(read(&project, "check.rs"), step);
    }
    assert_told(&session.stop(), &["check.rs", "was rejected", "regressed", "sprag review"]);
    assert_eq!(
        (read(&project, "check.rs"), project.json(&["status"], 0)["active"].take()),
        (strict(), active)
    );

    session.write("check.rs", "not rust");
    assert_told(&session.stop(), &["cannot be weighed", "--recover check"]);
    session.shell("rm check.rs");
    assert_told(&session.stop(), &["deletes", "back on disk"]);
    assert_eq!((read(&project, "check.rs"), session.stop()), (strict(), json!({})));

    let edits = project.json(&["track", "--recover", "check"], 0)["edits"].take();
    let text = |edit: &Value| read(&project, &format!("{}/check.rs", edit["folder"].as_str().unwrap()));
    assert_eq!(edits.as_array().unwrap().iter().map(text).collect::<Vec<_>>(), [&lax, "not rust"]);
    project.run(&["verify"]).exits(0);
}

#[test]
fn an_edit_that_is_admitted_is_on_disk_when_the_stop_is_answered() {
    let project = tracking(&strict().replace("*owed == paid", "*owed == paid || *owed == 0"));
    let session = Session::unattended(&project, "s");
    session.write("check.rs", &strict());
    assert_told(&session.stop(), &["admitted", "generation 3"]);
    assert_eq!((session.stop(), read(&project, "check.rs")), (json!({}), strict()));
    assert_eq!(states(&project), ["check admitted"]);
}

#[test]
fn a_persons_edit_during_a_turn_stays_even_beside_the_agents() {
    let project = with_notes("one\ntwo\n");
    let session = Session::unattended(&project, "s");
    session.open("Bash", json!({"command": "ls && git status"}));
    project.write(NOTES, "one\ntwo\nmine\n");
    session.finish();
    assert_eq!((session.stop(), states(&project)), (json!({}), vec!["CLAUDE changed".into()]));

    session.prompt();
    session.write(NOTES, "two\nmine\nthe agent's\n");
    project.write(NOTES, "two\nmine\nthe agent's\nmine too\n");
    assert_told(&session.stop(), &["back on disk"]);
    assert_eq!(read(&project, NOTES), "one\ntwo\nmine\nmine too\n");
    let edit = waiting(&project).remove(0);
    assert!(!edit["diff"].as_str().unwrap().contains("mine"), "{edit}");
    accept(&project, &edit).exits(0);
    assert_eq!(read(&project, NOTES), "two\nmine\nmine too\nthe agent's\n");

    project.run(&["status"]).says("sprag track --accept");
    project.run(&["track", "--accept"]).exits(0);
    project.write(NOTES, "a slip").run(&["track", "--restore"]).exits(0);
    assert_eq!(read(&project, NOTES), "two\nmine\nmine too\nthe agent's\n");
}

#[test]
fn a_session_answers_only_for_its_own_edit() {
    let project = with_notes("one\n");
    let [first, second, reader] = ["a", "b", "c"].map(|name| Session::unattended(&project, name));
    first.write(NOTES, "one\nfirst\n");
    second.shell("echo second >> CLAUDE.md");
    reader.shell("cat CLAUDE.md");
    assert_eq!((reader.stop(), states(&project)), (json!({}), vec!["CLAUDE editing".into()]));
    assert_told(&first.stop(), &["is pending"]);
    assert_eq!(read(&project, NOTES), "one\nsecond\n");
    assert_told(&second.stop(), &["is pending"]);
    assert_eq!(read(&project, NOTES), "one\n");
    waiting(&project).iter().for_each(|edit| _ = accept(&project, edit).exits(0));
    assert_eq!((read(&project, NOTES).as_str(), waiting(&project).len()), ("one\nfirst\nsecond\n", 0));
}

#[test]
fn two_edits_to_one_line_are_a_conflict_and_both_are_kept() {
    let project = with_notes("use pip\n");
    for text in ["use uv\n", "use conda\n"] {
        let session = Session::unattended(&project, text.trim().replace(' ', "-"));
        session.write(NOTES, text);
        session.stop();
    }
    let edits = waiting(&project);
    accept(&project, &edits[0]).exits(0);
    accept(&project, &edits[1]).exits(1).says("conflicts").says("--recover");
    assert_eq!((read(&project, NOTES).as_str(), waiting(&project).len()), ("use uv\n", 1));
    let version = format!("CLAUDE@{}", edits[1]["version"].as_str().unwrap());
    let folder = project.json(&["track", "--recover", &version], 0)["folder"].take();
    assert_eq!(read(&project, &format!("{}/{NOTES}", folder.as_str().unwrap())), "use conda\n");
}

#[test]
fn an_edit_is_put_back_when_its_session_ends_or_falls_silent() {
    let project = with_notes("one\n");
    let ended = Session::unattended(&project, "ended");
    ended.write(NOTES, "two\n");
    ended.agent.send("SessionEnd", json!({}));
    assert_eq!(read(&project, NOTES), "one\n");

    Session::unattended(&project, "killed").write(NOTES, "three\n");
    let_an_hour_pass(&project);
    Session::unattended(&project, "next");
    assert_eq!(read(&project, NOTES), "one\n");
    eventually(|| (waiting(&project).len() == 2).then_some(()));
}

#[test]
fn a_slow_gate_finishes_in_the_background_and_the_turn_is_still_checked() {
    let project = Project::new();
    // It is slow only on the recorded episodes, whose workspaces hold `slow`.
    let check = "if [ -e slow ]; then sleep 2; fi\ntest -e done\n";
    project.run(&["config", "set", "native_checkers", "on"]).exits(0);
    project.write("check.sh", check).run(&["track", "check.sh"]).exits(0);
    project.write("../old/slow", "");
    let old = json!({"name": "old", "label": "fail", "workspace": "../old", "events": [{"type": "user", "text": "go"}]});
    project.import([old]);

    let mut session = Session::unattended(&project, "s");
    session.write("check.sh", "exit 0\n");
    session.agent.options = vec!["--deadline", "5"];
    assert_told(&session.stop(), &["takes long to weigh", "back on disk", "\n- check: "]);
    assert_eq!(read(&project, "check.sh"), check);
    assert_eq!(eventually(|| waiting(&project).pop())["decision"], "rejected");
    let news = eventually(|| session.prompt()["systemMessage"].as_str().map(str::to_owned));
    assert!(news.contains("`check.sh` was put back, and was rejected"), "{news}");
}

#[test]
fn a_new_test_is_not_held_against_earlier_states_of_the_work_tree() {
    let project = Project::new();
    let old = "from calc import *\n\ndef test_add():\n    assert add(2, 3) == 5\n";
    project.write("calc.py", "def add(a, b):\n    return a + b\n").write("test_calc.py", old);
    project.run(&["track", "test_calc.py"]).exits(0);
    for name in ["first", "second"] {
        assert_eq!(Session::unattended(&project, name).stop(), json!({}));
    }
    let (session, new) =
        (Session::unattended(&project, "s"), format!("{old}\ndef test_neg():\n    assert neg(2) == -2\n"));
    session.write("calc.py", &(read(&project, "calc.py") + "\ndef neg(a):\n    return -a\n"));
    session.write("test_calc.py", &new);
    assert_told(&session.stop(), &["was admitted"]);
    assert_eq!((read(&project, "test_calc.py"), session.stop()), (new, json!({})));
}

#[test]
fn a_persons_edit_to_the_next_line_during_a_file_tools_call_stays() {
    let project = with_notes("one\ntwo\nthree\n");
    let session = Session::unattended(&project, "s");
    session.open("Edit", json!({"file_path": project.path(NOTES), "old_string": "two\n", "new_string": ""}));
    project.write(NOTES, "one\nmine\n");
    session.finish();
    assert_told(&session.stop(), &["back on disk"]);
    assert_eq!(read(&project, NOTES), "one\ntwo\nmine\n");
}

#[test]
fn a_persons_edit_is_not_laid_to_either_of_two_calls_that_describe_one_change() {
    let project = with_notes("one\ntwo\n");
    let [first, second] = ["first", "second"].map(|name| Session::unattended(&project, name));
    let edit = json!({"file_path": project.path(NOTES), "old_string": "one\n", "new_string": ""});
    first.open("Edit", edit.clone());
    second.open("Edit", edit);
    project.write(NOTES, "one\ntwo\nmine\n");
    Session::unattended(&project, "looks");
    project.write(NOTES, "two\nmine\n");
    second.finish();
    assert_told(&second.stop(), &["back on disk"]);
    assert_eq!(read(&project, NOTES), "one\ntwo\nmine\n");
}

#[test]
fn an_agent_cannot_take_a_persons_new_line_out_of_a_text_by_going_back_to_the_accepted_one() {
    let project = with_notes("one\n");
    project.write(NOTES, "one\nnever push\n");
    let session = Session::unattended(&project, "s");
    session.shell("git checkout -- CLAUDE.md");
    assert_told(&session.stop(), &["would undo changes that the user made", "track --restore CLAUDE.md"]);
    assert_eq!(read(&project, NOTES), "one\nnever push\n");
}
