//! Gemini CLI.
//!
//! Sprag never sends it `ask`. With no terminal Gemini waits for the answer for ever, and the question
//! takes the place of a denial by the user's own policy.

use serde_json::{Value, json};
use sprag_model::HostError;

use crate::host::{Layout, Profile};
use crate::json::words;
use crate::payload::{common_event, returned};
use crate::reply::common_reply;
use crate::{Answer, Event, Outcome, Stage, Switch};

const SHELL: &str = "run_shell_command";
/// The name by which Gemini's settings can disable Sprag's hooks.
const HOOK_NAME: &str = "sprag";
const SETTINGS_FILES: &[&str] = &[".gemini/settings.json", "~/settings.json"];

pub(crate) static PROFILE: Profile = Profile {
    folder: ".gemini",
    moved_by: Some(("GEMINI_CLI_HOME", ".gemini")),
    transcripts: &["tmp"],
    shell_variables: &["GEMINI_CLI"],
    events: &[
        ("SessionStart", Stage::Start),
        ("BeforeAgent", Stage::Prompt),
        ("BeforeTool", Stage::Call),
        ("AfterTool", Stage::Result),
        ("AfterAgent", Stage::Stop),
        ("SessionEnd", Stage::End),
    ],
    event,
    reply,
    briefed_at: &[Stage::Start, Stage::Prompt],
    headless: "gemini --approval-mode yolo --skip-trust --output-format stream-json",
    skills: ".agents/skills",
    subagent_tool: None,
    settings_file: ".gemini/settings.json",
    layout: Layout::Hooks { entry, is_versioned: false, allows_comments: true },
    guarded: SETTINGS_FILES,
    switches: &[
        Switch { key: &["hooksConfig", "enabled"], is_off: |value| *value == false, files: SETTINGS_FILES },
        // Gemini joins the lists of all files, so each file decides by itself.
        Switch { key: &["hooksConfig", "disabled"], is_off: names_sprag, files: &[".gemini/settings.json"] },
        Switch { key: &["hooksConfig", "disabled"], is_off: names_sprag, files: &["~/settings.json"] },
    ],
    after_install: None,
    unhooked: Some("Gemini CLI calls no tool hook when an editor drives it over ACP."),
};

fn names_sprag(disabled: &Value) -> bool {
    disabled.as_array().is_some_and(|names| names.contains(&HOOK_NAME.into()))
}

/// Gemini blocks on every exit status but 0 and 1, which a missing program must not do to a stop.
fn entry(command: &str, stage: Stage, must_block: bool) -> Value {
    let command = format!("{command} || exit {}", if must_block { 2 } else { 1 });
    let milliseconds = stage.timeout() * 1000;
    json!({ "hooks": [{ "type": "command", "name": HOOK_NAME, "command": command, "timeout": milliseconds }] })
}

fn event(_: &str, stage: Stage, json: &mut Value) -> Result<Event, HostError> {
    if stage != Stage::Result {
        return common_event(stage, json);
    }
    let response = &json["tool_response"];
    let output = words(response.get("llmContent").unwrap_or(response));
    let outcome =
        outcome(json["tool_name"].as_str().unwrap_or_default(), &output, !response["error"].is_null());
    Ok(returned(json, output, outcome))
}

fn reply(stage: Stage, answer: Answer) -> Value {
    match answer {
        Answer::Ask(reason) | Answer::Deny(reason) => {
            json!({ "decision": "deny", "reason": reason, "systemMessage": reason })
        }
        Answer::SendBack(reason) => json!({ "decision": "deny", "reason": reason }),
        other => common_reply(stage, other),
    }
}

