//! Parsers of values that several commands take.

/// The reason for an override goes into the log, so it may not be blank.
pub fn reason(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("say why, for the log") } else { Ok(text.to_owned()) }
}
