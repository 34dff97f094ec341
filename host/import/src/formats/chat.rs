//! Chat messages: OpenAI's, with `tool_calls`, and Anthropic's, with blocks. tau-bench, tau2 and Inspect use
//! the first with small changes, and Claude Code the second.

use sprag_model::{Hint, Role};

use super::content::{arguments, role_of, text_of};
use super::outcome::Outcome;
use crate::json::Json;
use crate::run::Run;

/// Adds one message and its calls. Returns whether its role is known.
pub fn message(run: &mut Run, message: &Json) -> bool {
    let content = message["content"].or(&message["refusal"]);
    if let "tool" | "function" = message["role"].str() {
        let (error, text) = (&message["error"], text_of(content));
        let output = if text.is_empty() { error["message"].str().into() } else { text };
        let mut outcome = Outcome::of_unflagged(&output).or_failed(error.is_set());
        if error["type"].str() == "approval" {
            outcome.hint = Some(Hint::Refused);
        }
        // A call in the oldest style has no id, and its result has one only as a message.
        let id = if message["role"].str() == "tool" {
            message["tool_call_id"].or(&message["id"]).id()
        } else {
            None
        };
        run.result(&id.unwrap_or_default(), output, outcome.failed, outcome.hint);
        return true;
    }
    let Some(role) = role_of(message["role"].str()) else { return false };
    if content.items().iter().any(is_tool_block) {
        content.items().iter().for_each(|part| block(run, role, part));
    } else {
        run.say(role, text_of(content), None);
    }
    let single = message.get("function_call").filter(|call| !call.is_null());
    for call in message["tool_calls"].items().iter().chain(single) {
        let id = call["id"].id().unwrap_or_default();
        match (&call["function"], &call["custom"]) {
            (Json::Text(tool), _) => run.call(&id, tool, arguments(&call["arguments"])),
            (Json::Null, custom @ Json::Object(_)) => {
                run.call(&id, custom["name"].str(), custom["input"].to_value())
            }
            (function, _) => {
                run.call(&id, function.or(call)["name"].str(), arguments(&function.or(call)["arguments"]))
            }
        }
    }
    true
}

pub fn is_tool_block(block: &Json) -> bool {
    let kind = block["type"].str();
    kind.ends_with("tool_use") || kind.ends_with("tool_result")
}

/// Adds one of Anthropic's content blocks. Tools that the provider runs have longer type names.
pub fn block(run: &mut Run, role: Role, block: &Json) {
    let kind = block["type"].str();
    if kind.ends_with("tool_use") {
        let input = block.get("input").map_or_else(|| arguments(&block["arguments"]), Json::to_value);
        run.call(block["id"].str(), block["name"].str(), input);
    } else if kind.ends_with("tool_result") {
        let output = text_of(&block["content"]);
        let said = Outcome::of(&output);
        let outcome = match block["is_error"] {
            Json::Bool(false) => Outcome::default(),
            Json::Bool(true) => said.or_failed(true),
            _ => said.or_failed(block["content"]["type"].str().ends_with("_error")),
        };
        run.result(block["tool_use_id"].str(), output, outcome.failed, outcome.hint);
    } else if let Some(text) = super::content::part_text(block) {
        let interrupted = role == Role::User && text.starts_with("[Request interrupted by user");
        run.say(role, text.into(), interrupted.then_some(Hint::Interrupted));
    }
}