/// How a call ended, given the text that the model got and whether Gemini reported an error.
///
/// Gemini reports no error for a command that exits with a status other than 0, is killed or times out.
/// Only the text tells of those, and a summary of the text tells nothing.
pub fn outcome(tool: &str, output: &str, has_error: bool) -> Outcome {
    const CANCELLED: &[(&str, Outcome)] = &[
        ("[Operation Cancelled] Reason: User did not allow", Outcome::Refused),
        ("[Operation Cancelled] Reason: User denied", Outcome::Refused),
        ("[Operation Cancelled]", Outcome::Interrupted),
        ("Command was cancelled by user", Outcome::Interrupted),
    ];
    const UNFINISHED: &[(&str, Outcome)] = &[
        ("Command was automatically cancelled", Outcome::Failed),
        ("Command injection detected", Outcome::Failed),
        ("Command moved to background", Outcome::Running),
        ("Command is running in background", Outcome::Running),
    ];
    if tool != SHELL && !has_error {
        return Outcome::Succeeded;
    }
    let text = unwrapped(output);
    Outcome::by_opening(text, CANCELLED)
        .or(has_error.then_some(Outcome::Failed))
        .or_else(|| Outcome::by_opening(text, UNFINISHED))
        .unwrap_or_else(|| of_finished(text))
}

/// The text without the `<untrusted_context>` around it, or the note that a hook changed the call.
fn unwrapped(output: &str) -> &str {
    let note = output.rsplit_once("\n\n[System] ").filter(|(_, note)| !note.contains('\n'));
    let text = note.map_or(output, |(text, _)| text).trim();
    let Some((_, inner)) = text.strip_prefix("<untrusted_context").and_then(|rest| rest.split_once('>'))
    else {
        return text;
    };
    inner.rsplit_once("</untrusted_context>").map_or(inner, |(inner, _)| inner).trim()
}

/// A finished command's output is followed by its exit code, if that is not 0, and by its signal.
/// Earlier versions begin with the command, and always give both.
fn of_finished(text: &str) -> Outcome {
    const FOOTER: [&str; 4] = ["Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: "];
    let footer = text.lines().rev().take_while(|line| FOOTER.iter().any(|field| line.starts_with(field)));
    let mut endings = footer.filter_map(|line| FOOTER[..2].iter().find_map(|field| line.strip_prefix(field)));
    if endings.any(|ending| !["0", "(none)"].contains(&ending)) {
        Outcome::Failed
    } else if text.starts_with("Output: ") || text.starts_with("Command: ") {
        Outcome::Succeeded
    } else {
        Outcome::Unknown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_read_alike_with_and_without_the_wrapper() {
        for (text, expected) in [
            ("Output: ok\nProcess Group PGID: 4", Outcome::Succeeded),
            ("Output: Exit Code: 1\nend\nProcess Group PGID: 4", Outcome::Succeeded),
            ("Command: ls\nOutput: a\nExit Code: 0\nSignal: (none)", Outcome::Succeeded),
            ("Output: no\nExit Code: 2\nProcess Group PGID: 4", Outcome::Failed),
            ("Output: (empty)\nSignal: 9", Outcome::Failed),
            ("Command was automatically cancelled because it exceeded the timeout", Outcome::Failed),
            ("Command was cancelled by user before it could complete.", Outcome::Interrupted),
            ("Command moved to background (PID: 4). Output hidden.", Outcome::Running),
            ("Command is running in background. PID: 4. Initial output:\nOutput: up", Outcome::Running),
            ("The tests ran, in short.", Outcome::Unknown),
        ] {
            let wrapped = format!("<untrusted_context source=\"shell\">\n{text}\n</untrusted_context>");
            let noted = format!("{wrapped}\n\n[System] Tool input parameters were modified by a hook.");
            for output in [text, &wrapped, &wrapped.replace('\n', "\r\n"), &noted] {
                assert_eq!(outcome(SHELL, output, false), expected, "{output}");
            }
        }
    }

    #[test]
    fn what_another_tool_returns_says_nothing_of_its_outcome() {
        assert_eq!(
            outcome("read_file", "Command was cancelled by user\nExit Code: 1", false),
            Outcome::Succeeded
        );
        assert_eq!(outcome("read_file", "No such file.", true), Outcome::Failed);
        assert_eq!(outcome("replace", "[Operation Cancelled] Reason: User denied", true), Outcome::Refused);
    }
}
