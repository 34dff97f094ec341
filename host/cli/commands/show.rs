use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::json;
use sprag_api::refusal;
use sprag_engine::Engine;
use sprag_model::{Block, Episode, Module};
use sprag_store::{Error::UnknownEpisode, StoredEpisode};

use crate::context::Context;
use crate::page::{Tone, quoted};
use crate::ui::Exit;
use crate::view;

#[derive(clap::Args)]
pub struct Args {
    /// An episode, or a module that is active or was proposed. `NAME@VERSION` picks one by the start of its digest
    #[arg(value_name = "EPISODE|MODULE")]
    name: String,
    /// Do not shorten messages, inputs and outputs. Of a module, show every file
    #[arg(long)]
    full: bool,
    /// List the files of the episode's workspace
    #[arg(long, conflicts_with = "extract")]
    files: bool,
    /// Write the episode's workspace into this new folder
    #[arg(long, value_name = "DIR")]
    extract: Option<PathBuf>,
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    episode: Episode,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    shadowed: Vec<Shadowed>,
    #[serde(skip)]
    stored: StoredEpisode,
}

/// What would have blocked a call, but for shadow mode.
#[derive(Serialize)]
struct Shadowed {
    call: u32,
    #[serde(flatten)]
    block: Block,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let app = context.app()?;
    let (episode, engine) = (app.episode_named(&args.name)?, app.engine);
    let corpus = engine.corpus()?;
    if args.files || args.extract.is_some() {
        view::workspace::show(&context.ui, &corpus, &corpus.episode(&episode)?, args.extract.as_deref())?;
        return Ok(Exit::Done);
    }
    // A live run may grow at any moment.
    let found = corpus.at_one_moment(|| {
        let stored = corpus.episode(&episode)?;
        let shadowed = corpus.shadowed(&stored)?.into_iter();
        let shadowed = shadowed.map(|(index, block)| Shadowed { call: index + 1, block }).collect();
        Ok(Shown { episode: corpus.unpack(&stored)?, shadowed, stored })
    });
    let (name, version) = args.name.split_once('@').unwrap_or((&args.name, ""));
    let (history, version) = (engine.versions(name)?, version.trim_start_matches("sha256:"));
    let active = engine.active()?.set;
    // The active version if it fits, and otherwise the latest that does.
    let mut versions = active.get(name).into_iter().chain(history.iter().rev().map(|(_, module)| module));
    match (found, versions.find(|module| module.digest.hex().starts_with(version))) {
        (Err(sprag_engine::Error::Store(UnknownEpisode { .. })), Some(module)) => {
            show_module(context, &engine, module, active.get(name) == Some(module), args.full, &history)?
        }
        (Err(sprag_engine::Error::Store(UnknownEpisode { .. })), None) if !history.is_empty() => {
            bail!(refusal!("`{name}` has no version `{version}`"; "`sprag show {name}` lists its history"))
        }
        (found, _) => show_episode(context, &found?, args.full)?,
    }
    Ok(Exit::Done)
}

fn show_episode(context: &Context, shown: &Shown, full: bool) -> Result<()> {
    let Shown { episode, shadowed, stored } = shown;
    context.ui.print(shown, |page| {
        view::episode::transcript(page, stored, episode, full);
        if !shadowed.is_empty() {
            let row = |Shadowed { call, block }: &Shadowed| {
                let verdict = (Tone::Doubtful, block.verdict.to_string());
                vec![(Tone::Strong, format!("call {call}")), verdict, (Tone::Plain, block.message())]
            };
            page.heading("Would have been blocked, but for shadow mode");
            page.table(&shadowed.iter().map(row).collect::<Vec<_>>());
        }
        if stored.workspace.is_some() {
            page.next(&[(
                format!("sprag show {} --files", quoted(&stored.name)),
                "list the files that it left",
            )]);
        }
        Ok(())
    })
}

fn show_module(
    context: &Context,
    engine: &Engine,
    module: &Module,
    is_active: bool,
    in_full: bool,
    history: &[(u64, Module)],
) -> Result<()> {
    let artifact = engine.artifact(module.digest)?;
    let package = engine.without_secrets(artifact.package())?;
    let source = String::from_utf8_lossy(package.entry_source());
    let corpus = engine.corpus()?;
    let entries = history.iter().map(|(seq, _)| corpus.entry(*seq)).collect::<Result<Vec<_>, _>>()?;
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
        if in_full {
            for file in &others {
                let text = str::from_utf8(&package.files[*file]).unwrap_or("(not text)");
                page.heading(file).block(2, Tone::Plain, text, usize::MAX);
            }
        } else if !others.is_empty() {
            page.heading("Other files (--full shows them)").block(2, Tone::Plain, &others.join("\n"), 20);
        }
        Ok(())
    })
}
