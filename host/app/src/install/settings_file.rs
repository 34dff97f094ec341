//! Sprag's entries in a host's settings. Only the value of `hooks` is rewritten: the rest of the file
//! stays as the user typed it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use sprag_model::text::decoded;

use crate::hook::{Host, Stage};

/// Each event's list of handlers, or of groups of them.
type Hooks = BTreeMap<String, Value>;

pub struct SettingsFile {
    host: Host,
    pub path: PathBuf,
    /// Empty if there is no file.
    pub text: String,
    hooks: Hooks,
}

impl SettingsFile {
    pub fn read(host: Host, project: &Path) -> Result<Self> {
        let path = project.join(host.settings_file());
        let read = || {
            let text = match File::open(&path) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => String::new(),
                file => io::read_to_string(decoded(file?))?,
            };
            let hooks = fields(&text)?.get("hooks").map(|span| serde_json::from_str(&text[span.clone()]));
            anyhow::Ok((hooks.transpose().context("`hooks` is not an object")?.unwrap_or_default(), text))
        };
        let (hooks, text) =
            read().with_context(|| format!("cannot read `{}` as plain JSON", path.display()))?;
        Ok(Self { host, path, text, hooks })
    }

    /// The words of the command with which Sprag is called at this stage, if it is.
    pub fn installed(&self, stage: Stage) -> Option<Vec<String>> {
        let (event, _) = self.host.events().iter().find(|(_, own)| *own == stage)?;
        let entries = self.hooks.get(*event)?.as_array()?.iter();
        entries
            .flat_map(|entry| entry["hooks"].as_array().map_or(std::slice::from_ref(entry), Vec::as_slice))
            .find_map(ours)
    }

    /// The file's text with `command` called at every stage, or with Sprag taken out.
    pub fn with(&self, command: Option<&str>, shadow: bool) -> Result<String> {
        let mut hooks = self.hooks.clone();
        hooks.retain(|_, entries| !remove_ours(entries));
        for (command, &(event, stage)) in
            command.iter().flat_map(|command| std::iter::repeat(command).zip(self.host.events()))
        {
            let entries = hooks.entry(event.to_owned()).or_insert_with(|| json!([])).as_array_mut();
            let entries = entries
                .with_context(|| format!("`hooks.{event}` in `{}` is not a list", self.path.display()))?;
            entries.push(self.entry(command, stage, shadow));
        }
        if hooks == self.hooks {
            return Ok(self.text.clone());
        }
        let mut text = if self.text.trim().is_empty() { "{}\n".to_owned() } else { self.text.clone() };
        if self.host == Host::Cursor && !fields(&text)?.contains_key("version") {
            text = set(&text, "version", Some("1"))?;
        }
        let value = serde_json::to_string_pretty(&hooks)?.replace('\n', "\n  ");
        set(&text, "hooks", (!hooks.is_empty() || self.host == Host::Cursor).then_some(&value))
    }

    fn entry(&self, command: &str, stage: Stage, shadow: bool) -> Value {
        let (seconds, enforces) = (stage.timeout(), stage == Stage::Call && !shadow);
        // A hook that is missing or killed must block a call, and nothing else. The shell gives the reason.
        let command = match self.host {
            // Cursor runs these hooks too, and appends the payload as a here-document.
            Host::ClaudeCode if enforces => format!("{{ {command} || exit 2; }}"),
            Host::Codex | Host::Gemini if enforces => format!("{command} || exit 2"),
            Host::Gemini => format!("{command} || exit 1"),
            _ => command.to_owned(),
        };
        match self.host {
            Host::Cursor if enforces => json!({ "command": command, "timeout": seconds, "failClosed": true }),
            Host::Cursor => json!({ "command": command, "timeout": seconds }),
            Host::Gemini => {
                json!({ "hooks": [{ "type": "command", "name": "sprag", "command": command, "timeout": seconds * 1000 }] })
            }
            // These hosts keep the end of a session short, and a run that misses it is filed later.
            _ if stage == Stage::End => json!({ "hooks": [{ "type": "command", "command": command }] }),
            _ => json!({ "hooks": [{ "type": "command", "command": command, "timeout": seconds }] }),
        }
    }
}

/// The words of a handler's command, if it is `sprag hook`.
fn ours(handler: &Value) -> Option<Vec<String>> {
    let words = shlex::split(handler["command"].as_str()?.trim_start_matches('{'))?;
    let program = Path::new(words.first()?).file_name()?.to_str()?;
    (program.starts_with("sprag") && words.get(1)? == "hook").then_some(words)
}

/// Returns whether that left the list empty.
fn remove_ours(entries: &mut Value) -> bool {
    let Some(entries) = entries.as_array_mut().filter(|entries| !entries.is_empty()) else { return false };
    entries.retain_mut(|entry| ours(entry).is_none() && !entry.get_mut("hooks").is_some_and(remove_ours));
    entries.is_empty()
}

/// Where the value of each field of a JSON object lies in its text.
fn fields(text: &str) -> Result<BTreeMap<String, Range<usize>>> {
    if text.trim().is_empty() {
        return Ok(BTreeMap::new());
    }
    let span = |value: &RawValue| {
        let start = value.get().as_ptr().addr() - text.as_ptr().addr();
        start..start + value.get().len()
    };
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(text)?;
    Ok(fields.into_iter().map(|(key, value)| (key, span(value))).collect())
}

/// The text of an object with one field replaced, added at the end or removed.
fn set(text: &str, key: &str, value: Option<&str>) -> Result<String> {
    let (fields, opening) = (fields(text)?, text.find('{').map_or(0, |at| at + 1));
    let end_before = |at: usize| fields.values().map(|span| span.end).filter(|&end| end <= at).max();
    let (span, mut new) = match (fields.get(key), value) {
        (Some(span), Some(value)) => (span.clone(), value.to_owned()),
        (None, Some(value)) => match end_before(text.len()) {
            Some(last) => (last..last, format!(",\n  \"{key}\": {value}")),
            None => (opening..text.rfind('}').unwrap_or(opening), format!("\n  \"{key}\": {value}\n")),
        },
        (Some(span), None) => match end_before(span.start) {
            Some(previous) => (previous..span.end, String::new()),
            None => {
                (opening..span.end + text[span.end..].find(',').map_or(0, |comma| comma + 1), String::new())
            }
        },
        (None, None) => return Ok(text.to_owned()),
    };
    if text.contains("\r\n") {
        new = new.replace('\n', "\r\n");
    }
    let text = [&text[..span.start], &new, &text[span.end..]].concat();
    Ok(if serde_json::from_str::<Map<_, _>>(&text)?.is_empty() { "{}\n".to_owned() } else { text })
}
