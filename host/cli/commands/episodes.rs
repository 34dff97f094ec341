use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use sprag_engine::Corpus;
use sprag_files::unextracted;
use sprag_model::text::{count, wildcard};
use sprag_model::{Label, Mark};
use sprag_store::StoredEpisode;

use crate::context::Context;
use crate::page::{Page, Tone};
use crate::ui::Exit;
use crate::view;

/// Names are padded to a fixed width, so that one long name does not widen every line.
const NAME_WIDTH: usize = 36;

#[derive(clap::Args)]
pub struct Args {
    /// Only names that match, with `*` for any text
    pattern: Option<String>,
    /// Only those labelled `pass` or `fail`
    #[arg(long, conflicts_with = "unlabelled")]
    label: Option<Label>,
    /// Only those with no label
    #[arg(long)]
    unlabelled: bool,
    /// Write them whole, in Sprag's own format
    #[arg(long)]
    jsonl: bool,
    /// Also write their workspaces into this folder. Save the output beside it
    #[arg(long, value_name = "DIR", requires = "jsonl")]
    workspaces: Option<PathBuf>,
}

impl Args {
    fn takes(&self, episode: &StoredEpisode) -> bool {
        let by_label = (self.label.is_none() && !self.unlabelled) || episode.annotations.label == self.label;
        by_label && self.pattern.as_ref().is_none_or(|pattern| wildcard(pattern, &episode.name))
    }
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let engine = context.engine()?;
    let corpus = engine.corpus()?;
    let each = |visit: &mut dyn FnMut(StoredEpisode) -> Result<()>| {
        corpus.each_episode(|episode| if args.takes(&episode) { visit(episode) } else { Ok(()) })
    };
    if args.jsonl {
        context
            .ui
            .stream(|out| each(&mut |episode| export(&corpus, &episode, args.workspaces.as_deref(), out)))?;
        return Ok(Exit::Done);
    }
    // The list is whole before it is printed. Its reader may be slow, or be feeding `sprag forget`, which
    // waits until no command reads the store.
    let mut listed = Vec::new();
    each(&mut |episode| {
        listed.push(episode);
        Ok(())
    })?;
    context.ui.print(&listed, |page| {
        listed.iter().for_each(|episode| describe(page, episode));
        if listed.is_empty() {
            page.line("No episodes to list. `sprag import PATH` adds some.");
        }
        Ok(())
    })?;
    Ok(Exit::Done)
}

fn export(
    corpus: &Corpus,
    episode: &StoredEpisode,
    workspaces: Option<&Path>,
    out: &mut dyn Write,
) -> Result<()> {
    let mut whole = corpus.unpack(episode)?;
    if let Some(((folder, tree), files)) = workspaces.zip(episode.workspace).zip(corpus.workspace(episode)) {
        let folder = folder.join(tree.short());
        if !folder.exists() {
            sprag_api::output::extract(&files, &folder)?;
        }
        whole.uncaptured = unextracted(&files)?;
        whole.workspace = Some(folder.to_string_lossy().into_owned());
    }
    serde_json::to_writer(&mut *out, &whole).map_err(io::Error::from)?;
    Ok(writeln!(out)?)
}

fn describe(page: &mut Page, episode: &StoredEpisode) {
    let (tone, label) = view::episode::label(episode.annotations.label);
    page.plain(format!("{:NAME_WIDTH$}  ", episode.name)).put(tone, format!("{label:10}"));
    page.plain(format!("  {:>9}", count(episode.calls.into(), "call")));
    let marked = |wanted| episode.annotations.marks.values().filter(|&&mark| mark == wanted).count();
    for &mark in Mark::ALL.iter().filter(|&&mark| marked(mark) > 0) {
        page.plain(format!(", {} {mark}", marked(mark)));
    }
    if episode.hints > 0 {
        page.put(Tone::Faint, format!(", {}", count(episode.hints.into(), "hint")));
    }
    page.end();
}
