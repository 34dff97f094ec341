//! The files in which a checker script may leave its score, in place of an exit code.

use std::io::Read;

use serde_json::Value;
use sprag_model::text::{clip, decoded};
use sprag_model::{Fraction, Package};

/// The folder of the reward files. It exists, empty, when a script starts.
pub const FOLDER: &str = "/logs/verifier";

/// Of these, the first that the script wrote counts.
pub const FILES: [&str; 2] = ["reward.txt", "reward.json"];

/// Those of [`FILES`] that a module may have written. A process can start the agent's code, which can write
/// one too, so a file counts only if the module's source speaks of it.
pub fn named_in(package: &Package) -> Vec<&'static str> {
    let sources = package
        .files
        .iter()
        .filter(|(path, _)| **path == package.entry || path.ends_with(".py") || path.ends_with(".sh"));
    let sources: Vec<_> = sources.map(|(_, content)| String::from_utf8_lossy(content)).collect();
    let mentions = |word: &str| sources.iter().any(|source| source.contains(word));
    match FILES.into_iter().filter(|name| mentions(name)).collect::<Vec<_>>() {
        named if named.is_empty() && mentions("reward") => FILES.into(),
        named => named,
    }
}

/// Reads the reward file called `name`. It holds a number from 0 to 1, or a JSON object with that
/// number as its `reward`, its `score` or its only field. An error is the script's fault.
pub fn parse(name: &str, content: &[u8]) -> Result<Fraction, String> {
    let mut text = String::new();
    decoded(content).read_to_string(&mut text).map_err(|_| format!("`{FOLDER}/{name}` is not text"))?;
    let text = text.trim();
    let number = text.parse().ok().or_else(|| number_in(&serde_json::from_str(text).ok()?));
    number.and_then(Fraction::new).ok_or_else(|| {
        let found = if text.is_empty() { "is empty".into() } else { format!("holds `{}`", clip(text, 80)) };
        format!("`{FOLDER}/{name}` {found}; write a number from 0 to 1, or JSON such as {{\"reward\": 1}}")
    })
}

fn number_in(value: &Value) -> Option<f64> {
    match value {
        Value::Bool(passed) => Some(f64::from(*passed)),
        Value::Object(fields) => {
            let only = fields.values().next().filter(|_| fields.len() == 1);
            number_in(fields.get("reward").or(fields.get("score")).or(only)?)
        }
        other => other.as_f64(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_forms_are_read() {
        for (content, expected) in [
            ("1\n", 1.0),
            ("\u{feff}.5\r\n", 0.5),
            (r#"{"reward": 0.25, "tests": 8}"#, 0.25),
            (r#"{"passed": false}"#, 0.0),
        ] {
            assert_eq!(parse("reward.json", content.as_bytes()).unwrap().to_f64(), expected);
        }
    }

    #[test]
    fn anything_unclear_is_refused() {
        for content in ["", "PASS", "nan", "100", "-1", "1\n0", r#"{"a": 1, "b": 0}"#] {
            assert!(parse("reward.txt", content.as_bytes()).unwrap_err().contains("reward.txt"), "{content}");
        }
    }
}
