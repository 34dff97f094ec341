//! Recognition and every reader. What they give can be stored, exported and read again.
#![no_main]

#[path = "shared/json.rs"]
mod json;

use std::ops::ControlFlow;
use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use sprag_import::{Format, Source, read_episodes, read_labels};
use sprag_model::{Episode, Packed};
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

fn import(bytes: &[u8], format: Option<Format>) -> Option<Vec<Episode>> {
    let source = Source { path: FOLDER.path().join("runs.jsonl"), bytes: 0, named: true };
    std::fs::write(&source.path, bytes).unwrap();
    let mut episodes = Vec::new();
    let read = source.read(format, &mut |episode| {
        episodes.push(episode);
        ControlFlow::Continue(())
    });
    let summary = read.inspect_err(|error| assert!(!error.cause.contains(['\n', '\x1b']))).ok()?;
    assert_eq!(summary.episodes, episodes.len() as u64);
    for episode in &episodes {
        assert!(!episode.name.trim().is_empty());
        let again = read_episodes(&serde_json::to_vec(episode).unwrap(), "again").unwrap();
        assert_eq!(Packed::of(&again[0]).unwrap(), Packed::of(episode).unwrap());
    }
    Some(episodes)
}

fuzz_target!(|bytes: &[u8]| {
    let episodes = import(bytes, None);
    if bytes.starts_with(b"{") {
        assert_eq!(import(&[b"\xef\xbb\xbf\r\n", bytes].concat(), None), episodes);
    } else {
        assert!(read_labels(bytes).into_iter().flatten().all(|row| !row.episode.is_empty()));
    }
    import(bytes, Some(Format::ALL[bytes.len() % Format::ALL.len()]));
});
