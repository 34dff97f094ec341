use std::fs;
use std::ops::ControlFlow;
use std::path::Path;

use serde_json::Value;
use sprag_import::{ImportError, Source, Summary, discover};
use sprag_model::{Episode, Event, Hint, Packed};
use tempfile::TempDir;

pub type Imported = (Vec<Episode>, Summary);

pub fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

pub fn read(source: &Source) -> Result<Imported, ImportError> {
    let mut episodes = Vec::new();
    let summary = source.read(None, &mut |episode| {
        assert!(!episode.name.is_empty());
        Packed::of(&episode).unwrap();
        episodes.push(episode);
        ControlFlow::Continue(())
    })?;
    Ok((episodes, summary))
}

pub fn read_path(path: &Path) -> Result<Imported, ImportError> {
    let sources = discover(&[path.into()]).unwrap();
    assert_eq!(sources.len(), 1);
    read(&sources[0])
}

/// Imports `content` as the file `runs.jsonl`.
pub fn import(content: impl AsRef<[u8]>) -> Result<Imported, ImportError> {
    read_path(&folder(&[("runs.jsonl", content.as_ref())]).path().join("runs.jsonl"))
}

pub fn refusal(content: impl AsRef<[u8]>) -> String {
    import(content).unwrap_err().to_string()
}

pub fn notes(summary: &Summary) -> Vec<String> {
    summary.skipped.iter().map(ToString::to_string).collect()
}

pub fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// One short line for each event.
pub fn outline(episode: &Episode) -> Vec<String> {
    let hinted = |hint: Option<Hint>| hint.map(|hint| format!(" ({hint})")).unwrap_or_default();
    let line = |event: &Event| match event {
        Event::System(message) => format!("system: {}{}", message.text, hinted(message.hint)),
        Event::User(message) => format!("user: {}{}", message.text, hinted(message.hint)),
        Event::Assistant(message) => format!("assistant: {}", message.text),
        Event::Call(call) => {
            let folder = call.context.cwd.as_ref().map(|cwd| format!(" in {cwd}")).unwrap_or_default();
            format!("{} {} {}{folder}", call.id, call.tool, call.input)
        }
        Event::Result(result) => {
            format!("{} {}{}", result.id, if result.failed { "failed" } else { "ok" }, hinted(result.hint))
        }
    };
    episode.events.iter().map(line).collect()
}

/// Imports a log, having checked that each shorter copy of it gives an earlier state of the same episode.
pub fn import_growing(records: &[Value]) -> (Episode, Summary) {
    let text = lines(records);
    let (mut whole, summary) = import(&text).unwrap();
    assert_eq!(whole.len(), 1);
    let first = text.find('\n').unwrap();
    for cut in (first..text.len()).step_by(23) {
        for early in import(&text[..cut]).unwrap().0 {
            assert_eq!(early.name, whole[0].name);
            assert!(Packed::of(&early).unwrap().is_prefix_of(&Packed::of(&whole[0]).unwrap()), "{cut}");
        }
    }
    (whole.remove(0), summary)
}
