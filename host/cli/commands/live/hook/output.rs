//! What a call printed and whether it failed, from the shapes in which hosts report that.

use std::borrow::Cow;

use serde_json::Value;
use sprag_model::{CallResult, Hint};

use super::payload::text;
use crate::commands::live::host::{Host, Stage};

/// The result, without its id.
pub fn result(host: Host, stage: Stage, json: &Value) -> CallResult {
    let response = json
        .get("tool_response")
        .map_or_else(|| Cow::Owned(unquoted(json["tool_output"].clone())), Cow::Borrowed);
    let output = text(json, &["error", "error_message"]).unwrap_or_else(|| words(&response));
    let interrupted = json["is_interrupt"] == true || response["interrupted"] == true;
    let failed = stage == Stage::Failure
        || interrupted
        || ["isError", "is_error"].iter().any(|&key| response[key] == true)
        || (host == Host::Gemini && !response["error"].is_null())
        || exit_code(host, &json["tool_name"], &response, &output).is_some_and(|code| code != 0);
    CallResult { output, failed, hint: interrupted.then_some(Hint::Interrupted), ..CallResult::default() }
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

/// Codex puts a shell command's status before its output, if anywhere, and Gemini CLI after it.
fn exit_code(host: Host, tool: &Value, response: &Value, output: &str) -> Option<i64> {
    const OPENINGS: [&str; 3] = ["Exit code: ", "Exit Code: ", "Process exited with code "];
    let code =
        |line: &str| OPENINGS.iter().find_map(|opening| line.strip_prefix(opening)?.trim().parse().ok());
    let field = ["exit_code", "exitCode"].iter().find_map(|&key| response[key].as_i64());
    field.or_else(|| match host {
        Host::Codex => output.lines().take(4).take_while(|line| *line != "Output:").find_map(code),
        Host::Gemini if tool == "run_shell_command" => output.lines().rev().take(5).find_map(code),
        _ => None,
    })
}

/// JavaScript hosts cut long text in the middle of a surrogate pair, and write the half that is left.
/// It becomes U+FFFD, as it does in an imported transcript.
pub fn without_half_characters(json: &str) -> Cow<'_, str> {
    let unit = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut next) = (Cow::Borrowed(json), 0);
    for (at, _) in json.match_indices('\\') {
        if at >= next {
            next = match (unit(at), unit(at + 6)) {
                (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => at + 12,
                (Some(0xD800..0xE000), _) => {
                    mended.to_mut().replace_range(at..at + 6, "\\ufffd");
                    at + 6
                }
                _ => at + 2,
            };
        }
    }
    mended
}
