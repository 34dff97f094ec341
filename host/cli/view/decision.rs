//! The gate's decision.

use anyhow::Result;
use sprag_engine::{Engine, Report};
use sprag_gate::heal::{Trial, Unfit};
use sprag_gate::{Decision, Outcome};
use sprag_model::text::count;
use sprag_model::{Authority, Kind};

use super::{cases, examples, reruns, witness};
use crate::page::{Page, Tone};

pub fn tone(decision: Decision) -> Tone {
    match decision {
        Decision::Admitted => Tone::Good,
        Decision::Pending => Tone::Doubtful,
        Decision::Rejected => Tone::Bad,
    }
}

pub fn headline(page: &mut Page, report: &Report, recorded: bool) {
    page.put(tone(report.decision), report.decision.as_str().to_uppercase());
    subject(page, report);
    for reason in report.reasons.iter().take(1) {
        page.line(format!("  {reason}"));
    }
    if report.authority == Some(Authority::Provisional) {
        page.line("  provisional: it objects to a call once, and the agent may insist");
    }
    if let Some(floor) = report.floor {
        page.line(format!("  the operator's version {} stays beneath it, and still judges", floor.short()));
    }
    match report.generation {
        Some(generation) => page.line(format!("  in force as generation {generation}")),
        None if !recorded => page.put(Tone::Faint, "  a replay only: nothing was recorded").end(),
        None if report.decision == Decision::Admitted => {
            page.line("  not in force yet, as `promotion` is manual")
        }
        None => page,
    };
}

/// Ends a headline with the module that it is about.
pub fn subject(page: &mut Page, report: &Report) {
    page.plain("  ")
        .put(Tone::Strong, &report.name)
        .put(Tone::Faint, format!("  {} {}", report.kind, report.digest.short()))
        .end();
}

pub fn details(page: &mut Page, engine: &Engine, report: &Report, all: bool) -> Result<()> {
    if let Some(fault) = &report.fault {
        page.end().block(2, Tone::Plain, fault, 40);
        return Ok(());
    }
    if report.kind != Kind::Text && report.counts.total() > 0 {
        counts(page.end(), report);
    }
    if let Some(reruns) = &report.reruns {
        reruns::tasks(page.end(), report.runs, reruns, all);
    }
    if !report.failed_examples.is_empty() {
        examples::list(page.heading("Failed examples"), &report.failed_examples);
    }
    witness::list(page, &report.witnesses);
    // Of a text's cases, the table of tasks has said all but which episodes it breaks.
    let listed =
        report.cases.iter().filter(|case| report.kind != Kind::Text || case.outcome == Outcome::Regressed);
    cases::by_cause(page, engine, &listed.collect::<Vec<_>>(), None, all)
}

fn counts(page: &mut Page, report: &Report) {
    let order = [
        Outcome::Improved,
        Outcome::Regressed,
        Outcome::Diverged,
        Outcome::Faulted,
        Outcome::Unreplayable,
        Outcome::Unchanged,
    ];
    page.plain(format!("Replayed {}", count(report.counts.total(), "episode")));
    for (at, outcome) in order.into_iter().filter(|&outcome| report.counts.of(outcome) > 0).enumerate() {
        page.plain(if at == 0 { ": " } else { ", " })
            .put(cases::tone(outcome), format!("{} {outcome}", report.counts.of(outcome)));
    }
    page.end();
    if report.cases.iter().any(|case| case.outcome == Outcome::Improved && case.task != case.episode) {
        let (helped, exercised) = (count(report.tasks.helped, "task"), report.tasks.exercised);
        page.line(format!("It helped on {helped} and was exercised on {exercised}."));
    }
    if !report.hermetic && report.runs == 0 {
        page.line("This evidence is not hermetic: a native checker took part.");
    }
}

/// What came of offering a pending module a trial.
pub fn trial(page: &mut Page, offer: &Result<Trial, Unfit>) {
    match offer {
        Ok(trial) => page.line(format!("  on trial {}", super::log::healing::reach(trial))),
        Err(Unfit(why)) => page.line(format!("  not on trial: {why}")),
    };
}
