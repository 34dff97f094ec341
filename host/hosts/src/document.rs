//! A JSON text that is edited in place, so that its layout and comments stay as the user typed them.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;
use serde_json::value::RawValue;

/// Reads JSON that may hold comments, and commas before a closing bracket.
pub fn read_commented(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(&blanked(text, true))
}

/// The text with a space for each byte of a comment, so that offsets stay the same.
fn blanked(text: &str, also_last_commas: bool) -> String {
    let (mut plain, mut rest, mut comma) = (String::with_capacity(text.len()), text, None);
    while let Some(next) = rest.chars().next() {
        let comment = match rest.get(..2) {
            Some("//") => Some(rest.find('\n').unwrap_or(rest.len())),
            Some("/*") => rest[2..].find("*/").map(|end| end + 4),
            _ => None,
        };
        let length =
            comment.unwrap_or_else(|| if next == '"' { string_length(rest) } else { next.len_utf8() });
        if comment.is_some() {
            plain.extend(std::iter::repeat_n(' ', length));
        } else {
            if let Some(at) = comma.filter(|_| also_last_commas && matches!(next, '}' | ']')) {
                plain.replace_range(at..=at, " ");
            }
            if !next.is_whitespace() {
                comma = (next == ',').then_some(plain.len());
            }
            plain.push_str(&rest[..length]);
        }
        rest = &rest[length..];
    }
    plain
}

/// The length of the string with which `text` begins, with its quotes.
fn string_length(text: &str) -> usize {
    let mut is_escaped = false;
    let closes = |byte: u8| {
        let is_end = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_end
    };
    text.bytes().skip(1).position(closes).map_or(text.len(), |at| at + 2)
}

/// A value is named by a path of keys and indices from the top, such as `["hooks", "Stop", "0"]`. An edit
/// at a path that leads nowhere does nothing.
pub(crate) struct Document {
    pub text: String,
}

impl Document {
    fn span(plain: &str, path: &[&str]) -> Option<Range<usize>> {
        let mut value: &RawValue = serde_json::from_str(plain).ok()?;
        for step in path {
            value = match serde_json::from_str::<Vec<&RawValue>>(value.get()) {
                Ok(items) => items.get(step.parse::<usize>().ok()?)?,
                Err(_) => {
                    serde_json::from_str::<BTreeMap<String, &RawValue>>(value.get()).ok()?.get(*step)?
                }
            };
        }
        let start = value.get().as_ptr().addr() - plain.as_ptr().addr();
        Some(start..start + value.get().len())
    }

    pub fn get(&self, path: &[&str]) -> Option<Value> {
        let plain = blanked(&self.text, false);
        serde_json::from_str(&plain[Self::span(&plain, path)?]).ok()
    }

    /// Adds a last field to an object, or with no key a last item to a list.
    pub fn push(&mut self, path: &[&str], key: Option<&str>, value: &Value) {
        let plain = blanked(&self.text, false);
        let Some(span) = Self::span(&plain, path) else { return };
        let newline = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let (outer, close) = (format!("{newline}{}", "  ".repeat(path.len())), span.end - 1);
        let key = key.map(|key| format!("\"{key}\": ")).unwrap_or_default();
        let member = format!("\n{key}{value:#}").replace('\n', &format!("{outer}  "));
        let (after_values, after_comments) =
            (plain[..close].trim_end().len(), self.text[..close].trim_end().len());
        if after_values == span.start + 1 {
            self.text.replace_range(after_comments..close, &(member + &outer));
        } else {
            self.text.insert_str(after_comments, &member);
            self.text.insert(after_values, ',');
        }
    }

    /// Removes an item, or a field whose key holds no escaped quote.
    pub fn remove(&mut self, path: &[&str]) {
        let plain = blanked(&self.text, false);
        let Some(Range { mut start, end }) = Self::span(&plain, path) else { return };
        if plain[..start].trim_end().ends_with(':') {
            start = plain[..start].rmatch_indices('"').nth(1).map_or(start, |(at, _)| at);
        }
        let (before, after) = (plain[..start].trim_end(), plain[end..].trim_start());
        let (comma_before, comma_after) = (before.ends_with(','), after.starts_with(','));
        if comma_after {
            self.text.remove(plain.len() - after.len());
        }
        // The line break before the member goes too, unless it is all that ends a comment.
        let after_comments = self.text[..start].trim_end().len();
        let ends_line = self.text[end..].starts_with(['\r', '\n']);
        self.text.replace_range(
            if ends_line || after_comments == before.len() { after_comments } else { start }..end,
            "",
        );
        if comma_before && !comma_after {
            self.text.remove(before.len() - 1);
        }
    }

    /// Whether the object or list at `path` holds nothing, not even a comment.
    pub fn is_blank(&self, path: &[&str]) -> bool {
        let span = Self::span(&blanked(&self.text, false), path);
        span.is_some_and(|span| span.len() > 1 && self.text[span.start + 1..span.end - 1].trim().is_empty())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn comments_are_passed_over_and_strings_are_not_comments() {
        let text = "{ // ü\n \"a\": \"x//y\\\\\", /* \" */ \"b\": [\"/*\\\"\", 1, /**/ ], }";
        assert_eq!(read_commented(text).unwrap(), json!({"a": "x//y\\", "b": ["/*\"", 1]}));
        assert!(read_commented("{} /* open").is_err());
    }

    #[test]
    fn adding_and_removing_restores_the_text() {
        for text in [
            "{\"a\": 1}",
            "{\r\n\t\"a\": 1 // one, ü\r\n}\r\n",
            "// top\n{ // none\n}",
            "{\"a\": [] /* } */ }",
        ] {
            let mut document = Document { text: text.into() };
            document.push(&[], Some("b"), &json!([1]));
            document.push(&["b"], None, &json!({"c": 2}));
            assert_eq!(document.get(&["b"]), Some(json!([1, {"c": 2}])), "{text}");
            document.remove(&["b", "0"]);
            assert_eq!(document.get(&["b"]), Some(json!([{"c": 2}])), "{text}");
            document.remove(&["b"]);
            assert_eq!(document.text.replace(['\n', ' '], ""), text.replace(['\n', ' '], ""));
            assert_eq!(document.get(&[]), read_commented(text).ok());
        }
    }

    #[test]
    fn a_comment_does_not_swallow_what_followed_a_removed_item() {
        let mut document = Document { text: "[1, // one\n 2]".into() };
        document.remove(&["1"]);
        assert_eq!(document.text, "[1 // one\n ]");
    }
}
