//! From a failure to a notice, a candidate and a decision.

mod gate;
#[cfg(target_os = "linux")]
mod healing;
mod notices;
mod texts;
mod trials;

use serde_json::{Value, json};

use crate::live::agent::{Agent, promote};
use crate::support::Project;

/// A project whose checker takes the score from the agent's last `answer`.
fn scored(settings: &[[&str; 2]]) -> Project {
    let project = Project::new();
    promote(&project, "tests/heal/modules/self-scored.rs");
    for [key, value] in [["stop_retries", "0"]].iter().chain(settings) {
        project.run(&["config", "set", key, value]).exits(0);
    }
    project
}

/// Ends a turn with this score.
fn answer(agent: &Agent, score: f64) {
    agent.call("answer", "answer", json!({ "score": score }));
    agent.result("answer", "", false);
    agent.stop();
}

/// The text that a session is handed as it starts.
fn briefing(agent: &Agent) -> String {
    let reply = agent.send("SessionStart", json!({}));
    reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
}

fn notices(project: &Project) -> Vec<Value> {
    project.json(&["notices"], 0)["notices"].as_array().unwrap().clone()
}
