//! Rules without labels: provisional authority, its end, the floor and the queue.

mod admission;
mod airline;
mod probation;
mod queue;

use serde_json::{Value, json};

use crate::live::agent::{Agent, verdict};
use crate::support::{Finished, Project, episode};

/// A Python rule that denies a shell command which holds one of `words`.
fn forbidding(words: &[&str]) -> String {
    format!(
        "from sprag import deny, rule\n\n@rule(tools=['Bash'])\ndef judge(call, history):\n    \
         if any(word in call.input['command'] for word in {words:?}):\n        return deny('Not that.')\n"
    )
}

fn example(command: &str) -> String {
    let call = json!({"type": "call", "tool": "Bash", "input": {"command": command}, "expect": "deny"});
    json!({"name": command, "events": [call]}).to_string()
}

fn session(name: &str, label: Option<&str>, commands: &[&str]) -> Value {
    let calls: Vec<_> = commands.iter().map(|command| ("Bash", json!({"command": command}))).collect();
    episode(name, label, &calls)
}

/// Twelve synthetic sessions of everyday commands, and one that runs pip.
fn with_sessions(label: Option<&str>) -> Project {
    let project = Project::new();
    let quiet = (0..12).map(|number| session(&format!("quiet-{number}"), label, &["ls", "make test"]));
    project.import(quiet.chain([session("installs", label, &["ls", "pip install rich"])]));
    project
}

fn as_agent(project: &Project, arguments: &[&str]) -> Finished {
    project.command(arguments).env("SPRAG_ROLE", "proposer").output().unwrap().into()
}

#[track_caller]
fn agent_proposes(project: &Project, path: &str, status: i32) -> Value {
    as_agent(project, &["propose", path, "--json"]).exits(status).json()
}

/// The authority of the active rule `name`.
fn authority(project: &Project, name: &str) -> Option<String> {
    let active = project.json(&["status"], 0)["active"].take();
    let rule = active.as_array().unwrap().iter().find(|module| module["name"] == name)?;
    Some(rule["authority"].as_str().unwrap().to_owned())
}

/// The verdicts on `command` when an agent makes the call twice.
fn twice(agent: &Agent, command: &str) -> [String; 2] {
    ["first", "again"].map(|id| {
        verdict(&agent.call(format!("{id} {command}"), "Bash", json!({"command": command}))).0.to_owned()
    })
}
