//! The events in which Codex reports a command, a patch or an MCP call that has ended.

use serde_json::{Value, json};
use sprag_hosts::Outcome;

use crate::formats::content::text_of;
use crate::json::Json;

pub struct Ended {
    pub tool: String,
    pub input: Value,
    pub output: String,
    pub outcome: Outcome,
}

impl Ended {
    /// Reads an item of a paginated history, or one of the older `…_end` events.
    pub fn of(event: &Json) -> Option<Self> {
        let (tool, input, output) = match event["type"].str() {
            "CommandExecution" | "exec_command_end" if event["interaction_input"].is_null() => {
                let folder = event["cwd"].str().trim_start_matches("file://");
                let input = json!({"cmd": command(&event["command"]), "workdir": folder});
                ("exec_command".into(), input, event.any(&["aggregated_output", "stdout"]))
            }
            "FileChange" | "patch_apply_end" => {
                let output = if event["stderr"].is_set() { &event["stderr"] } else { &event["stdout"] };
                ("apply_patch".into(), json!({"command": patch(&event["changes"])}), output)
            }
            "McpToolCall" | "mcp_tool_call_end" => {
                let (call, result) = (event["invocation"].or(event), &event["result"]);
                let result = result.any(&["Ok", "Err"]).or(result).or(&event["error"]["message"]);
                let tool = format!("mcp__{}__{}", call["server"].str(), call["tool"].str().replace('.', "_"));
                (tool, call["arguments"].to_value(), result["content"].or(result))
            }
            _ => return None,
        };
        Some(Self { tool, input, output: text_of(output), outcome: outcome(event) })
    }
}

/// How a call ended, by the fields of its event.
pub fn outcome(event: &Json) -> Outcome {
    let result = &event["result"];
    let is_error = result.has("Err") || result["Ok"].or(result)["isError"].is_true();
    match (event["status"].str(), event["exit_code"].as_f64()) {
        ("declined", _) => Outcome::Refused,
        (status, _) if status == "failed" || is_error || event["success"].is_false() => Outcome::Failed,
        (_, Some(code)) => Outcome::of_exit(code as i64),
        (status, _) if status == "completed" || event["success"].is_true() || result.has("Ok") => {
            Outcome::Succeeded
        }
        _ => Outcome::Unknown,
    }
}

/// Codex hands a command to a shell as its last argument.
fn command(words: &Json) -> Value {
    match words.items() {
        [_, .., option, script] if matches!(option.str(), "-c" | "-lc" | "-Command" | "/c") => {
            script.to_value()
        }
        _ => words.to_value(),
    }
}

/// The changes to files, as the patch that makes them.
fn patch(changes: &Json) -> String {
    let mut patch = String::from("*** Begin Patch\n");
    for (path, change) in changes.fields() {
        match change["type"].str() {
            "add" => {
                patch.extend(["*** Add File: ", path, "\n"]);
                patch.extend(change["content"].str().lines().flat_map(|line| ["+", line, "\n"]));
            }
            "delete" => patch.extend(["*** Delete File: ", path, "\n"]),
            _ => {
                patch.extend(["*** Update File: ", path, "\n"]);
                patch.extend(
                    change["move_path"].as_str().into_iter().flat_map(|to| ["*** Move to: ", to, "\n"]),
                );
                patch.extend(change["unified_diff"].str().lines().flat_map(|line| [line, "\n"]));
            }
        }
    }
    patch + "*** End Patch"
}
