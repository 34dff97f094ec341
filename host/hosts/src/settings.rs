//! Sprag's entries in a host's settings file. All else in the file stays as the user typed it.

use std::path::Path;

use serde_json::{Map, Value, json};
use sprag_model::HostError;

use crate::document::Document;
use crate::host::Layout;
use crate::{Host, Stage, opencode};

pub struct Settings {
    host: Host,
    /// Empty if there is no file.
    text: String,
    /// Each event's list of handlers, or of groups of them.
    hooks: Map<String, Value>,
}

impl Settings {
    pub fn parse(host: Host, text: String) -> Result<Self, HostError> {
        let hooks = match host.profile().layout {
            _ if text.trim().is_empty() => Map::new(),
            Layout::Plugin if opencode::command_in(&text).is_some() => Map::new(),
            Layout::Plugin => {
                return Err(HostError::new("it is not Sprag's plugin").with_hint("give it another name"));
            }
            Layout::Hooks { allows_comments, .. } => hooks_in(&text, allows_comments)?,
        };
        Ok(Self { host, text, hooks })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The words of the command with which Sprag is called before a call, if it is.
    pub fn command(&self) -> Option<Vec<String>> {
        match self.host.profile().layout {
            Layout::Plugin => opencode::command_in(&self.text).filter(|words| !words.is_empty()),
            Layout::Hooks { .. } => self
                .host
                .events()
                .iter()
                .filter(|(_, stage)| *stage == Stage::Call)
                .find_map(|(event, _)| self.command_at(event)),
        }
    }

    fn command_at(&self, event: &str) -> Option<Vec<String>> {
        self.hooks.get(event)?.as_array()?.iter().flat_map(handlers).find_map(hook_command)
    }

    /// What an installed hook lacks, as a clause that follows the host's name.
    pub fn shortfall(&self) -> Option<String> {
        match self.host.profile().layout {
            Layout::Plugin => (opencode::plugin(&self.command()?) != self.text.replace("\r\n", "\n"))
                .then(|| "has a plugin that is changed or of another release".to_owned()),
            Layout::Hooks { .. } => {
                let (event, _) =
                    self.host.events().iter().find(|(event, _)| self.command_at(event).is_none())?;
                Some(format!("does not report `{event}`"))
            }
        }
    }

    /// The file's text with `command` called at every stage, or with Sprag taken out. It is empty where
    /// the file is Sprag's own and has nothing left in it.
    pub fn with(&self, command: Option<&[String]>, is_enforcing: bool) -> Result<String, HostError> {
        let Layout::Hooks { entry, is_versioned, .. } = self.host.profile().layout else {
            return Ok(command.map(opencode::plugin).unwrap_or_default());
        };
        let line = command
            .map(|words| shlex::try_join(words.iter().map(String::as_str)))
            .transpose()
            .map_err(HostError::other)?;
        let at_stage = |&(event, stage): &(&'static str, Stage)| {
            Some((event, entry(line.as_ref()?, stage, is_enforcing && stage == Stage::Call)))
        };
        let wanted: Vec<_> = self.host.events().iter().filter_map(at_stage).collect();
        let original = if self.text.trim().is_empty() { "{}\n" } else { &self.text };
        let mut document = Document { text: original.to_owned() };
        for (event, entries) in &self.hooks {
            let kept = wanted.iter().find(|(name, _)| name == event).map(|(_, entry)| entry);
            remove_others(&mut document, event, entries, kept);
        }
        if is_versioned && command.is_some() && document.get(&["version"]).is_none() {
            document.push(&[], Some("version"), &json!(1));
        }
        for (event, entry) in &wanted {
            add(&mut document, event, entry)?;
        }
        if document.text == original {
            return Ok(self.text.clone());
        }
        if !is_versioned && document.is_blank(&["hooks"]) {
            document.remove(&["hooks"]);
        }
        let is_own = Path::new(self.host.settings_file()).file_stem().is_some_and(|stem| stem == "sprag");
        Ok(match document.get(&[]) {
            Some(all) if is_own && all == json!({ "version": 1, "hooks": {} }) => String::new(),
            _ if document.text.split_whitespace().eq(["{", "}"]) => "{}\n".to_owned(),
            _ => document.text,
        })
    }

    /// The text of a settings file of `host` that sets nothing.
    pub fn blank(host: Host, file: &Path) -> &'static str {
        match host.profile().layout {
            _ if file.extension().is_none_or(|extension| extension != "json") => "",
            Layout::Hooks { is_versioned: true, .. } if file.ends_with("hooks.json") => {
                "{\"version\": 1, \"hooks\": {}}\n"
            }
            _ => "{}\n",
        }
    }
}

fn hooks_in(text: &str, allows_comments: bool) -> Result<Map<String, Value>, HostError> {
    let commented = || Document { text: text.to_owned() }.get(&[]).filter(|_| allows_comments);
    let all = serde_json::from_str(text).or_else(|cause| commented().ok_or(cause));
    match all.map_err(|cause| HostError::caused("it is not JSON", cause))? {
        Value::Object(mut fields) => match fields.remove("hooks").unwrap_or_else(|| json!({})) {
            Value::Object(hooks) => Ok(hooks),
            _ => Err(HostError::new("`hooks` is not an object")),
        },
        _ => Err(HostError::new("it is not a JSON object")),
    }
}

/// An entry is one handler, or a group of them.
fn handlers(entry: &Value) -> &[Value] {
    entry["hooks"].as_array().map_or(std::slice::from_ref(entry), Vec::as_slice)
}

/// The words of a handler's command, if it is `sprag hook`.
fn hook_command(handler: &Value) -> Option<Vec<String>> {
    let words = shlex::split(handler["command"].as_str()?.trim_start_matches('{'))?;
    let program = Path::new(words.first()?).file_name()?.to_str()?;
    (program.starts_with("sprag") && words.get(1)? == "hook").then_some(words)
}

/// Removes Sprag's handlers of one event, but for one entry that equals `kept`. It goes backwards, so that
/// the indices of the entries yet to come stay the same.
fn remove_others(document: &mut Document, event: &str, entries: &Value, mut kept: Option<&Value>) {
    let (is_wanted, before) = (kept.is_some(), document.text.len());
    for (index, entry) in entries.as_array().map_or(&[][..], Vec::as_slice).iter().enumerate().rev() {
        if kept.take_if(|kept| *kept == entry).is_some() {
            continue;
        }
        let (index, all) = (index.to_string(), handlers(entry));
        let ours: Vec<_> = (0..all.len()).rev().filter(|&at| hook_command(&all[at]).is_some()).collect();
        if !ours.is_empty() && ours.len() == all.len() {
            document.remove(&["hooks", event, &index]);
        } else {
            ours.iter().for_each(|at| document.remove(&["hooks", event, &index, "hooks", &at.to_string()]));
        }
    }
    if !is_wanted && document.text.len() < before && document.is_blank(&["hooks", event]) {
        document.remove(&["hooks", event]);
    }
}

fn add(document: &mut Document, event: &str, entry: &Value) -> Result<(), HostError> {
    if document.get(&["hooks"]).is_none() {
        document.push(&[], Some("hooks"), &json!({}));
    }
    match document.get(&["hooks", event]) {
        None => document.push(&["hooks"], Some(event), &json!([entry])),
        Some(Value::Array(entries)) if entries.contains(entry) => {}
        Some(Value::Array(_)) => document.push(&["hooks", event], None, entry),
        Some(_) => return Err(HostError::new(format!("`hooks.{event}` is not a list"))),
    }
    Ok(())
}
