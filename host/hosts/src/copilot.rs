//! GitHub Copilot, in its CLI and in VS Code.
//!
//! Both read `.github/hooks`, and both send snake-case payloads for events that are named in Pascal case.
//! They differ in their tools, in where a result stands and in where they look for a reply's fields.

use serde_json::{Value, json};
use sprag_model::HostError;

use crate::host::{Layout, Profile};
use crate::json::{unquoted, words};
use crate::outcome::number_after;
use crate::payload::{call, common_event, returned};
use crate::reply::common_reply;
use crate::{Answer, Audience, Event, Outcome, Stage, Switch};

const HOOKS_FILE: &str = ".github/hooks/sprag.json";

pub(crate) static PROFILE: Profile = Profile {
    folder: ".copilot",
    moved_by: Some(("COPILOT_HOME", "")),
    transcripts: &["session-state"],
    shell_variables: &["COPILOT_CLI", "COPILOT_AGENT"],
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
    reply,
    briefed_at: &[Stage::Start, Stage::Result],
    headless: "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=true copilot --allow-all-tools --no-ask-user",
    skills: ".agents/skills",
    subagent_tool: Some("task"),
    settings_file: HOOKS_FILE,
    layout: Layout::Hooks { entry, is_versioned: true, allows_comments: false },
    guarded: &[
        HOOKS_FILE,
        ".github/copilot/settings.json",
        ".github/copilot/settings.local.json",
        ".claude/settings.json",
        ".claude/settings.local.json",
        "~/settings.json",
    ],
    switches: &[
        Switch { key: &["disableAllHooks"], is_off: |value| *value == true, files: &[HOOKS_FILE] },
        Switch {
            key: &["disableAllHooks"],
            is_off: |value| *value == true,
            files: &[
                ".github/copilot/settings.local.json",
                ".github/copilot/settings.json",
                ".claude/settings.local.json",
                ".claude/settings.json",
                "~/settings.json",
            ],
        },
        Switch {
            key: &["chat.useHooks"],
            is_off: |value| *value == false,
            files: &[".vscode/settings.json"],
        },
    ],
    after_install: Some("Copilot runs a project's hooks only in a folder that you have trusted."),
    unhooked: None,
};

/// VS Code blocks a call on exit status 2 alone, which some releases of the CLI take as a warning. So a
/// program that cannot run is followed by a denial that both understand.
fn entry(command: &str, stage: Stage, must_block: bool) -> Value {
    let reason = "sprag: blocked, as its hook failed. Ask the user to run sprag doctor.";
    let denial = reply(stage, Answer::Deny(reason.to_owned()));
    let command = if must_block { format!("{command} || echo '{denial}'") } else { command.to_owned() };
    json!({ "type": "command", "command": command, "timeout": stage.timeout() })
}

/// The CLI reads a reply's fields at the top, and VS Code reads them under `hookSpecificOutput`.
fn reply(stage: Stage, answer: Answer) -> Value {
    let mut json = common_reply(stage, answer);
    // VS Code promises a denial's reason only to the user, and the context to the model.
    if json["hookSpecificOutput"]["permissionDecision"] == "deny" {
        let nested = &mut json["hookSpecificOutput"];
        nested["additionalContext"] = nested["permissionDecisionReason"].clone();
    }
    if let Some(nested) = json["hookSpecificOutput"].as_object().cloned() {
        nested
            .into_iter()
            .filter(|(key, _)| key != "hookEventName")
            .for_each(|(key, value)| json[key] = value);
    } else if let Some(reason) = json.get("reason").cloned() {
        json["hookSpecificOutput"] =
            json!({ "hookEventName": "Stop", "decision": "block", "reason": reason });
    }
    json
}

fn event(_: &str, stage: Stage, json: &mut Value) -> Result<Event, HostError> {
    restore_own_form(json);
    Ok(match stage {
        // No payload says whether a person or a program is at the other end.
        Stage::Call => Event::Call(call(json)?, Audience::Anyone),
        Stage::Result => result(json),
        _ => common_event(stage, json)?,
    })
}

/// The CLI tells these hooks the names of Claude Code's tools, with the arguments of its own. Its own
/// names are put back, so that a call is the same here as in its transcript.
fn restore_own_form(json: &mut Value) {
    let Some(input) = json.get_mut("tool_input") else { return };
    *input = match unquoted(input.take()) {
        Value::String(patch) => json!({ "input": patch }),
        other => other,
    };
    let (is_patch, is_editor) =
        (input.get("input").or(input.get("patch")).is_some(), input["command"].is_string());
    let own = match json["tool_name"].as_str().unwrap_or_default() {
        "Bash" => "bash",
        "Read" => "view",
        "Write" => "create",
        "Edit" if is_patch => "apply_patch",
        "Edit" if is_editor => "str_replace_editor",
        "Edit" => "edit",
        "Grep" => "grep",
        "Glob" => "glob",
        "WebFetch" => "web_fetch",
        "WebSearch" => "web_search",
        "AskUserQuestion" => "ask_user",
        "TodoWrite" => "update_todo",
        "Agent" | "Task" => "task",
        _ => return,
    };
    json["tool_name"] = own.into();
}

fn result(json: &Value) -> Event {
    let (tool, of_cli) = (json["tool_name"].as_str().unwrap_or_default(), &json["tool_result"]);
    let output = words(of_cli.get("text_result_for_llm").unwrap_or(&json["tool_response"]));
    let outcome = match (of_cli["result_type"].as_str(), tool) {
        (Some("rejected" | "denied"), _) => Outcome::Refused,
        (Some(kind), _) if kind != "success" => Outcome::Failed,
        (_, "bash" | "powershell") => outcome(&output).unwrap_or(Outcome::Unknown),
        (_, "run_in_terminal") => outcome_in_terminal(&output),
        _ => Outcome::Succeeded,
    };
    returned(json, output, outcome)
}

/// How a shell command of the CLI ended. The call counts as a success whatever the exit code, which
/// stands in the last line.
pub fn outcome(output: &str) -> Option<Outcome> {
    let footer = output.trim_end().lines().next_back()?.strip_prefix('<')?.strip_suffix('>')?;
    let code = footer.find("with exit code ").and_then(|at| number_after(&footer[at..], "with exit code "));
    let is_running = ["is still running", "started in "].iter().any(|words| footer.contains(words));
    code.map(Outcome::of_exit).or(is_running.then_some(Outcome::Running))
}

/// VS Code names only an exit code other than 0, and only if the terminal reports it. So no command
/// there is known to have succeeded.
fn outcome_in_terminal(output: &str) -> Outcome {
    const RUNNING: [&str; 3] =
        ["running in terminal with ID=", "may still be running in terminal", "moved to background"];
    let last = output.trim_end().lines().next_back().unwrap_or_default();
    let first =
        output.lines().next().filter(|first| first.starts_with("Command ") || first.starts_with("Note: "));
    if number_after(last, "Command exited with code ").is_some_and(|code| code != 0) {
        Outcome::Failed
    } else if first.is_some_and(|first| RUNNING.iter().any(|words| first.contains(words))) {
        Outcome::Running
    } else {
        Outcome::Unknown
    }
}
