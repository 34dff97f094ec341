//! The attributes of OpenTelemetry's spans and events, and the messages that are spread over them.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::json::Json;

/// A list of keys and typed values, as an object.
pub fn attributes(list: &Json) -> Map<String, Value> {
    list.items().iter().map(|pair| (pair["key"].str().into(), plain(&pair["value"]))).collect()
}

pub fn plain(value: &Json) -> Value {
    match value.fields().next() {
        Some(("arrayValue" | "array_value", list)) => list["values"].items().iter().map(plain).collect(),
        Some(("kvlistValue" | "kvlist_value", list)) => attributes(&list["values"]).into(),
        Some(("intValue" | "int_value", Json::Text(digits))) => digits.parse::<i64>().ok().into(),
        Some((_, value)) => value.to_value(),
        None => value.to_value(),
    }
}

/// The list or object that a string holds as JSON, or else the value itself.
fn unquoted(value: Value) -> Value {
    let inner = value
        .as_str()
        .filter(|text| text.starts_with(['[', '{']))
        .and_then(|text| serde_json::from_str(text).ok());
    inner.unwrap_or(value)
}

pub fn instructions(value: Value) -> Value {
    Some(unquoted(value.clone())).filter(Value::is_array).unwrap_or(value)
}

/// A message from the fields of an event or of numbered keys. Its parts and calls may be JSON in a string.
pub fn message(role: &str, mut fields: Map<String, Value>) -> Value {
    match fields.remove("message").map(|message| (unquoted(message.clone()), message)) {
        Some((Value::Object(inner), _)) => fields.extend(inner),
        Some((_, content)) => _ = fields.insert("content".into(), content),
        None => {}
    }
    // Google's ADK has a whole message as the content.
    if let Some(Value::Object(inner)) = fields.get("content").filter(|content| content.get("parts").is_some())
    {
        return inner.clone().into();
    }
    let content = fields.remove("content").unwrap_or_default();
    let is_part =
        |part: &Value| ["type", "text", "toolUse", "toolResult"].iter().any(|key| part.get(key).is_some());
    let parts = Some(unquoted(content.clone()))
        .filter(|parts| parts.as_array().is_some_and(|parts| !parts.is_empty() && parts.iter().all(is_part)));
    fields.insert("content".into(), parts.unwrap_or(content));
    fields.entry("role").or_insert(role.into());
    fields.into()
}

/// The messages in keys such as `llm.input_messages.0.message.tool_calls.1.tool_call.function.name`.
pub fn numbered(attributes: &Map<String, Value>, prefix: &str, role: &str) -> Vec<Value> {
    let paths = attributes.iter().filter_map(|(key, value)| {
        let names = key.strip_prefix(prefix)?.splitn(10, '.');
        let path = names.filter(|name| !matches!(*name, "message" | "tool_call" | "message_content"));
        Some((path.map(|name| if name == "contents" { "content" } else { name }).collect(), value))
    });
    let Value::Array(messages) = nested(paths.collect()) else { return Vec::new() };
    messages
        .into_iter()
        .filter_map(|it| if let Value::Object(fields) = it { Some(message(role, fields)) } else { None })
        .collect()
}

/// The tree that has each value at its path. A level that has numbers for names is a list.
fn nested(mut leaves: Vec<(Vec<&str>, &Value)>) -> Value {
    if leaves.iter().all(|(path, _)| path.is_empty()) {
        return leaves.pop().map_or(Value::Null, |(_, value)| value.clone());
    }
    let mut branches = BTreeMap::<_, Vec<_>>::new();
    for (path, value) in leaves {
        if let [name, rest @ ..] = &path[..] {
            branches.entry((name.parse::<u64>().ok(), *name)).or_default().push((rest.to_vec(), value));
        }
    }
    match branches.keys().any(|(number, _)| number.is_some()) {
        true => branches
            .into_iter()
            .filter(|((number, _), _)| number.is_some())
            .map(|(_, it)| nested(it))
            .collect(),
        false => branches.into_iter().map(|((_, name), leaves)| (name, nested(leaves))).collect(),
    }
}
