use anyhow::Result;
use serde_json::json;
use sprag_model::Module;
use sprag_store::{Store, StoredEpisode};

use crate::context::Context;
use crate::page::Tone;
use crate::{Exit, view};

#[derive(clap::Args)]
pub struct Args {
    /// An episode, or a module that is active or was proposed
    #[arg(value_name = "EPISODE|MODULE")]
    name: String,
    /// Do not shorten messages, inputs and outputs
    #[arg(long)]
    full: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let store = context.store()?;
    let history = store.proposals(&args.name)?;
    match (store.episode(&args.name), history.last()) {
        (Ok(episode), _) => show_episode(context, &store, &episode, args)?,
        (Err(_), Some((_, latest))) => show_module(context, &store, latest, &history)?,
        (Err(unknown), None) => return Err(unknown.into()),
    }
    Ok(Exit::Done)
}

fn show_episode(context: &Context, store: &Store, stored: &StoredEpisode, args: &Args) -> Result<()> {
    let episode = store.unpack(stored)?;
    context.ui.print(&episode, |page| {
        view::episode::transcript(page, stored, &episode, args.full);
        Ok(())
    })
}

/// Shows the active version if there is one, and otherwise the latest.
fn show_module(context: &Context, store: &Store, latest: &Module, history: &[(u64, Module)]) -> Result<()> {
    let active = store.active()?.set;
    let (module, is_active) = active.get(&latest.name).map_or((latest, false), |module| (module, true));
    let artifact = store.artifact(module.digest)?;
    let package = artifact.package();
    let source = String::from_utf8_lossy(package.entry_source());
    let entries = history.iter().map(|(seq, _)| store.entry(*seq)).collect::<Result<Vec<_>, _>>()?;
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
