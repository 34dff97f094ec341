//! File tools that Sprag performs itself, so that what was judged is what is done.

use std::io;

use crate::Seen;
use serde_json::{Map, Value, json};
use sprag_files::Exact;
use sprag_model::NodeKind;
use sprag_model::shell::{self, Location, Place};

use crate::mcp::{Judging, Tool, Tools, unjudged};

/// The largest file that is read or edited.
const MAX_FILE_BYTES: u64 = 8 << 20;
const PATH_ARGUMENTS: [&str; 3] = ["path", "source", "destination"];

/// Each tool's name, its arguments, which are all text and all required, and its description.
const TOOLS: [(&str, &[&str], &str); 6] = [
    ("read_file", &["path"], "Read a text file. Paths are relative to the served folder."),
    (
        "list_directory",
        &["path"],
        "List a folder, one name a line. A folder's name ends in `/`, a link's in `@`.",
    ),
    ("write_file", &["path", "content"], "Replace or make a file, and any folder above it."),
    (
        "edit_file",
        &["path", "old_string", "new_string"],
        "Replace the one occurrence of `old_string` in a file.",
    ),
    ("move_file", &["source", "destination"], "Move a file or folder. Nothing may be at the destination."),
    ("delete_file", &["path"], "Delete a file, a link or an empty folder."),
];

pub struct Files {
    folder: Exact,
    judging: Judging,
    calls: u64,
}

impl Files {
    /// `folder` is the episode's root.
    pub fn new(folder: Exact, judging: Judging) -> Self {
        Self { folder, judging, calls: 0 }
    }

    fn perform(&self, name: &str, arguments: &Value, paths: &[String]) -> io::Result<String> {
        let text = |key| arguments[key].as_str().unwrap_or_default();
        let read = |path| {
            String::from_utf8(self.folder.read(path, MAX_FILE_BYTES)?)
                .map_err(|_| io::Error::other("it is not UTF-8 text"))
        };
        match (name, paths) {
            ("read_file", [path]) => read(path),
            ("list_directory", [path]) => Ok(self.folder.list(path)?.iter().map(listed).collect()),
            ("write_file", [path]) => {
                self.folder.write(path, text("content").as_bytes()).map(|()| format!("Wrote {path}."))
            }
            ("edit_file", [path]) => {
                let edited = replace_once(&read(path)?, text("old_string"), text("new_string"))?;
                self.folder.write(path, edited.as_bytes()).map(|()| format!("Edited {path}."))
            }
            ("move_file", [from, to]) => {
                self.folder.rename(from, to).map(|()| format!("Moved {from} to {to}."))
            }
            ("delete_file", [path]) => self.folder.remove(path).map(|()| format!("Deleted {path}.")),
            _ => Err(io::Error::other("it names no file")),
        }
    }
}

impl Tools for Files {
    fn sent_at(&mut self, time: std::time::SystemTime) {
        self.judging.episode = self.judging.episode.issued_at(time);
    }

    fn list(&self) -> Vec<Tool> {
        let tool = |(name, keys, description): (_, &[&str], _)| {
            let properties: Map<_, _> =
                keys.iter().map(|&key| (key.to_owned(), json!({ "type": "string" }))).collect();
            let schema = json!({ "type": "object", "properties": properties, "required": keys, "additionalProperties": false });
            Tool { name, description, schema, read_only: matches!(name, "read_file" | "list_directory") }
        };
        TOOLS.map(tool).into()
    }

    fn call(&mut self, name: &str, arguments: Value) -> Result<String, String> {
        let keys = TOOLS.iter().find(|tool| tool.0 == name).map_or(&[][..], |tool| tool.1);
        if arguments.as_object().map(Map::len) != Some(keys.len())
            || !keys.iter().all(|key| arguments[key].is_string())
        {
            return Err(format!("`{name}` takes `{}`, as text, and nothing else.", keys.join("`, `")));
        }
        self.calls += 1;
        let (id, Judging { episode, prefix }) =
            (format!("{}-{}", std::process::id(), self.calls), &self.judging);
        let judged = episode.judged(&id, &format!("{prefix}{name}"), arguments.clone(), false, true);
        let judged = judged.map_err(|error| unjudged(&error))?;
        judged.message.map_or(Ok(()), Err)?;
        let paths = judged
            .seen
            .ok_or("the server did not say what it judged".into())
            .and_then(|seen| locate(name, &arguments, &seen));
        let outcome = paths.and_then(|paths| {
            self.perform(name, &arguments, &paths)
                .map_err(|cause| format!("`{}`: {cause}", paths.join("` to `")))
        });
        let (Ok(output) | Err(output)) = outcome.clone();
        if let Err(error) = episode.result(&id, output, outcome.is_err()) {
            tracing::warn!("sprag: a result was not recorded: {error}");
        }
        outcome
    }
}

/// The paths that were judged, in the order of the arguments. None had a link in it at the time.
fn locate(name: &str, arguments: &Value, seen: &Seen) -> Result<Vec<String>, String> {
    if PATH_ARGUMENTS.iter().any(|key| arguments[key] != seen.input[key]) {
        return Err("The path looks like a secret, so it could not be judged as it stands.".into());
    }
    let place = Place { root: seen.root.as_deref(), cwd: None, resolved: Some(&seen.resolved) };
    let effects = shell::analyse(name, arguments, place);
    let paths = if matches!(name, "read_file" | "list_directory") { effects.reads } else { effects.writes };
    let inside = |path: shell::Path| match path.location {
        Location::Inside => Ok(path.text),
        _ => Err(format!("`{}` is outside the served folder.", path.text)),
    };
    paths.into_iter().map(inside).collect()
}

fn listed((name, kind): &(String, NodeKind)) -> String {
    let sign = match kind {
        NodeKind::Dir => "/",
        NodeKind::Link => "@",
        _ => "",
    };
    format!("{name}{sign}\n")
}

fn replace_once(text: &str, old: &str, new: &str) -> io::Result<String> {
    match text.find(old) {
        None => Err(io::Error::other("`old_string` is not in it")),
        first if first == text.rfind(old) => Ok(text.replacen(old, new, 1)),
        _ => Err(io::Error::other("`old_string` is in it more than once; give more of the text around it")),
    }
}
