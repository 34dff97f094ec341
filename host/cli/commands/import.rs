use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use sprag_engine::{Engine, Imported, Operator, Relabel, SourceNote};
use sprag_import::{Format, Host, LabelRow, read_labels};
use sprag_model::text::count;

use crate::context::Context;
use crate::page::{Page, Tone};
use crate::ui::Exit;

/// How many places are named for one cause.
const PLACES_SHOWN: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders, or `-` for standard input
    #[arg(required_unless_present_any = ["from", "labels"])]
    paths: Vec<PathBuf>,
    /// The format, where it is not recognised
    #[arg(long)]
    format: Option<Format>,
    /// Take the transcripts from the usual folder of `claude-code`, `codex` or `gemini`
    #[arg(long, value_name = "HOST")]
    from: Option<Host>,
    /// A CSV file of episode names and labels to join
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let engine = context.engine()?;
    let labels = args
        .labels
        .as_deref()
        .map(|path| Ok::<_, anyhow::Error>((path, read_label_file(path)?)))
        .transpose()?;
    let paths = [args.paths.clone(), args.from.map(usual_folders).transpose()?.unwrap_or_default()].concat();
    let mut imported = engine.import(context.operator()?, &sprag_import::discover(&paths)?, args.format)?;
    if let Some((path, rows)) = labels {
        join_labels(&engine, context.operator()?, path, rows, &mut imported)?;
    }
    context.ui.print(&imported, |page| {
        summary(page, &imported);
        Ok(())
    })?;
    // A bad file among those found in a folder is only noted. One that the user named is an error.
    let is_error = |note: &&SourceNote| {
        imported.files == 0 || args.paths.iter().chain(&args.labels).any(|path| *path == note.path)
    };
    let errors: Vec<_> = imported.refused.iter().filter(is_error).collect();
    for note in &errors {
        context.ui.complain(&format!("nothing was imported from {}: {}", place(note), note.cause));
    }
    Ok(if errors.is_empty() { Exit::Done } else { Exit::Failed })
}

fn usual_folders(host: Host) -> Result<Vec<PathBuf>> {
    let (home, moved) =
        (dirs::home_dir().unwrap_or_default(), std::env::var_os(host.variable()).map(PathBuf::from));
    let (found, missing): (Vec<_>, Vec<_>) =
        host.folders(&home, moved.as_deref()).into_iter().partition(|folder| folder.is_dir());
    ensure!(
        !found.is_empty(),
        "there is no `{}`; give the folder of the transcripts as a path",
        missing[0].display()
    );
    Ok(found)
}

fn read_label_file(path: &Path) -> Result<Vec<LabelRow>> {
    let read = || Ok::<_, anyhow::Error>(read_labels(File::open(path)?)?);
    read().with_context(|| format!("cannot read the labels in `{}`", path.display()))
}

/// A row that names no episode is noted as skipped, and the others are joined.
fn join_labels(
    engine: &Engine,
    operator: Operator,
    path: &Path,
    rows: Vec<LabelRow>,
    imported: &mut Imported,
) -> Result<()> {
    let mut changes = Vec::new();
    for (at, LabelRow { line, episode, label }) in rows.into_iter().enumerate() {
        if engine.store(operator).find_episode(&episode)?.is_some() {
            changes.push(Relabel { episode, label: Some(label), ..Relabel::default() });
            continue;
        }
        // Finding the nearest name reads all names, so it is done for the first few only.
        let explained = (at - changes.len() < PLACES_SHOWN)
            .then(|| engine.store(operator).episode(&episode).err())
            .flatten();
        let cause = explained.map_or_else(
            || "a label for an episode that is not stored".to_owned(),
            |error| sprag_model::Hinted::with_next_step(&error),
        );
        imported.skipped.push(SourceNote::new(path, Some(line), cause));
    }
    imported.labelled += engine.label(operator, &changes)?.len() as u64;
    if changes.is_empty() {
        imported.refused.push(SourceNote::new(path, None, "no row names a stored episode"));
    }
    Ok(())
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
        (known, "stored already"),
        (labelled, "gained a label"),
        (forgotten, "left out, having been forgotten"),
    ];
    for (number, what) in notes.into_iter().filter(|(number, _)| *number > 0) {
        page.line(format!("  {} {what}", count(number, "episode")));
    }
    if imported.redacted > 0 && added + grown > 0 {
        page.line(format!("  {} replaced by placeholders", count(imported.redacted, "secret")));
    }
    notes_by_cause(page, "Left out of workspaces", &imported.left_out);
    notes_by_cause(page, "Skipped", &imported.skipped);
    notes_by_cause(page, "Refused", &imported.refused);
    if added + grown > 0 {
        page.next(&[
            ("sprag episodes".into(), "list them"),
            ("sprag replay --starter".into(), "see what the starter rules would have stopped"),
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
