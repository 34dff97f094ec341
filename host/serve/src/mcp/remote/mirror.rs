//! The headers in which a request without a handshake repeats parts of its body, for gateways to route by.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::mcp::wire::meta;

/// `schema` is the input schema of the tool that is called, if it is known.
pub(super) fn headers(request: &Value, schema: &Value) -> Vec<(String, String)> {
    let params = &request["params"];
    let name = match request["method"].as_str() {
        Some("tools/call" | "prompts/get") => &params["name"],
        Some("resources/read") => &params["uri"],
        Some("tasks/get" | "tasks/update" | "tasks/cancel") => &params["taskId"],
        _ => &Value::Null,
    };
    let version = meta(request, "protocolVersion");
    let mut values =
        [("Mcp-Protocol-Version", version), ("Mcp-Method", &request["method"]), ("Mcp-Name", name)]
            .map(|(header, value)| (header.to_owned(), value))
            .to_vec();
    marked(schema, &params["arguments"], &mut values);
    values.into_iter().filter_map(|(header, value)| Some((header, encoded(value)?))).collect()
}

/// The arguments that the schema marks with `x-mcp-header`.
fn marked<'a>(schema: &Value, value: &'a Value, found: &mut Vec<(String, &'a Value)>) {
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        found
            .extend(property["x-mcp-header"].as_str().map(|name| (format!("Mcp-Param-{name}"), &value[key])));
        marked(property, &value[key], found);
    }
}

/// Text that a header would not carry unchanged goes in Base64, so an argument cannot become a header.
fn encoded(value: &Value) -> Option<String> {
    let text = match value {
        Value::String(text) => text.clone(),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        _ => return None,
    };
    let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    Some(if is_plain { text } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(text)) })
}
