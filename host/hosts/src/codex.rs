//! Codex.

use std::collections::HashSet;

use serde_json::{Value, json};
use sprag_model::HostError;

use crate::host::{Layout, Profile};
use crate::json::words;
use crate::outcome::number_after;
use crate::payload::{common_event, returned};
use crate::reply::common_reply;
use crate::{Event, Outcome, Stage, Switch};

/// The tools in a transcript whose calls reach a hook. Web search and `write_stdin`, among others, never do.
pub const HOOKED_TOOLS: [&str; 4] = ["apply_patch", "exec_command", "shell", "shell_command"];

const EXITS: [&str; 2] = ["Exit code: ", "Process exited with code "];
const CONFIG_FILES: &[&str] = &[".codex/config.toml", "~/config.toml"];

pub(crate) static PROFILE: Profile = Profile {
    folder: ".codex",
    moved_by: Some(("CODEX_HOME", "")),
    transcripts: &["sessions", "archived_sessions"],
    shell_variables: &["CODEX_THREAD_ID", "CODEX_SANDBOX"],
    events: &[
        ("SessionStart", Stage::Start),
        ("UserPromptSubmit", Stage::Prompt),
        ("PreToolUse", Stage::Call),
        ("PostToolUse", Stage::Result),
        ("Stop", Stage::Stop),
        ("SessionEnd", Stage::End),
    ],
    event,
    reply: common_reply,
    briefed_at: &[Stage::Start, Stage::Prompt, Stage::Result],
    headless: "codex exec --json --sandbox workspace-write --dangerously-bypass-hook-trust -",
    skills: ".agents/skills",
    subagent_tool: None,
    settings_file: ".codex/hooks.json",
    layout: Layout::Hooks { entry, is_versioned: false, allows_comments: false },
    guarded: &[".codex/hooks.json", ".codex/config.toml", "~/hooks.json", "~/config.toml"],
    switches: &[
        Switch { key: &["features", "hooks"], is_off: |value| *value == false, files: CONFIG_FILES },
        Switch { key: &["features", "codex_hooks"], is_off: |value| *value == false, files: CONFIG_FILES },
    ],
    after_install: Some("Codex skips a new or changed hook until you trust it under /hooks."),
    unhooked: Some(
        "Codex calls no hook for a web search, or for input to a command that is already running.",
    ),
};

/// Codex trusts a hook by a hash of its entry, so a change here makes every user trust it again.
fn entry(command: &str, stage: Stage, must_block: bool) -> Value {
    let command = if must_block { format!("{command} || exit 2") } else { command.to_owned() };
    match stage {
        // Codex allows the end of a session 3 seconds at most, and warns of a longer timeout.
        Stage::End => json!({ "hooks": [{ "type": "command", "command": command }] }),
        _ => json!({ "hooks": [{ "type": "command", "command": command, "timeout": stage.timeout() }] }),
    }
}

/// A hook gets a command's bare output, without its exit code. The transcript may have that a moment later.
fn event(_: &str, stage: Stage, json: &mut Value) -> Result<Event, HostError> {
    if stage != Stage::Result {
        return common_event(stage, json);
    }
    let (response, is_command) = (&json["tool_response"], json["tool_name"] == "Bash");
    let output = words(response);
    let has_header = response.is_string() && output.lines().take(8).any(ends_header);
    let stated = Outcome::of_response(response)
        .or_else(|| exit_code(&output).filter(|_| has_header).map(Outcome::of_exit));
    Ok(returned(
        json,
        output,
        stated.unwrap_or(if is_command { Outcome::Unknown } else { Outcome::Succeeded }),
    ))
}

