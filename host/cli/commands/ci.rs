use std::num::NonZero;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context as _, Result};
use sprag_api::ci::{self, Branch, Finding, Gated, Head};
use sprag_gate::Decision;
use sprag_model::text::count;

use super::key::Signers;
use crate::context::Context;
use crate::page::{Page, Tone};
use crate::ui::Exit;
use crate::view;

#[derive(clap::Args)]
pub struct Args {
    /// What the branch is to be merged into. The corpus, labels, settings and envelope come from there
    #[arg(long, value_name = "REF")]
    base: String,
    /// The branch. It need not be checked out [default: HEAD]
    #[arg(long, value_name = "REF")]
    head: Option<String>,
    /// Gate what is staged for the next commit
    #[arg(long, conflicts_with_all = ["head", "output"])]
    staged: bool,
    /// The gate's folder, from the top of the repository
    #[arg(long, value_name = "PATH", default_value = "gate", value_parser = folder)]
    dir: String,
    /// More transcripts, from a place that the branch cannot change
    #[arg(long, value_name = "PATH")]
    corpus: Vec<PathBuf>,
    /// The command that runs the agent, to settle what recordings cannot. The branch must not be able to edit it
    #[arg(long, value_name = "COMMAND")]
    runner: Option<String>,
    /// Write a Markdown summary
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// If all is admitted, sign the branch's modules into this bundle
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    signers: Signers,
    /// List every case, not only the first few of each kind
    #[arg(long)]
    all: bool,
    /// How many threads to use [default: all cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
}

fn folder(text: &str) -> Result<String, &'static str> {
    let parts = Path::new(text).components().filter(|part| *part != Component::CurDir);
    let path: PathBuf = parts.collect();
    let is_plain =
        path.file_name().is_some() && path.components().all(|part| matches!(part, Component::Normal(_)));
    if is_plain {
        Ok(path.to_string_lossy().into())
    } else {
        Err("name a folder below the top of the repository")
    }
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    args.signers.need("-o FILE", args.output.is_some())?;
    let branch = Branch {
        base: &args.base,
        head: args
            .head
            .as_deref()
            .map_or(if args.staged { Head::Staged } else { Head::CheckedOut }, Head::Named),
        folder: &args.dir,
        corpus: &args.corpus,
        runner: args.runner.as_deref(),
        signing: args
            .output
            .as_deref()
            .map(|file| args.signers.read(context).map(|keys| (file, keys)))
            .transpose()?,
    };
    let gated =
        ci::gate(context.operator()?, &branch, sprag_api::Options { jobs: args.jobs, ..context.options()? })?;
    let compared =
        format!("Against {} ({}), on {}.", args.base, &gated.base[..12], count(gated.episodes, "episode"));
    write(args.summary.as_deref(), &ci::markdown(&gated.changes, &compared))?;
    write(args.junit.as_deref(), &ci::junit(&gated.changes))?;
    context.ui.print(&gated, |page| {
        describe(page, &gated, &compared, args.all)?;
        gated.bundle.iter().for_each(|bundle| view::module::exported(page.end(), bundle));
        Ok(())
    })?;
    Ok(gated.decision.into())
}

fn write(file: Option<&Path>, text: &str) -> Result<()> {
    file.map_or(Ok(()), |file| {
        std::fs::write(file, text).with_context(|| format!("cannot write `{}`", file.display()))
    })
}

fn describe(page: &mut Page, gated: &Gated, compared: &str, all: bool) -> Result<()> {
    let verdict = |page: &mut Page, decision: Decision| {
        page.put(view::decision::tone(decision), decision.as_str().to_uppercase()).plain("  ");
    };
    for Finding { name, change, decision, reasons, report } in &gated.changes {
        verdict(page, *decision);
        page.put(Tone::Strong, name).put(Tone::Faint, format!("  {change}")).end();
        page.block(2, Tone::Plain, &reasons.join("\n"), 40);
        if let Some(report) =
            report.as_ref().filter(|report| report.decision != Decision::Admitted && report.fault.is_none())
        {
            view::decision::details(page, &gated.app.engine, report, all)?;
        }
        page.end();
    }
    match gated.changes.len() {
        0 => page.put(Tone::Good, "The branch changes nothing that the gate covers."),
        changes => {
            verdict(page, gated.decision);
            page.plain(format!("the branch, with {}.", count(changes as u64, "change")))
        }
    };
    page.plain(" ").put(Tone::Faint, compared).end();
    Ok(())
}
