use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use sprag_engine::{Imported, SourceNote};
use sprag_import::Format;
use sprag_model::text::count;

use crate::Exit;
use crate::context::Context;
use crate::page::{Page, Tone};

/// How many places are named for one cause.
const PLACES_SHOWN: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders, or `-` for standard input
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// The format, where it is not recognised
    #[arg(long)]
    format: Option<Format>,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let engine = context.engine()?;
    let sources = sprag_import::discover(&args.paths)?;
    let imported = engine.import(&sources, args.format)?;
    context.ui.print(&imported, |page| {
        summary(page, &imported);
        Ok(())
    })?;
    // A bad file among those found in a folder is only noted. One that the user named is an error.
    let is_error = |note: &&SourceNote| imported.files == 0 || args.paths.contains(&note.path);
    let errors: Vec<_> = imported.refused.iter().filter(is_error).collect();
    for note in &errors {
        context.ui.complain(&format!("nothing was imported from {}: {}", place(note), note.cause));
    }
    Ok(if errors.is_empty() { Exit::Done } else { Exit::Failed })
}

fn place(note: &SourceNote) -> String {
    format!("{}{}", note.path.display(), note.line.map(|line| format!(", line {line}")).unwrap_or_default())
}

fn summary(page: &mut Page, imported: &Imported) {
    let &Imported { added, grown, known, labelled, forgotten, pass, fail, calls, files, .. } = imported;
    if added + grown == 0 {
        page.put(Tone::Strong, "Imported nothing new").end();
    } else {
        page.put(Tone::Good, format!("Imported {}", count(added + grown, "episode")));
        page.plain(format!(" with {} from {}: ", count(calls, "call"), count(files, "file")));
        page.line(format!("{pass} pass, {fail} fail, {} unlabelled", added + grown - pass - fail));
    }
    let notes = [
        (grown, "had grown since the last import"),
        (known + labelled, "stored already"),
        (labelled, "gained a label"),
        (forgotten, "left out, having been forgotten"),
    ];
    for (number, what) in notes.into_iter().filter(|(number, _)| *number > 0) {
        page.line(format!("  {} {what}", count(number, "episode")));
    }
    notes_by_cause(page, "Skipped", &imported.skipped);
    notes_by_cause(page, "Refused", &imported.refused);
    if added + grown > 0 {
        page.next(&[
            ("sprag episodes".into(), "list them"),
            ("sprag propose PATH".into(), "put a rule or checker to the gate"),
        ]);
    }
}

fn notes_by_cause(page: &mut Page, heading: &str, notes: &[SourceNote]) {
    let mut by_cause = BTreeMap::<&str, Vec<&SourceNote>>::new();
    for note in notes {
        by_cause.entry(&note.cause).or_default().push(note);
    }
    if !notes.is_empty() {
        page.heading(heading);
    }
    for (cause, notes) in by_cause {
        let times: u64 = notes.iter().map(|note| note.count).sum();
        page.plain(format!("  {cause}")).line(if times > 1 {
            format!(" ({times} times)")
        } else {
            String::new()
        });
        for note in notes.iter().take(PLACES_SHOWN) {
            page.put(Tone::Faint, format!("    {}", place(note))).end();
        }
        page.more(4, notes.len().saturating_sub(PLACES_SHOWN), "(--json lists all)");
    }
}
