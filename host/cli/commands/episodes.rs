use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use sprag_engine::Sight;
use sprag_model::text::{count, wildcard};
use sprag_model::{Label, Mark};
use sprag_store::StoredEpisode;

use crate::context::{Context, actor};
use crate::page::{Page, Tone};
use crate::{Exit, view};

/// Names are padded to a fixed width, so that the list can be printed as it is read.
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
    let store = context.store()?;
    let sight = Sight::of(&store, actor()?)?;
    let as_array = context.ui.json && !args.jsonl;
    context.ui.stream(|out| {
        let mut listed = 0;
        sight.each_episode(&store, |episode| -> Result<()> {
            if !args.takes(&episode) {
                return Ok(());
            }
            if args.jsonl {
                let mut whole = store.unpack(&episode)?;
                if let Some((folder, tree)) = args.workspaces.as_ref().zip(episode.workspace) {
                    let folder = folder.join(tree.short());
                    if !folder.exists() {
                        super::show::extract(&store, tree, &folder)?;
                    }
                    whole.workspace = Some(folder.to_string_lossy().into_owned());
                }
                serde_json::to_writer(&mut *out, &whole).map_err(io::Error::from)?;
                writeln!(out)?;
            } else if as_array {
                write!(out, "{}{}", if listed == 0 { '[' } else { ',' }, json!(episode))?;
            } else {
                out.write_all(as_line(&episode).as_bytes())?;
            }
            listed += 1;
            Ok(())
        })?;
        match listed {
            0 if as_array => writeln!(out, "[]")?,
            _ if as_array => writeln!(out, "]")?,
            0 if !args.jsonl => {
                writeln!(out, "No episodes. `sprag status` counts them, and `sprag import PATH` adds some.")?
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok(Exit::Done)
}

fn as_line(episode: &StoredEpisode) -> String {
    let mut page = Page::default();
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
    page.into_text()
}
