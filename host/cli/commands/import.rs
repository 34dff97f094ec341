use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use sprag_api::import::{Request, import};
use sprag_engine::{Imported, SourceNote};
use sprag_import::{Format, Host, Scoring};
use sprag_model::text::count;

use crate::context::Context;
use crate::page::{Page, Tone};
use crate::ui::Exit;

/// How many places are named for one cause.
const PLACES_SHOWN: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders, or `-` for standard input
    #[arg(required_unless_present_any = ["from", "here", "labels"])]
    paths: Vec<PathBuf>,
    /// The format, where it is not recognised
    #[arg(long)]
    format: Option<Format>,
    /// Take the transcripts from the usual folder of `claude-code`, `codex`, `copilot`, `cursor`, `gemini` or `opencode`
    #[arg(long, value_name = "HOST")]
    from: Option<Host>,
    /// Take only this project's sessions, from every host unless `--from` names one
    #[arg(long, conflicts_with = "paths")]
    here: bool,
    /// A CSV file of episode names with labels, scores or marks to join
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// The score that gives the label: a column of `--labels`, or else a score in the transcripts
    #[arg(long, value_name = "NAME")]
    score: Option<String>,
    /// The worst score that passes
    #[arg(long, value_name = "NUMBER", allow_negative_numbers = true, value_parser = finite)]
    threshold: Option<f64>,
    /// A low score is a good one
    #[arg(long)]
    lower_is_better: bool,
    /// Replace episodes that an earlier release read differently, and keep their labels and marks
    #[arg(long)]
    reread: bool,
}

fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("write a number, such as 0.5")
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let engine = context.engine()?;
    let request = Request {
        paths: args.paths.clone(),
        hosts: if args.here && args.from.is_none() {
            Host::ALL.into()
        } else {
            args.from.into_iter().collect()
        },
        home: std::env::home_dir().unwrap_or_default(),
        project: args.here.then(sprag_api::project::workspace_here).transpose()?,
        format: args.format,
        scoring: Scoring {
            name: args.score.clone(),
            threshold: args.threshold,
            lower_is_better: args.lower_is_better,
        },
        labels: args.labels.clone(),
        reread: args.reread,
    };
    let imported = import(&engine, context.operator()?, &request)?;
    context.ui.print(&imported, |page| {
        summary(page, &imported, args);
        Ok(())
    })?;
    let errors = request.errors(&imported);
    for note in &errors {
        context.ui.complain(&format!("nothing was imported from {}: {}", place(note), note.cause));
    }
    Ok(if errors.is_empty() { Exit::Done } else { Exit::Failed })
}

fn place(note: &SourceNote) -> String {
    format!("{}{}", note.path.display(), note.line.map(|line| format!(", line {line}")).unwrap_or_default())
}

fn summary(page: &mut Page, imported: &Imported, args: &Args) {
    let &Imported { added, grown, known, labelled, forgotten, pass, fail, calls, files, .. } = imported;
    if added + grown == 0 {
        page.put(Tone::Strong, "Imported nothing new").end();
        if args.here && files == 0 {
            page.line("  No session that began in this project was found");
        }
    } else {
        page.put(Tone::Good, format!("Imported {}", count(added + grown, "episode")));
        page.plain(format!(" with {} from {}: ", count(calls, "call"), count(files, "file")));
        page.line(format!("{pass} pass, {fail} fail, {} unlabelled", added + grown - pass - fail));
    }
    let notes = [
        (grown, if args.reread { "read anew" } else { "had grown since the last import" }),
        (known, "stored already"),
        (
            imported.outdated,
            match args.reread {
                true => "left as before, since a mark has no place among the new calls",
                false => "stored with other calls than Sprag reads now; `--reread` replaces them",
            },
        ),
        (labelled, "gained a label"),
        (forgotten, "left out, having been forgotten"),
    ];
    for (number, what) in notes.into_iter().filter(|(number, _)| *number > 0) {
        page.line(format!("  {} {what}", count(number, "episode")));
    }
    if imported.copied > 0 {
        page.line(format!(
            "  {} counted once, which a forked or resumed session repeats",
            count(imported.copied, "call")
        ));
    }
    for (number, noun) in [(imported.lost_calls, "call"), (imported.lost_labels, "label")] {
        if number > 0 {
            page.put(Tone::Strong, format!("  {} lost, for the reasons below", count(number, noun))).end();
        }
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
