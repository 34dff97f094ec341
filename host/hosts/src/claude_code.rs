//! Claude Code.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sprag_model::HostError;

use crate::host::{Layout, Profile};
use crate::json::words;
use crate::outcome::number_after;
use crate::payload::{call, common_event, last_words, returned};
use crate::reply::common_reply;
use crate::{Audience, Event, Outcome, Stage, Switch, environment};

/// The variable that names a file which Claude Code runs before each of the agent's shell commands.
pub const SHELL_FILE: &str = "CLAUDE_ENV_FILE";
/// The variable that names the folder in which the session began. Gemini CLI sets it too.
pub const PROJECT_FOLDER: &str = "CLAUDE_PROJECT_DIR";

pub(crate) static PROFILE: Profile = Profile {
    folder: ".claude",
    moved_by: Some(("CLAUDE_CONFIG_DIR", "")),
    transcripts: &["projects"],
    // `CLAUDECODE` is also set in the terminals of an editor, so the hook writes to `SHELL_FILE` instead.
    shell_variables: &[],
    events: &[
        ("SessionStart", Stage::Start),
        ("UserPromptSubmit", Stage::Prompt),
        ("PreToolUse", Stage::Call),
        ("PostToolUse", Stage::Result),
        ("PostToolUseFailure", Stage::Failure),
        ("Stop", Stage::Stop),
        ("SessionEnd", Stage::End),
    ],
    event,
    reply: common_reply,
    briefed_at: &[Stage::Start, Stage::Prompt, Stage::Result],
    headless: "claude -p --permission-mode bypassPermissions --output-format json",
    skills: ".claude/skills",
    subagent_tool: None,
    settings_file: ".claude/settings.local.json",
    layout: Layout::Hooks { entry, is_versioned: false, allows_comments: false },
    guarded: &[
        ".claude/settings.json",
        ".claude/settings.local.json",
        "~/settings.json",
        "~/settings.local.json",
    ],
    switches: &[Switch {
        key: &["disableAllHooks"],
        is_off: |value| *value == true,
        files: &[".claude/settings.local.json", ".claude/settings.json", "~/settings.json"],
    }],
    after_install: None,
    unhooked: None,
};

/// A hook at the end of a session gets 1.5 seconds, unless its entry has a timeout.
fn entry(command: &str, stage: Stage, must_block: bool) -> Value {
    // Cursor runs these hooks too, and appends the payload as a here-document, which the braces take.
    let command = if must_block { format!("{{ {command} || exit 2; }}") } else { command.to_owned() };
    json!({ "hooks": [{ "type": "command", "command": command, "timeout": stage.timeout() }] })
}

fn event(_: &str, stage: Stage, json: &mut Value) -> Result<Event, HostError> {
    Ok(match stage {
        Stage::Call => Event::Call(call(json)?, audience(json)),
        Stage::Result => result(json),
        // The turn is not over: Claude Code prompts the agent again when the subagents have ended.
        Stage::Stop if has_running_subagents(json) => Event::Message(last_words(json)),
        _ => match common_event(stage, json)? {
            Event::Prompt(text) if text.starts_with("<task-notification>") => Event::HostPrompt(text),
            event => event,
        },
    })
}

/// In print mode and under the Agent SDK, the program that started Claude Code answers its questions.
fn audience(json: &Value) -> Audience {
    let is_attended = || match environment::get("CLAUDE_CODE_SESSION_ATTENDED") {
        Some(attended) => attended == "1",
        None => environment::get("CLAUDE_CODE_ENTRYPOINT")
            .is_none_or(|way| !way.to_string_lossy().starts_with("sdk")),
    };
    match json["permission_mode"].as_str() {
        Some("bypassPermissions" | "dontAsk") => Audience::Nobody,
        None | Some("default" | "plan" | "acceptEdits" | "auto") if is_attended() => Audience::Person,
        _ => Audience::Anyone,
    }
}

/// A shell or a monitor in the background may run for ever, so only agents are waited for.
fn has_running_subagents(json: &Value) -> bool {
    let mut tasks = json["background_tasks"].as_array().into_iter().flatten();
    tasks.any(|task| {
        matches!(task["type"].as_str(), Some("subagent" | "workflow")) && task["status"] == "running"
    })
}

fn result(json: &Value) -> Event {
    let response = &json["tool_response"];
    let outcome = outcome_of_response(response).unwrap_or(Outcome::Succeeded);
    returned(json, words(response["file"].get("content").unwrap_or(response)), outcome)
}

/// How a call ended, where the tool's response says so. A transcript has that as `toolUseResult`.
pub fn outcome_of_response(response: &Value) -> Option<Outcome> {
    if response["backgroundTaskId"].is_string() {
        Some(Outcome::Running)
    } else if response["interrupted"] == true {
        Some(Outcome::Interrupted)
    } else if response["returnCodeInterpretation"].is_string() {
        // Claude Code reports status 1 of `diff`, `test`, `grep` and `find` as a success, with this remark.
        Some(Outcome::Failed)
    } else {
        Outcome::of_response(response)
    }
}

/// A subagent's payloads name the session's transcript, and its calls are in a file of its own.
pub(crate) fn subagent_transcript(of_session: &Path, agent: &str) -> PathBuf {
    of_session.with_extension("").join(format!("subagents/agent-{agent}.jsonl"))
}

/// Whether these lines of a transcript show that one response of the model made both calls.
pub fn made_together(records: &str, first: &str, second: &str) -> bool {
    let response_with = |id: &str| {
        let mut mentions = records.lines().filter(|line| line.contains(id));
        mentions.find_map(|line| {
            let message = serde_json::from_str::<Value>(line).ok()?.get_mut("message")?.take();
            let has_call = message["content"].as_array()?.iter().any(|block| block["id"] == id);
            message["id"].as_str().filter(|_| has_call).map(str::to_owned)
        })
    };
    response_with(first).is_some_and(|response| Some(response) == response_with(second))
}

/// The text of the result of the call with this id, if these lines of a transcript hold it.
pub fn result_in_transcript(records: &str, id: &str) -> Option<String> {
    records.lines().filter(|line| line.contains(id) && line.contains("tool_result")).find_map(|line| {
        let record: Value = serde_json::from_str(line).ok()?;
        let result =
            record["message"]["content"].as_array()?.iter().find(|block| block["tool_use_id"] == id)?;
        Some(words(&result["content"]))
    })
}

/// How a call ended, where the text of its result says so.
pub fn outcome(output: &str) -> Option<Outcome> {
    const OPENINGS: &[(&str, Outcome)] = &[
        ("The user doesn't want to proceed", Outcome::Refused),
        ("The user doesn't want to take this action", Outcome::Refused),
        ("[Request interrupted by user", Outcome::Interrupted),
        ("Command running in background", Outcome::Running),
        ("Command was manually backgrounded", Outcome::Running),
        ("<tool_use_error>", Outcome::Failed),
    ];
    Outcome::by_opening(output, OPENINGS).or_else(|| number_after(output, "Exit code ").map(Outcome::of_exit))
}
