//! Chat messages: OpenAI's, with `tool_calls`; those with parts, such as Anthropic's; and LangChain's.
//! tau-bench, tau2 and Inspect use the first with small changes.

use sprag_hosts::Outcome;
use sprag_model::Role;

use super::content::{arguments, role_of, text_of};
use super::outcome::{or_failed, unflagged};
use super::parts;
use super::unread::calls_within;
use crate::json::Json;
use crate::run::Run;

/// The fields of a message, and who speaks. LangChain wraps the first, and has a type or a class for a role.
pub fn unwrapped<'a>(message: &'a Json<'a>) -> (&'a Json<'a>, &'a str) {
    if let Some(role) = message["role"].as_str() {
        return (message, role);
    }
    let fields =
        Some(message.any(&["kwargs", "data"])).filter(|fields| fields.has("content")).unwrap_or(message);
    let class = message["id"].items().last().unwrap_or(&message["type"]).str();
    let kind = class.trim_end_matches("Chunk").trim_end_matches("Message");
    let known = ["human", "ai", "system", "tool"].into_iter().find(|known| known.eq_ignore_ascii_case(kind));
    (fields, known.filter(|_| fields.has("content")).unwrap_or_default())
}

pub fn content<'a>(message: &'a Json<'a>) -> &'a Json<'a> {
    match &message["parts"] {
        parts if !parts.items().is_empty() => parts,
        _ => message["content"].or(&message["refusal"]),
    }
}

/// Adds one message and its calls. Returns whether its role is known.
pub fn message(run: &mut Run, message: &Json) -> bool {
    let (message, speaker) = unwrapped(message);
    let content = content(message);
    let has_tool_parts = content.items().iter().any(parts::is_tool);
    let role = match speaker {
        "tool" | "function" if has_tool_parts && !message.has("tool_call_id") => Role::System,
        "tool" | "function" | "toolResult" => {
            result(run, message, speaker);
            return true;
        }
        _ if let Some(role) = role_of(speaker) => role,
        _ => return false,
    };
    if has_tool_parts || message["parts"].is_array() && content.is_array() {
        content.items().iter().for_each(|part| parts::add(run, role, part));
    } else {
        run.say(role, text_of(content), None);
    }
    let listed = message.any(&["tool_calls", "toolCalls", "toolInvocations"]);
    let mut has_calls = has_tool_parts;
    for calls in [listed, &message["function_call"]] {
        calls.unquoted(&mut |calls| {
            for each in calls.listed().iter().filter(|each| each.is_object()) {
                // LangChain and the AI SDK list the calls that the parts have too.
                if !has_tool_parts || !run.has_called(each.any(&["id", "toolCallId"]).str()) {
                    call(run, each);
                }
                has_calls = true;
            }
        });
    }
    if role == Role::Assistant && !has_calls {
        // SWE-agent has a bare command as `action`.
        run.unread_calls += calls_within(message).max(u64::from(message["action"].is_set()));
    }
    true
}

pub fn call(run: &mut Run, call: &Json) {
    let id = call["id"].id().unwrap_or_default();
    let given = |call: &Json| arguments(call.any(&["arguments", "args", "input", "parameters"]));
    match (&call["function"], &call["custom"]) {
        _ if parts::is_ai_sdk(call) => parts::add(run, Role::Assistant, call),
        (Json::Text(tool), _) => run.call(&id, tool, given(call)),
        (Json::Null, custom @ Json::Object(_)) => {
            run.call(&id, custom["name"].str(), custom["input"].to_value())
        }
        (function, _) => match function.or(call)["name"].as_str() {
            Some(tool) => run.call(&id, tool, given(function.or(call))),
            None => run.unread_calls += 1,
        },
    }
}

fn result(run: &mut Run, message: &Json, speaker: &str) {
    let (error, text) = (&message["error"], text_of(content(message)));
    let output = if text.is_empty() { error["message"].str().into() } else { text };
    let failed = error.is_set() || message["status"].str() == "error" || message["isError"].is_true();
    let outcome = match error["type"].str() {
        "approval" => Outcome::Refused,
        _ => or_failed(unflagged(&output), failed),
    };
    // A call in the oldest style has no id, and its result has one only as a message.
    let id = message.any(&["tool_call_id", "toolCallId", "id"]).id().filter(|_| speaker != "function");
    run.result(&id.unwrap_or_default(), output, outcome);
}
