use std::collections::BTreeMap;
use std::num::NonZero;

use anyhow::Result;
use sprag_engine::{Breach, GuardReport};
use sprag_model::text::count;
use sprag_store::Actor;

use crate::context::Context;
use crate::page::{Page, Tone, quoted};
use crate::ui::Exit;
use crate::view;

#[derive(clap::Args)]
pub struct Args {
    /// How many threads to use [default: all cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// List every case, not only the first few of each kind
    #[arg(long)]
    all: bool,
    /// Retire the module behind each regression, unless it only faults. `rollback` undoes it
    #[arg(long)]
    fix: bool,
    /// Leave the texts untested, and spend no fresh runs
    #[arg(long, conflicts_with = "fix")]
    no_runs: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let engine = context.app_with(args.jobs)?.engine;
    let report = match (args.fix, args.no_runs) {
        (true, _) => engine.mend(context.operator()?)?,
        (_, true) => engine.guard_recordings()?,
        _ => engine.guard()?,
    };
    context.ui.print(&report, |page| {
        summary(page, &report);
        let mut by_cause = BTreeMap::<String, Vec<_>>::new();
        for Breach { module, with, case } in &report.regressions {
            let names: Vec<_> = [module].into_iter().chain(with).map(String::as_str).collect();
            by_cause.entry(names.join(" together with ")).or_default().push(case);
        }
        for (modules, cases) in &by_cause {
            view::cases::by_cause(page, &engine, cases, Some(modules), args.all)?;
        }
        let mut steps = Vec::new();
        if let Some(first) = report.regressions.first() {
            steps.push((format!("sprag show {}", quoted(&first.case.episode)), "read the run"));
            let retire =
                (format!("sprag retire {} --reason …", first.module), "take the module out of force");
            steps.extend((engine.actor() == Actor::Operator).then_some(retire));
        }
        let before = report.generation - report.retired.len() as u64;
        steps.extend((!report.retired.is_empty()).then(|| (format!("sprag rollback {before}"), "undo this")));
        page.next(&steps);
        Ok(())
    })?;
    Ok(match (report.holds(), report.unsettled) {
        (false, _) => Exit::Rejected,
        (true, 0) => Exit::Done,
        (true, _) => Exit::Pending,
    })
}

fn summary(page: &mut Page, report: &GuardReport) {
    let (generation, episodes) = (report.generation, count(report.episodes, "episode"));
    let (tone, word, found) = match (report.regressions.len() as u64 + report.held_out, report.unsettled) {
        (0, 0) => (Tone::Good, "HOLDS", "shows no new regression".to_owned()),
        (0, _) => (Tone::Doubtful, "UNSETTLED", "shows no new regression".to_owned()),
        (found, _) => (Tone::Bad, "BROKEN", format!("has {}", count(found, "regression"))),
    };
    page.put(tone, word).line(format!("  generation {generation} {found} on {episodes}"));
    let notes = [
        (!report.retired.is_empty(), format!("retired {}", report.retired.join(", "))),
        (
            report.accepted > 0,
            format!("{} accepted when the module was put in force", count(report.accepted, "regression")),
        ),
        (report.held_out > 0, format!("{} in held-out tasks", count(report.held_out, "regression"))),
        (
            report.unreplayable > 0,
            format!(
                "nothing is known of {}, which cannot be replayed",
                count(report.unreplayable, "episode")
            ),
        ),
        (
            report.unsettled > 0,
            format!("fresh runs left {} unsettled; see `max_runs`", count(report.unsettled, "task")),
        ),
        (!report.idle.is_empty(), format!("changing no outcome: {}", report.idle.join(", "))),
    ];
    notes.iter().filter(|(applies, _)| *applies).for_each(|(_, note)| _ = page.line(format!("  {note}")));
    if let Some(spent) = &report.reruns {
        view::reruns::spent(page.plain("  "), report.runs, spent);
    }
}