/// How the command with this id ended, by these lines of a transcript. It is [`Outcome::Running`] where
/// the call is there and its end is not yet, and None where the lines cannot tell.
///
/// A command that outlasts its call is given a session, and ends in the output of a later call to that.
/// A command that a script of code mode ran is there only if Codex keeps a paginated history.
pub fn outcome_in_transcript(records: &str, id: &str) -> Option<Outcome> {
    let (mut calls, mut polled, mut found) = (HashSet::from([id.to_owned()]), None, None);
    let from_the_call = records.lines().skip_while(|line| !line.contains(id));
    for record in from_the_call.filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
        let payload = record["payload"].get("item").unwrap_or(&record["payload"]);
        let Some(call) = payload["call_id"].as_str().or(payload["id"].as_str()) else { continue };
        if calls.contains(call) {
            let output = payload["output"].as_str().unwrap_or_default();
            let said = payload["exit_code"].as_i64().map(Outcome::of_exit).or_else(|| outcome(output));
            if said.is_some_and(|said| said != Outcome::Running) {
                return said;
            }
            polled = polled.or_else(|| session(output)?.parse::<i64>().ok());
            found = said.or(output.is_empty().then_some(Outcome::Running));
        } else if let (Some(session), Some(arguments)) = (polled, payload["arguments"].as_str())
            && serde_json::from_str(arguments)
                .is_ok_and(|arguments: Value| arguments["session_id"] == session)
        {
            calls.insert(call.to_owned());
        }
    }
    found
}

/// Whether these lines of a transcript show that the second call was made before the first had its output.
pub fn made_together(records: &str, first: &str, second: &str) -> bool {
    let mentions = records.lines().filter(|line| line.contains(first) || line.contains(second));
    let mut records = mentions.filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let deciding = records.find_map(|record| match record["payload"]["call_id"].as_str()? {
        id if id == second => Some(true),
        id => (id == first && record["payload"].get("output").is_some()).then_some(false),
    });
    deciding.unwrap_or(false)
}

/// How a call ended, where the text of its result says so.
pub fn outcome(output: &str) -> Option<Outcome> {
    const OPENINGS: &[(&str, Outcome)] = &[
        ("user rejected MCP tool call", Outcome::Refused),
        ("aborted by user", Outcome::Interrupted),
        ("apply_patch verification failed", Outcome::Failed),
        ("patch rejected", Outcome::Failed),
        ("exec command rejected", Outcome::Failed),
        ("exec_command failed", Outcome::Failed),
        ("write_stdin failed", Outcome::Failed),
        ("execution error", Outcome::Failed),
        ("failed in sandbox", Outcome::Failed),
        ("failed to parse function arguments", Outcome::Failed),
        ("unsupported call", Outcome::Failed),
        ("Script failed", Outcome::Failed),
    ];
    let is_refused = || output.lines().next().is_some_and(|first| first.contains("rejected by user"));
    match Outcome::by_opening(output, OPENINGS) {
        Some(Outcome::Failed) if is_refused() => Some(Outcome::Refused),
        None if header(output).any(|line| line == "aborted by user") => Some(Outcome::Interrupted),
        None => exit_code(output).map(Outcome::of_exit).or(session(output).map(|_| Outcome::Running)),
        said => said,
    }
}

/// The exit code that Codex has put before a command's output. Early releases wrapped both in JSON.
pub fn exit_code(output: &str) -> Option<i64> {
    if output.starts_with("{\"output\"") {
        return serde_json::from_str::<Value>(output).ok()?["metadata"]["exit_code"].as_i64();
    }
    header(output).find_map(|line| EXITS.iter().find_map(|opening| number_after(line, opening)))
}

/// The session in which Codex has left a command running. It ends in the output of a later `write_stdin`.
pub fn session(output: &str) -> Option<&str> {
    header(output).find_map(|line| line.strip_prefix("Process running with session ID "))
}

/// The lines that Codex puts before a command's output, if it has put any.
fn header(output: &str) -> impl Iterator<Item = &str> {
    let has_one = ["Chunk ID: ", "Wall time"].iter().chain(&EXITS).any(|opening| output.starts_with(opening));
    output.lines().take(if has_one { 8 } else { 0 }).take_while(|line| !ends_header(line))
}

fn ends_header(line: &str) -> bool {
    line.starts_with("Output:") || line.starts_with("Final output:")
}
