//! JSON as hosts write it.

use serde_json::Value;

/// Turns what JavaScript and Python write as JSON into JSON: half a surrogate pair becomes U+FFFD, and
/// `NaN` and `Infinity` become null.
pub fn repaired(text: &str) -> String {
    repaired_with(text, |_| "null".into())
}

/// As [`repaired`], where `not_finite` gives the JSON that stands for `NaN`, `Infinity` or `-Infinity`.
pub fn repaired_with(text: &str, not_finite: impl Fn(&str) -> String) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(text.len());
    let (mut rest, mut in_string) = (text, false);
    while let Some(at) = rest.find(['"', '\\', 'N', 'I', '-']) {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let word =
            ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| !in_string && rest.starts_with(word));
        let (length, replacement) = match (word, unit(rest)) {
            (Some(word), _) => (word.len(), Some(not_finite(word))),
            (_, Some(0xd800..0xdc00)) if matches!(unit(&rest[6..]), Some(0xdc00..0xe000)) => (12, None),
            (_, Some(0xd800..0xe000)) => (6, Some("\\ufffd".into())),
            _ if rest.starts_with("\\\\") || rest.starts_with("\\\"") => (2, None),
            _ => (1, None),
        };
        in_string ^= rest.starts_with('"');
        mended.push_str(replacement.as_deref().unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    mended + rest
}

/// The first of these fields that holds any text.
pub(crate) fn text(json: &Value, keys: &[&str]) -> Option<String> {
    keys.iter().find_map(|&key| json[key].as_str().filter(|text| !text.is_empty())).map(str::to_owned)
}

/// The value that a string holds as JSON, or else the value itself.
pub(crate) fn unquoted(value: Value) -> Value {
    value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(value)
}

/// The text that the model was given, as nearly as a tool's response tells it.
pub(crate) fn words(response: &Value) -> String {
    let lines =
        |parts: Vec<String>| parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n");
    let is_block =
        |part: &Value| part["text"].is_string() || matches!(part["type"].as_str(), Some("image" | "audio"));
    match response {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(parts) if !parts.is_empty() && parts.iter().all(is_block) => {
            lines(parts.iter().map(|part| words(&part["text"])).collect())
        }
        _ if response["stdout"].is_string() => {
            lines(vec![words(&response["stdout"]), words(&response["stderr"])])
        }
        _ if response["content"].is_array() => words(&response["content"]),
        _ => response.to_string(),
    }
}
