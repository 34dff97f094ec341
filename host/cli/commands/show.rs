use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use serde_json::{Value, json};
use sprag_engine::Sight;
use sprag_files::{Entry, Folder, LeftOut, Snapshot};
use sprag_model::text::count;
use sprag_model::{Digest, Module};
use sprag_store::{Store, StoredEpisode};

use crate::context::{Context, actor};
use crate::page::{Tone, quoted};
use crate::{Exit, view};

#[derive(clap::Args)]
pub struct Args {
    /// An episode, or a module that is active or was proposed
    #[arg(value_name = "EPISODE|MODULE")]
    name: String,
    /// Do not shorten messages, inputs and outputs
    #[arg(long)]
    full: bool,
    /// List the files of the episode's workspace
    #[arg(long, conflicts_with = "extract")]
    files: bool,
    /// Write the episode's workspace into this new folder
    #[arg(long, value_name = "DIR")]
    extract: Option<PathBuf>,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let store = context.store()?;
    let sight = Sight::of(&store, actor()?)?;
    let history = store.proposals(&args.name)?;
    match (sight.episode(&store, &args.name), history.last()) {
        (episode, _) if args.files || args.extract.is_some() => {
            show_workspace(context, &store, &episode?, args)?
        }
        (Ok(episode), _) => show_episode(context, &store, &episode, args)?,
        (Err(_), Some((_, latest))) => show_module(context, &store, &sight, latest, &history)?,
        (Err(unknown), None) => return Err(unknown.into()),
    }
    Ok(Exit::Done)
}

fn show_episode(context: &Context, store: &Store, stored: &StoredEpisode, args: &Args) -> Result<()> {
    let episode = store.unpack(stored)?;
    context.ui.print(&episode, |page| {
        view::episode::transcript(page, stored, &episode, args.full);
        if stored.workspace.is_some() {
            page.next(&[(
                format!("sprag show {} --files", quoted(&stored.name)),
                "list the files that it left",
            )]);
        }
        Ok(())
    })
}

fn show_workspace(context: &Context, store: &Store, episode: &StoredEpisode, args: &Args) -> Result<()> {
    let tree = episode.workspace.with_context(|| {
        format!("`{}` has no workspace; an episode names one with `workspace`", episode.name)
    })?;
    if let Some(folder) = &args.extract {
        let left_out: Vec<_> =
            extract(store, tree, folder)?.into_iter().map(|left| (left.path, left.why.to_string())).collect();
        return context.ui.print(&json!({ "folder": folder, "left_out": left_out }), |page| {
            page.put(Tone::Good, "Extracted").line(format!(
                " the workspace of {} into {}",
                episode.name,
                folder.display()
            ));
            left_out.iter().for_each(|(path, why)| _ = page.line(format!("  but not {path}: {why}")));
            Ok(())
        });
    }
    let entries = Snapshot::new(tree, store.blobs()).entries()?;
    let files: Vec<_> = entries
        .into_iter()
        .filter_map(|(path, entry)| match entry {
            Entry::File { size, content: Some(digest), .. } => {
                Some(json!({ "path": path, "bytes": size, "digest": digest }))
            }
            Entry::Link(target) => Some(json!({ "path": path, "link": target })),
            Entry::File { .. } | Entry::Uncaptured(_) => Some(json!({ "path": path, "uncaptured": true })),
            Entry::Dir(_) | Entry::Absent => None,
        })
        .collect();
    context.ui.print(&json!({ "workspace": tree, "files": files }), |page| {
        let row = |file: &Value| {
            let detail = match (file["bytes"].as_u64(), file["link"].as_str()) {
                (Some(bytes), _) => (Tone::Faint, count(bytes, "byte")),
                (_, Some(target)) => (Tone::Faint, format!("→ {target}")),
                _ => (Tone::Doubtful, "not captured".to_owned()),
            };
            vec![(Tone::Plain, file["path"].as_str().unwrap_or_default().to_owned()), detail]
        };
        page.put(Tone::Strong, format!("The workspace of {}", episode.name))
            .end()
            .table(&files.iter().map(row).collect::<Vec<_>>());
        Ok(())
    })
}

pub fn extract(store: &Store, tree: Digest, folder: &Path) -> Result<Vec<LeftOut>> {
    let write = || {
        std::fs::create_dir_all(folder)?;
        Ok::<_, anyhow::Error>(sprag_files::extract(
            &Snapshot::new(tree, store.blobs()),
            &Folder::open_ambient(folder)?,
        )?)
    };
    write().with_context(|| format!("cannot extract into `{}`", folder.display()))
}

/// Shows the active version if there is one, and otherwise the latest.
fn show_module(
    context: &Context,
    store: &Store,
    sight: &Sight,
    latest: &Module,
    history: &[(u64, Module)],
) -> Result<()> {
    let active = store.active()?.set;
    let (module, is_active) = active.get(&latest.name).map_or((latest, false), |module| (module, true));
    let artifact = store.artifact(module.digest)?;
    let package = artifact.package();
    let source = String::from_utf8_lossy(package.entry_source());
    let entries = history
        .iter()
        .map(|(seq, _)| sight.entry(store, store.entry(*seq)?))
        .collect::<Result<Vec<_>, _>>()?;
    let built_here = entries
        .iter()
        .filter_map(|logged| logged.entry.weighed())
        .any(|weighed| weighed.module.digest == module.digest && weighed.built_here);
    let mut shown = json!(module);
    for (key, value) in [
        ("active", json!(is_active)),
        ("built_here", json!(built_here)),
        ("files", json!(package.files.keys().collect::<Vec<_>>())),
        ("source", json!(source)),
        ("history", json!(entries)),
    ] {
        shown[key] = value;
    }
    context.ui.print(&shown, |page| {
        page.put(Tone::Strong, &module.name).line(format!(
            "  {}, {}",
            module.kind(),
            if is_active { "active" } else { "not active" }
        ));
        page.put(Tone::Faint, module.digest).end().line(view::module::scope(module));
        page.heading("History");
        view::log::entries(page, &entries);
        if !built_here {
            page.end().line(
                "It was built elsewhere, so nothing shows that its code matches any source that it carries.",
            );
        }
        if !source.is_empty() {
            page.heading(&package.entry).block(2, Tone::Plain, &source, usize::MAX);
        }
        let others: Vec<_> =
            package.files.keys().filter(|file| **file != package.entry).map(String::as_str).collect();
        if !others.is_empty() {
            page.heading("Other files").block(2, Tone::Plain, &others.join("\n"), 20);
        }
        Ok(())
    })
}
