//! OpenAI's chat messages, which tau-bench, tau2 and Inspect also use with small changes.

use super::content::{arguments, role_of, text_of};
use crate::json::Json;
use crate::run::Run;

/// Adds one message and its calls. Returns whether its role is known.
pub fn message(run: &mut Run, message: &Json) -> bool {
    let text = text_of(message["content"].or(&message["refusal"]));
    let role = message["role"].str();
    if let "tool" | "function" = role {
        let id = message["tool_call_id"].or(&message["id"]).id().unwrap_or_default();
        let flagged = !matches!(message["error"], Json::Null | Json::Bool(false));
        let failed = flagged || text.starts_with("Error");
        let output = if text.is_empty() { message["error"]["message"].str().into() } else { text };
        run.result(&id, output, failed, None);
        return true;
    }
    let Some(role) = role_of(role) else { return false };
    run.say(role, text, None);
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
