//! What to run after a decision.

use sprag_engine::{CaseReport, Report};
use sprag_gate::{Decision, Outcome, Reason};
use sprag_model::Kind;

use crate::page::quoted;

type Step = (String, &'static str);

/// `again` holds the arguments that name the module. `recorded` is false for a replay.
pub fn next_steps(report: &Report, again: &str, recorded: bool) -> Vec<Step> {
    let promote = format!(
        "sprag promote {} --reason …",
        if recorded { &report.name } else { again.split(" --fixes ").next().unwrap_or(again) }
    );
    let mut steps: Vec<_> =
        report.reasons.iter().flat_map(|reason| for_reason(reason, report, again)).collect();
    match report.decision {
        Decision::Admitted if report.generation.is_some() => {
            steps.push(("sprag rollback".into(), "undo this"))
        }
        Decision::Admitted if recorded => steps.push((promote, "put it in force")),
        Decision::Admitted => steps.push((format!("sprag propose {again}"), "put it in force")),
        Decision::Pending if steps.is_empty() => {
            steps.push((promote, "put it in force on your own judgement"))
        }
        Decision::Pending => steps.push((format!("sprag propose {again}"), "then ask again")),
        Decision::Rejected
            if matches!(report.reasons[..], [Reason::Regresses { .. }]) && report.kind == Kind::Rule =>
        {
            steps.push((format!("sprag replay {again}"), "try again with a narrower rule"));
        }
        Decision::Rejected => steps.push((format!("sprag replay {again}"), "try again once it is changed")),
    }
    let mut seen = Vec::new();
    steps.retain(|(command, _)| {
        !seen.contains(command) && {
            seen.push(command.clone());
            true
        }
    });
    steps
}

fn for_reason(reason: &Reason, report: &Report, again: &str) -> Vec<Step> {
    let first = |fits: &dyn Fn(&CaseReport) -> bool| report.cases.iter().find(|case| fits(case));
    let show = |episode: &str, purpose| vec![(format!("sprag show {}", quoted(episode)), purpose)];
    let with = |outcome| first(&|case| case.outcome == outcome);
    // Only a label or a mark can settle what the recording cannot.
    let settle = |case: Option<&CaseReport>| {
        let Some(case) = case else { return Vec::new() };
        let marks = |flag: &str| case.calls.iter().map(|call| format!(" {flag} {call}")).collect::<String>();
        let (said, purpose) = match (report.kind, case.loosens) {
            (Kind::Rule, true) => (marks("--good"), "if these calls should go ahead"),
            (Kind::Rule, false) => (marks("--bad"), "if these calls should have been stopped"),
            (_, true) => (" pass".to_owned(), "if that run worked"),
            (_, false) => (" fail".to_owned(), "if that run failed"),
        };
        [
            show(&case.episode, "read the run"),
            vec![(format!("sprag label {}{said}", quoted(&case.episode)), purpose)],
        ]
        .concat()
    };
    match reason {
        Reason::Faults(_) => with(Outcome::Faulted)
            .map(|case| show(&case.episode, "read a run that it faults on"))
            .unwrap_or_default(),
        Reason::Regresses { .. } => with(Outcome::Regressed)
            .map(|case| show(&case.episode, "read a run that it breaks"))
            .unwrap_or_default(),
        Reason::FailsOwnExamples(_) => vec![(
            format!("sprag test {}", again.split(" --").next().unwrap_or(again)),
            "see the examples, with logs",
        )],
        Reason::FailsInheritedExamples(_) => show(&report.name, "see the module that it replaces"),
        Reason::DoesNotFix { episode, .. } => show(episode, "read the run that it should improve"),
        Reason::FixNotShown { episode, .. } => {
            settle(first(&|case| case.episode == *episode && case.outcome == Outcome::Diverged))
        }
        Reason::ProtectedDiverged(_) => {
            settle(first(&|case| case.outcome == Outcome::Diverged && case.protected))
        }
        Reason::DisturbsUnlabelled { .. } => {
            settle(first(&|case| case.outcome == Outcome::Diverged && case.label.is_none()))
        }
        Reason::Loosens(_) => settle(first(&|case| case.loosens)),
        Reason::NothingImproved => settle(with(Outcome::Diverged)),
        Reason::TooFewProtected { .. } | Reason::FlagsNoFailure => {
            vec![("sprag episodes --unlabelled".into(), "find runs to label, or import more")]
        }
        _ => Vec::new(),
    }
}
