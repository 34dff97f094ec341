//! The transcripts in a host's usual folders. Those hold logins and caches too, which are never opened.

use std::fs;
use std::path::{Path, PathBuf};

use sprag_hosts::Host;
use sprag_model::Digest;

use crate::Source;
use crate::formats::cursor::folder_name;
use crate::source::search;

/// The transcripts that may be of sessions in `roots`, or all if there are none. Read them with [`Options::within`](crate::Options),
/// which gives a file up as soon as it names another folder.
pub fn project_sources(host: Host, home: &Path, roots: &[PathBuf]) -> Vec<Source> {
    let mut sources = Vec::new();
    for folder in host.folders(home, host.moved().as_deref()) {
        let mut entries: Vec<_> =
            fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
        entries.sort();
        for entry in entries.iter().filter(|entry| roots.is_empty() || may_be_within(host, entry, roots)) {
            let path = match host {
                Host::ClaudeCode | Host::Codex | Host::Gemini => entry.clone(),
                Host::Cursor => entry.join("agent-transcripts"),
                Host::Copilot if entry.is_dir() => entry.join("events.jsonl"),
                Host::Copilot => entry.clone(),
                Host::Opencode if entry.extension().is_some_and(|extension| extension == "db") => {
                    entry.clone()
                }
                Host::Opencode => continue,
            };
            match fs::metadata(&path) {
                Ok(found) if found.is_dir() => search(&path, &mut sources),
                Ok(found) => sources.push(Source { path, bytes: found.len(), named: false }),
                Err(_) => {}
            }
        }
    }
    sources.retain(|source| is_transcript(host, &source.path));
    sources
}

fn is_transcript(host: Host, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match host {
        Host::Gemini => path.iter().any(|folder| folder == "chats"),
        Host::Codex | Host::Opencode => true,
        _ => name.contains(".jsonl"),
    }
}

/// Gemini and Cursor name a project's folder after it, and its transcripts need not say more.
fn may_be_within(host: Host, entry: &Path, roots: &[PathBuf]) -> bool {
    let name = entry.file_name().unwrap_or_default().to_string_lossy();
    let mut paths = roots.iter().map(|root| root.to_string_lossy());
    match (host, fs::read_to_string(entry.join(".project_root"))) {
        (Host::Gemini, Ok(own)) => roots.iter().any(|root| Path::new(own.trim()).starts_with(root)),
        (Host::Gemini, Err(_)) => paths.any(|root| Digest::of(root.as_bytes()).hex() == name),
        (Host::Cursor, _) => paths.any(|root| folder_name(&root) == name),
        _ => true,
    }
}
