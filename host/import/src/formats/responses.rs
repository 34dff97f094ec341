//! The items of OpenAI's Responses API, which Codex also records.

use serde_json::{Value, json};
use sprag_hosts::Outcome;

use super::chat;
use super::content::{arguments, text_of};
use super::outcome::or_failed;
use crate::json::Json;
use crate::run::Run;

/// Items that are no part of what was said or done.
const SILENT: &[&str] = &[
    "reasoning",
    "compaction",
    "compaction_summary",
    "ghost_snapshot",
    "item_reference",
    "mcp_list_tools",
    "mcp_approval_request",
    "mcp_approval_response",
];

/// Adds one item, or a chat message. `judge` reads a result's text. Returns whether the item's type is known.
pub fn item(run: &mut Run, item: &Json, judge: impl Fn(&str) -> Outcome) -> bool {
    let kind = item["type"].str();
    let id = item["call_id"].or(&item["id"]).str();
    let answer = |run: &mut Run, output: &Json| {
        let exited =
            |part: &Json| part["outcome"]["exit_code"].is_set() || part["outcome"]["type"].str() == "timeout";
        let failed =
            item["status"].str() == "failed" || item["error"].is_set() || output.items().iter().any(exited);
        let text = text_of(output);
        let outcome = or_failed(judge(&text), failed);
        run.result(id, text, outcome);
    };
    if kind.ends_with("_output") {
        answer(run, item["output"].or(&item["tools"]));
    } else if let Some(hosted) = kind.strip_suffix("_call") {
        let name = item["name"].as_str().unwrap_or(hosted);
        let tool = match item["namespace"].str() {
            server if server.starts_with("mcp__") => format!("{}__{name}", server.trim_end_matches('_')),
            _ => name.into(),
        };
        run.call(id, &tool, input(item, &tool));
        // A call that the provider ran carries its own result.
        if item["call_id"].is_null() && !matches!(hosted, "function" | "custom_tool" | "local_shell") {
            answer(run, item["output"].or(&item["error"]).or(&item["outputs"]).or(&item["results"]));
        }
    } else {
        return SILENT.contains(&kind) || chat::message(run, item);
    }
    true
}

fn input(item: &Json, tool: &str) -> Value {
    let input = match item.get("arguments") {
        Some(given) => arguments(given),
        None => item["input"]
            .or(&item["action"])
            .or(&item["operation"])
            .or(&item["code"])
            .or(&item["queries"])
            .to_value(),
    };
    // Codex's hook sends a patch as `command`, whichever way the model passed it.
    match input.as_str().or(input["input"].as_str()) {
        Some(patch) if tool == "apply_patch" => json!({"command": patch}),
        _ => input,
    }
}
