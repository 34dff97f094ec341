//! What a call printed and whether it failed, from the shapes in which hosts report that.

use std::borrow::Cow;

use serde_json::Value;
use sprag_model::{CallResult, Hint};

use super::host::{Host, Stage};
use super::payload::text;

/// What a host says of a call that has returned. A result has no id yet.
pub enum Report {
    Ended(CallResult),
    /// The command goes on in the background, so it has neither succeeded nor failed.
    Running,
    /// Codex has not said how the command ended, and its transcript will. Until then it counts as failed.
    Untold(CallResult),
}

pub fn report(host: Host, stage: Stage, json: &Value) -> Report {
    let response = json
        .get("tool_response")
        .map_or_else(|| Cow::Owned(unquoted(json["tool_output"].clone())), Cow::Borrowed);
    let output = text(json, &["error", "error_message"]).unwrap_or_else(|| words(&response));
    let of_gemini_shell = host == Host::Gemini && json["tool_name"] == "run_shell_command";
    let gemini_says = |opening| of_gemini_shell && output.starts_with(opening);
    if response["backgroundTaskId"].is_string() || gemini_says("Command moved to background") {
        return Report::Running;
    }
    let interrupted = json["is_interrupt"] == true
        || response["interrupted"] == true
        || gemini_says("Command was cancelled by user");
    let code = ["exit_code", "exitCode"].iter().find_map(|&key| response[key].as_i64());
    let code = code.or_else(|| (host == Host::Codex && response.is_string()).then(|| codex_code(&output))?);
    let is_untold = host == Host::Codex && json["tool_name"] == "Bash" && code.is_none();
    let failed = stage == Stage::Failure
        || interrupted
        || is_untold
        || code.is_some_and(|code| code != 0)
        || ["isError", "is_error"].iter().any(|&key| response[key] == true)
        || (host == Host::Gemini && !response["error"].is_null())
        || gemini_says("Command was automatically cancelled")
        || (of_gemini_shell && gemini_ended_badly(&output));
    let hint = interrupted.then_some(Hint::Interrupted);
    let result = CallResult { output, failed, hint, ..CallResult::default() };
    if is_untold { Report::Untold(result) } else { Report::Ended(result) }
}

/// Cursor sends some values as JSON within a string.
pub fn unquoted(value: Value) -> Value {
    value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(value)
}

/// The text that the model was given, as nearly as the response tells it.
fn words(response: &Value) -> String {
    let lines =
        |parts: Vec<String>| parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n");
    let is_block =
        |part: &Value| part["text"].is_string() || matches!(part["type"].as_str(), Some("image" | "audio"));
    match response {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(parts) if !parts.is_empty() && parts.iter().all(is_block) => {
            lines(parts.iter().map(|part| words(&part["text"])).collect())
        }
        _ if response["stdout"].is_string() => {
            lines(vec![words(&response["stdout"]), words(&response["stderr"])])
        }
        _ if response["content"].is_array() => words(&response["content"]),
        _ => match response.get("llmContent").or_else(|| response["file"].get("content")) {
            Some(content) => words(content),
            None => response.to_string(),
        },
    }
}

/// What follows `opening` in the lines that Codex puts before a command's output, if it has put any.
pub fn codex_header<'a>(output: &'a str, opening: &str) -> Option<&'a str> {
    let length = output.lines().take(8).position(|line| ["Output:", "Final output:"].contains(&line))?;
    output.lines().take(length).find_map(|line| line.strip_prefix(opening))
}

pub fn codex_code(output: &str) -> Option<i64> {
    ["Exit code: ", "Process exited with code "]
        .iter()
        .find_map(|opening| codex_header(output, opening)?.parse().ok())
}

/// Gemini CLI follows a command's output with its exit code, if that is not 0, or its signal.
fn gemini_ended_badly(output: &str) -> bool {
    const FOOTER: [&str; 5] = ["Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: ", "</"];
    let footer = output.lines().rev().take_while(|line| FOOTER.iter().any(|field| line.starts_with(field)));
    let mut endings = footer.filter_map(|line| FOOTER[..2].iter().find_map(|field| line.strip_prefix(field)));
    endings.any(|ending| !["0", "(none)"].contains(&ending))
}
