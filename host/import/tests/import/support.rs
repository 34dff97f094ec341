use std::fs;
use std::ops::ControlFlow;
use std::path::Path;

use sprag_import::{ImportError, Source, Summary, discover};
use sprag_model::{Episode, Packed};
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
