//! JSON as hosts write it.

/// Turns what JavaScript and Python write as JSON into JSON: half a surrogate pair becomes U+FFFD, and
/// `NaN` and `Infinity` become null.
pub fn repaired(text: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(text.len());
    let (mut rest, mut in_string) = (text, false);
    while let Some(at) = rest.find(['"', '\\', 'N', 'I', '-']) {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let word =
            ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| !in_string && rest.starts_with(word));
        let (length, replacement) = match (word, unit(rest)) {
            (Some(word), _) => (word.len(), Some("null")),
            (_, Some(0xd800..0xdc00)) if matches!(unit(&rest[6..]), Some(0xdc00..0xe000)) => (12, None),
            (_, Some(0xd800..0xe000)) => (6, Some("\\ufffd")),
            _ if rest.starts_with("\\\\") || rest.starts_with("\\\"") => (2, None),
            _ => (1, None),
        };
        in_string ^= rest.starts_with('"');
        mended.push_str(replacement.unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    mended + rest
}
