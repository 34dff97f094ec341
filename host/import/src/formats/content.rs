//! The pieces that most formats have in common.

use serde_json::Value;
use sprag_model::Role;

use crate::json::Json;

/// The text of a message or result: a string, or a list of parts. Media leave a note such as `[image]`,
/// and reasoning is left out.
pub fn text_of(content: &Json) -> String {
    match content {
        Json::Null | Json::NotFinite(_) => String::new(),
        Json::Text(text) => text.to_string(),
        Json::Array(parts) if parts.iter().all(is_part) => {
            let texts: Vec<_> = parts.iter().filter_map(part_text).collect();
            texts.join("\n")
        }
        part if part["text"].as_str().is_some() && part.fields().count() <= 2 => part["text"].str().into(),
        other => other.to_value().to_string(),
    }
}

fn is_part(part: &Json) -> bool {
    part["type"].str().ends_with("text") || part_text(part).is_some() || is_unspoken(part)
}

fn is_unspoken(part: &Json) -> bool {
    matches!(part["type"].str(), "thinking" | "redacted_thinking" | "reasoning" | "tool_use")
        || part["thought"].is_true()
        || part.has("functionCall")
        || part.has("functionResponse")
}

pub fn part_text<'a>(part: &'a Json) -> Option<&'a str> {
    match part["type"].str() {
        _ if is_unspoken(part) => None,
        "image" | "image_url" | "input_image" => Some("[image]"),
        "audio" | "input_audio" => Some("[audio]"),
        "video" => Some("[video]"),
        "document" | "file" | "input_file" => Some("[file]"),
        _ if part.has("inlineData") || part.has("fileData") => Some("[file]"),
        "text" if part["content"].as_str().is_some() => part["content"].as_str(),
        _ => part.as_str().or(part["text"].as_str()).or(part["refusal"].as_str()),
    }
}

/// A call's input. APIs send it as JSON inside a string; what a model got wrong stays a string.
pub fn arguments(arguments: &Json) -> Value {
    match arguments.as_str() {
        Some(text) if text.trim().is_empty() => Value::Object(Default::default()),
        Some(text) => serde_json::from_str(text)
            .unwrap_or_else(|_| Json::within(text, |json| json.to_value()).unwrap_or_else(|| text.into())),
        None => arguments.to_value(),
    }
}

pub fn role_of(name: &str) -> Option<Role> {
    match &*name.trim().to_ascii_lowercase() {
        "system" | "developer" => Some(Role::System),
        "user" | "human" => Some(Role::User),
        "assistant" | "agent" | "ai" | "model" => Some(Role::Assistant),
        _ => None,
    }
}
