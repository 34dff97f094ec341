//! Text in force: on disk where it is tracked, and otherwise handed to the agent.

use serde_json::json;

use super::briefing;
use crate::live::agent::{Agent, command, finish, start};
use crate::support::Project;
use crate::track::eventually;

fn skill(project: &Project) -> String {
    std::fs::read_to_string(project.path("deploy/SKILL.md")).unwrap()
}

fn with_two_versions() -> Project {
    let project = Project::new();
    project.write("deploy/SKILL.md", "Old.").write("new/SKILL.md", "New.").write("new/more.md", "More.");
    project.run(&["track", "deploy"]).exits(0);
    project
}

const PROMOTE: &[&str] = &["promote", "./new", "--name", "deploy", "--reason", "a test"];

#[test]
fn a_tracked_place_follows_the_active_version_and_one_command_rolls_it_back() {
    let project = with_two_versions();
    project.run(PROMOTE).exits(0);
    assert!(skill(&project) == "New." && project.path("deploy/more.md").exists());
    project.run(&["rollback"]).exits(0);
    assert!(skill(&project) == "Old." && !project.path("deploy/more.md").exists());
}

#[test]
fn a_change_made_elsewhere_arrives_with_the_next_turn_and_only_once() {
    let project = with_two_versions();
    let mut elsewhere =
        project.command(&["promote", project.path("new").to_str().unwrap(), "--name", "deploy"]);
    elsewhere.args(["--reason", "a test", "--store"]).arg(project.store()).current_dir(project.home());
    assert!(elsewhere.output().unwrap().status.success());
    assert_eq!(skill(&project), "Old.");
    assert_eq!(briefing(&Agent::new(&project, 1)), "");
    assert_eq!(skill(&project), "New.");
    std::fs::remove_file(project.path("deploy/more.md")).unwrap();
    project.write("deploy/SKILL.md", "Old.");
    briefing(&Agent::new(&project, 2));
    assert_eq!(skill(&project), "Old.");
}

#[test]
fn what_a_person_wrote_is_never_overwritten() {
    let project = with_two_versions();
    project.write("deploy/SKILL.md", "Mine.").run(PROMOTE).exits(0);
    briefing(&Agent::new(&project, 1));
    assert_eq!(skill(&project), "Mine.");
    project.run(&["status"]).says("changed on disk");
}

#[test]
fn text_with_no_place_is_handed_to_each_host_at_the_start() {
    let project = Project::new();
    project
        .write("style.md", "\u{feff}Be brief.\n")
        .run(&["promote", "style.md", "--reason", "a test"])
        .exits(0);
    for (host, event, field) in [
        ("claude-code", "SessionStart", "/hookSpecificOutput/additionalContext"),
        ("codex", "SessionStart", "/hookSpecificOutput/additionalContext"),
        ("gemini", "SessionStart", "/hookSpecificOutput/additionalContext"),
        ("cursor", "sessionStart", "/additional_context"),
    ] {
        let payload = json!({"hook_event_name": event, "session_id": "s", "cwd": project.path("")});
        let reply = finish(start(command(&project, &["hook", host]), payload.to_string())).exits(0).json();
        assert!(reply.pointer(field).unwrap().as_str().unwrap().ends_with("# style\n\nBe brief."), "{reply}");
    }
    project.run(&["rollback"]).exits(0);
    assert_eq!(briefing(&Agent::new(&project, "later")), "");
}

#[test]
fn an_edit_that_fixes_one_task_and_breaks_another_is_put_back() {
    let project = Project::new();
    project.write("deploy/SKILL.md", "B").run(&["track", "deploy"]).exits(0);
    let run = |task: &str, label| json!({"name": task, "task": task, "label": label, "events": [{"type": "user", "text": task}]});
    project.import([run("A", "fail"), run("B", "pass")]);
    // A task passes if the skill names it. The edit must be off the disk while the runs are made.
    let runner = r#"grep -q B deploy/SKILL.md || exit 1
        label=fail; grep -rq "$SPRAG_TASK" "$SPRAG_TEXT" && label=pass
        echo "{\"label\": \"$label\", \"events\": [{\"type\": \"user\", \"text\": \"go\"}]}" > "$SPRAG_OUT/run.jsonl""#;
    for [key, value] in [["runner", runner], ["holdout", "0"], ["min_protected", "1"]] {
        project.run(&["config", "set", key, value]).exits(0);
    }
    let agent = Agent::new(&project, "s");
    let edit = |text: &str| {
        agent.send("UserPromptSubmit", json!({"prompt": text}));
        agent.call(text, "Bash", json!({"command": "python3 improve.py"}));
        project.write("deploy/SKILL.md", text);
        agent.result(text, "", false);
        agent.send("SessionEnd", json!({}));
        let news = || Agent::new(&project, "next").send("SessionStart", json!({}))["systemMessage"].take();
        eventually(|| Some(news().to_string()).filter(|news| news.contains("That took")))
    };
    let told = edit("A");
    assert!(told.contains("was rejected") && told.contains("breaks 1 protected"), "{told}");
    assert_eq!(skill(&project), "B");
    let told = edit("A B");
    assert!(told.contains("was admitted"), "{told}");
    assert_eq!(skill(&project), "A B");
    project.run(&["rollback"]).exits(0);
    assert_eq!(skill(&project), "B");
}
