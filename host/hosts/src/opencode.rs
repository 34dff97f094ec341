//! opencode. It has no command hooks, so Sprag installs a plugin, `opencode.js`, which passes each event
//! to `sprag hook` in the common format. A plugin cannot put a question to the user.

use serde_json::{Value, json};
use sprag_model::HostError;

use crate::host::{Layout, Profile};
use crate::json::words;
use crate::payload::{common_event, returned};
use crate::{Answer, Event, Outcome, Stage};

const PLUGIN: &str = include_str!("opencode.js");
const PLUGIN_FILE: &str = ".opencode/plugins/sprag.js";
/// How the line of the plugin that holds the hook's command begins.
const COMMAND_LINE: &str = "const COMMAND = ";

pub(crate) static PROFILE: Profile = Profile {
    folder: ".local/share/opencode",
    moved_by: Some(("XDG_DATA_HOME", "opencode")),
    transcripts: &[""],
    // The plugin sets `SPRAG_ROLE` itself.
    shell_variables: &[],
    events: &[
        ("session.created", Stage::Start),
        ("chat.message", Stage::Prompt),
        ("tool.execute.before", Stage::Call),
        ("tool.execute.after", Stage::Result),
        ("tool.error", Stage::Failure),
        ("session.idle", Stage::Stop),
    ],
    event,
    reply,
    briefed_at: &[Stage::Start, Stage::Result],
    headless: "opencode run --format json",
    skills: ".agents/skills",
    subagent_tool: None,
    settings_file: PLUGIN_FILE,
    layout: Layout::Plugin,
    guarded: &[PLUGIN_FILE],
    switches: &[],
    after_install: Some("opencode loads plugins as it starts, so restart it."),
    unhooked: None,
};

/// The plugin's text, with the words of the command that it runs.
pub(crate) fn plugin(command: &[String]) -> String {
    PLUGIN.replacen(&format!("{COMMAND_LINE}[]"), &format!("{COMMAND_LINE}{}", json!(command)), 1)
}

/// The command in a plugin that [`plugin`] wrote.
pub(crate) fn command_in(plugin: &str) -> Option<Vec<String>> {
    serde_json::from_str(plugin.lines().find_map(|line| line.strip_prefix(COMMAND_LINE))?).ok()
}

fn event(_: &str, stage: Stage, json: &mut Value) -> Result<Event, HostError> {
    let response = &json["tool_response"];
    if stage != Stage::Result || !response["output"].is_string() {
        return common_event(stage, json);
    }
    let (tool, output) = (json["tool_name"].as_str().unwrap_or_default(), words(&response["output"]));
    let outcome = outcome(tool, &output, response["exit"].as_i64());
    Ok(returned(json, output, outcome))
}

/// How a call that opencode reports as completed ended. `exit` is that field of its metadata, which a
/// command that was killed lacks.
pub fn outcome(tool: &str, output: &str, exit: Option<i64>) -> Outcome {
    let remark = output.trim_end().strip_suffix("_metadata>").and_then(|rest| rest.rsplit_once("_metadata>"));
    match (remark.map_or("", |(_, remark)| remark), exit) {
        _ if !matches!(tool, "bash" | "shell") => Outcome::Succeeded,
        (remark, _) if remark.contains("User aborted the command") => Outcome::Interrupted,
        (remark, _) if remark.contains("after exceeding timeout") => Outcome::Failed,
        (_, exit) => exit.map_or(Outcome::Unknown, Outcome::of_exit),
    }
}

fn reply(_: Stage, answer: Answer) -> Value {
    match answer {
        Answer::NoObjection => json!({}),
        Answer::Ask(reason) | Answer::Deny(reason) => json!({ "deny": reason }),
        Answer::SendBack(reason) => json!({ "sendBack": reason }),
        Answer::Brief(text) => json!({ "brief": text }),
    }
}
