//! Text, re-runs and held-out tasks. The agents here are scripts, and the corpora synthetic.

mod held_out;
mod over_time;
mod rules;
mod runner;
mod texts;

use serde_json::{Value, json};

use crate::support::{Project, episode};

/// A scripted agent. A task passes if no text says `break TASK`, and either its name starts with `ok`
/// or a text says `fix TASK`. `hook.sh` may set `label` or do worse. Every run leaves a line in `runs.log`.
const AGENT: &str = r#"
says() { grep -rqx "$1" "$SPRAG_TEXT"; }
echo "$SPRAG_TASK $SPRAG_SEED $(ls "$SPRAG_TEXT" | tr '\n' ,)" >> runs.log
label=fail
case $SPRAG_TASK in ok*) label=pass;; esac
says "fix $SPRAG_TASK" && label=pass
says "break $SPRAG_TASK" && label=fail
output=done
. ./hook.sh
[ -n "$label" ] && label="\"label\": \"$label\","
echo "{$label \"events\": [{\"type\": \"call\", \"tool\": \"work\"}, {\"type\": \"result\", \"output\": \"$output\"}]}" > "$SPRAG_OUT/run.jsonl"
"#;

/// With `passing` tasks `ok0`, `ok1` and so on, the failing tasks `a` and `b`, and the scripted agent as its runner.
fn project(passing: usize) -> Project {
    let project = Project::new();
    let one = |name: &str, label| episode(name, Some(label), &[("work", json!({ "on": name }))]);
    project.import(
        (0..passing).map(|n| one(&format!("ok{n}"), "pass")).chain([one("a", "fail"), one("b", "fail")]),
    );
    project.write("agent.sh", AGENT).write("hook.sh", "");
    set(&project, "runner", "sh agent.sh");
    project
}

fn set(project: &Project, key: &str, value: &str) {
    project.run(&["config", "set", key, value]).exits(0);
}

/// The task, seed and texts of each run since this was last asked.
fn runs(project: &Project) -> Vec<[String; 3]> {
    let log = std::fs::read_to_string(project.path("runs.log")).unwrap_or_default();
    project.write("runs.log", "");
    log.lines()
        .map(|line| line.split(' ').map(str::to_owned).collect::<Vec<_>>().try_into().unwrap())
        .collect()
}

#[track_caller]
fn propose(project: &Project, file: &str, text: &str, options: &[&str], status: i32) -> Value {
    project.write(file, text).json(&[&["propose", file], options].concat(), status)
}
