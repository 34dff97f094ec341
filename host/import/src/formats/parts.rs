//! The parts of a message that are calls or results, as each API and framework writes them.

use sprag_hosts::Outcome;
use sprag_model::Role;

use super::content::{arguments, part_text, text_of};
use super::outcome::{flagged, or_failed, stated, unflagged};
use super::unread::calls_within;
use crate::json::Json;
use crate::run::Run;

const CALL_KEYS: &[&str] = &["functionCall", "function_call", "toolUse"];
const RESULT_KEYS: &[&str] = &["functionResponse", "function_response", "toolResult"];

pub fn is_anthropic(part: &Json) -> bool {
    let kind = part["type"].str();
    kind.ends_with("tool_use") || kind.ends_with("tool_result")
}

/// Whether this is a tool's part in the Vercel AI SDK.
pub fn is_ai_sdk(part: &Json) -> bool {
    part["type"].str().starts_with("tool-") || (part.has("toolCallId") && part.has("toolName"))
}

pub fn is_tool(part: &Json) -> bool {
    is_anthropic(part)
        || is_ai_sdk(part)
        || matches!(part["type"].str(), "tool_call" | "tool_call_response" | "toolCall")
        || part["type"].str().starts_with("server_tool_call")
        || part.any(CALL_KEYS).is_object()
        || part.any(RESULT_KEYS).is_object()
}

/// Adds one part of any kind.
pub fn add(run: &mut Run, role: Role, part: &Json) {
    let (kind, call, result) = (part["type"].str(), part.any(CALL_KEYS), part.any(RESULT_KEYS));
    let id = |json: &Json| json.any(&["id", "toolUseId"]).id().unwrap_or_default();
    // Tools that Anthropic runs itself have longer type names.
    if kind.ends_with("tool_use") {
        let input = part.get("input").map_or_else(|| arguments(&part["arguments"]), Json::to_value);
        run.call(part["id"].str(), part["name"].str(), input);
    } else if kind.ends_with("tool_result") {
        let output = text_of(&part["content"]);
        let outcome = of_anthropic(part, &output);
        run.result(part["tool_use_id"].str(), output, outcome);
    } else if is_ai_sdk(part) {
        ai_sdk(run, part["toolInvocation"].or(part));
    } else if matches!(kind, "tool_call" | "server_tool_call" | "toolCall") || call.is_object() {
        let call = call.or(part);
        run.call(
            &id(call),
            call["name"].str(),
            arguments(call.any(&["arguments", "args", "input", "server_tool_call"])),
        );
    } else if kind.ends_with("tool_call_response") || result.is_object() {
        let result = result.or(part);
        let response = result.any(&["response", "result", "content", "server_tool_call_response"]);
        let output = text_of(response);
        let failed = result["status"].str() == "error" || response["error"].is_set();
        let outcome = or_failed(unflagged(&output), failed);
        run.result(&id(result), output, outcome);
    } else if let Some(text) = part_text(part) {
        let hint = (role == Role::User).then(|| sprag_hosts::claude_code::outcome(text)?.hint()).flatten();
        run.say(role, text.into(), hint.filter(|&hint| hint == sprag_model::Hint::Interrupted));
    } else {
        run.unread_calls += calls_within(part);
    }
}

/// The outcome of one of Anthropic's `tool_result` blocks.
pub fn of_anthropic(block: &Json, output: &str) -> Outcome {
    match block["is_error"] {
        Json::Bool(false) => {
            stated(output).filter(|&said| said == Outcome::Running).unwrap_or(Outcome::Succeeded)
        }
        Json::Bool(true) => flagged(output, true),
        _ => flagged(output, block["content"]["type"].str().ends_with("_error")),
    }
}

/// A model's message has a call and its result as two parts. A user interface's has one part, with a state.
fn ai_sdk(run: &mut Run, part: &Json) {
    let (kind, id, state) = (part["type"].str(), part["toolCallId"].str(), part["state"].str());
    let is_result = state.is_empty() && matches!(kind, "tool-result" | "tool-error");
    if state.is_empty() && kind.starts_with("tool-approval-") {
        return;
    }
    if !is_result {
        let tool = part["toolName"].as_str().unwrap_or(kind.strip_prefix("tool-").unwrap_or(kind));
        run.call(id, tool, arguments(part.any(&["input", "args", "rawInput"])));
    }
    if is_result || matches!(state, "result" | "output-available" | "output-error" | "output-denied") {
        let given = part.any(&["output", "result", "errorText", "error"]);
        let form = if is_result { given["type"].str() } else { "" };
        let output = match form {
            "text" | "json" | "content" | "error-text" | "error-json" => text_of(given["value"].or(given)),
            "execution-denied" => text_of(&given["reason"]),
            _ => text_of(given),
        };
        let failed = form.starts_with("error-") || kind == "tool-error" || state == "output-error";
        let outcome = match form == "execution-denied" || state == "output-denied" {
            true => Outcome::Refused,
            false => or_failed(unflagged(&output), failed || part["isError"].is_true()),
        };
        run.result(id, output, outcome);
    }
}
