//! `track`: the operator's side of tracked files.

mod suite;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;
use sprag_api::refusal;
use sprag_api::track::{Action, Recovered};
use sprag_gate::Reason;

use crate::context::Context;
use crate::page::{Tone, quoted};
use crate::ui::Exit;
use crate::view;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("action").conflicts_with("name"))]
pub struct Args {
    /// Files or folders to put in force as they are, and to watch. With none, lists those that are watched
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The module's name [default: the file's stem, or a skill's folder]
    #[arg(long)]
    name: Option<String>,
    /// Put in force what has changed on disk, whatever the gate says
    #[arg(long, group = "action")]
    accept: bool,
    /// Put what has changed on disk to the gate
    #[arg(long, group = "action")]
    propose: bool,
    /// Write the active version over what has changed on disk, which the store keeps
    #[arg(long, group = "action")]
    restore: bool,
    /// Write each edit of this module that was put back, or the one NAME@VERSION, into a new folder
    #[arg(long, group = "action", value_name = "NAME", conflicts_with = "paths")]
    recover: Option<String>,
    /// Stop watching. A rule or checker stays in force, and a text is left to its file
    #[arg(long, group = "action", requires = "paths")]
    stop: bool,
    #[command(flatten)]
    suite: suite::Args,
    /// Why, for the log
    #[arg(long, value_parser = crate::values::reason)]
    reason: Option<String>,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let (app, operator, reason) = (context.app()?, context.operator()?, args.reason.as_deref());
    if let Some(exit) = suite::run(context, &app, args)? {
        return Ok(exit);
    }
    if let Some(name) = &args.recover {
        return recovered(context, &app.recover(operator, name)?);
    }
    let actions = [
        (args.accept, Action::Accept),
        (args.propose, Action::Propose),
        (args.restore, Action::Restore),
        (args.stop, Action::Stop),
    ];
    let mut reports = Vec::new();
    if let Some((_, action)) = actions.into_iter().find(|(given, _)| *given) {
        reports = app.settle_tracked(operator, action, &args.paths, reason)?;
    } else {
        ensure!(
            args.name.is_none() || args.paths.len() == 1,
            refusal!("`--name` names one module"; "give one path")
        );
        for path in &args.paths {
            reports.extend(app.track(operator, path, args.name.as_deref(), reason)?);
        }
    }
    let (tracked, suites) = (app.tracked()?, app.suites()?);
    context.ui.print(&json!({ "tracked": tracked, "decisions": reports, "suites": suites }), |page| {
        for report in &reports {
            if args.propose {
                view::decision::headline(page, report, true);
                view::decision::details(page, &app.engine, report, false)?;
            } else {
                view::decision::subject(page.put(Tone::Good, "IN FORCE"), report);
                for file in
                    tracked.iter().filter(|module| module.name == report.name).flat_map(|it| &it.files)
                {
                    page.line(format!("  {}", file.display()));
                }
                if let Some(fault @ Reason::Faults(_)) = report.reasons.first() {
                    page.put(Tone::Doubtful, format!("  it {fault}")).end();
                    view::decision::details(page, &app.engine, report, false)?;
                }
            }
        }
        if tracked.is_empty() && suites.is_empty() {
            page.line("Nothing is tracked.")
                .next(&[("sprag track PATH".into(), "watch a rule, checker or skill")]);
        }
        view::tracked::tracked(page, &tracked);
        view::suites::list(page, &suites);
        page.next(&view::tracked::tracking_steps(&tracked, args.propose));
        Ok(())
    })?;
    let worst = reports.iter().filter(|_| args.propose).map(|report| report.decision).max();
    Ok(worst.map_or(Exit::Done, Exit::from))
}

fn recovered(context: &Context, recovered: &Recovered) -> Result<Exit> {
    let Recovered { name, newest, edits } = recovered;
    context.ui.print(recovered, |page| {
        for edit in edits {
            page.put(Tone::Good, "RECOVERED").line(format!("  {}", edit.folder.display()));
        }
        page.next(&[(
            format!("sprag replay {} --name {name}", quoted(newest.folder.display())),
            "see what the gate makes of it",
        )]);
        Ok(())
    })?;
    Ok(Exit::Done)
}
