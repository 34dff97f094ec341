//! What a server's response says of a call.

use serde_json::Value;

pub(super) enum Outcome {
    Done { output: String, failed: bool },
    NeedsInput { state: Value },
    Running { task: String },
}

pub(super) fn of_response(line: &[u8]) -> Outcome {
    let unread =
        |cause| Outcome::Done { output: format!("the response cannot be read: {cause}"), failed: true };
    let repaired = |_| serde_json::from_str(&sprag_hosts::repaired(&String::from_utf8_lossy(line)));
    serde_json::from_slice(line).or_else(repaired).map_or_else(unread, |it| read(&it))
}

/// `holder` is a response, or a task that has ended.
fn read(holder: &Value) -> Outcome {
    let Some(result) = holder.get("result") else {
        let reason = holder["error"]["message"].as_str().or(holder["statusMessage"].as_str());
        return Outcome::Done { output: reason.unwrap_or_default().to_owned(), failed: true };
    };
    if result["resultType"] == "input_required" {
        return Outcome::NeedsInput { state: result["requestState"].clone() };
    }
    let task = result.get("task").unwrap_or(result);
    match (task["taskId"].as_str(), task["status"].as_str()) {
        (Some(_), Some("failed" | "cancelled")) => read(task),
        (Some(_), Some("completed")) if task.get("result").is_some() => read(task),
        (Some(id), _) => Outcome::Running { task: id.to_owned() },
        (None, _) => {
            let is_complete = result.get("resultType").is_none_or(|kind| kind == "complete");
            Outcome::Done { output: text(result), failed: !is_complete || result["isError"] == true }
        }
    }
}

/// The text that the model is given.
fn text(result: &Value) -> String {
    let blocks = result["content"].as_array().into_iter().flatten();
    let texts: Vec<_> =
        blocks.filter_map(|block| block["text"].as_str().or(block["resource"]["text"].as_str())).collect();
    match result.get("structuredContent") {
        Some(structured) if texts.is_empty() => structured.to_string(),
        _ => texts.join("\n"),
    }
}
