//! The files that an episode left.

use std::path::Path;

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde_json::json;
use sprag_api::output::extract;
use sprag_api::refusal;
use sprag_engine::Corpus;
use sprag_files::Entry;
use sprag_model::Digest;
use sprag_model::text::count;
use sprag_store::StoredEpisode;

use crate::page::Tone;
use crate::ui::Ui;

#[derive(Serialize)]
struct Listing<'a> {
    workspace: Digest,
    files: &'a [File],
}

#[derive(Serialize)]
struct File {
    path: String,
    #[serde(flatten)]
    content: Content,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content {
    Stored { bytes: u64, digest: Digest },
    Link { link: String },
    Unknown { uncaptured: bool },
}

/// Lists the files, unless there is a folder to extract them `into`.
pub fn show(ui: &Ui, corpus: &Corpus, episode: &StoredEpisode, into: Option<&Path>) -> Result<()> {
    let (tree, snapshot) = episode.workspace.zip(corpus.workspace(episode)).with_context(
        || refusal!("`{}` has no workspace", episode.name; "an episode names one with `workspace`"),
    )?;
    if let Some(folder) = into {
        let left_out: Vec<_> = ui
            .timed("seconds spent extracting", || extract(&snapshot, folder))?
            .into_iter()
            .map(|left| (left.path, left.why.to_string()))
            .collect();
        return ui.print(&json!({ "folder": folder, "left_out": left_out }), |page| {
            page.put(Tone::Good, "Extracted").line(format!(
                " the workspace of {} into {}",
                episode.name,
                folder.display()
            ));
            left_out.iter().for_each(|(path, why)| _ = page.line(format!("  but not {path}: {why}")));
            Ok(())
        });
    }
    let file = |(path, entry)| {
        let content = match entry {
            Entry::File { size, content: Some(digest), .. } => Content::Stored { bytes: size, digest },
            Entry::Link(link) => Content::Link { link },
            Entry::File { .. } | Entry::Uncaptured(_) => Content::Unknown { uncaptured: true },
            Entry::Dir(_) | Entry::Absent => return None,
        };
        Some(File { path, content })
    };
    let files: Vec<_> = snapshot.entries()?.into_iter().filter_map(file).collect();
    ui.print(&Listing { workspace: tree, files: &files }, |page| {
        let row = |file: &File| {
            let detail = match &file.content {
                Content::Stored { bytes, .. } => (Tone::Faint, count(*bytes, "byte")),
                Content::Link { link } => (Tone::Faint, format!("→ {link}")),
                Content::Unknown { .. } => (Tone::Doubtful, "not captured".to_owned()),
            };
            vec![(Tone::Plain, file.path.clone()), detail]
        };
        page.put(Tone::Strong, format!("The workspace of {}", episode.name))
            .end()
            .table(&files.iter().map(row).collect::<Vec<_>>());
        Ok(())
    })
}
