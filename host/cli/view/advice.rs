//! What to run after a decision.

use std::collections::HashSet;

use sprag_engine::{CaseReport, Report};
use sprag_gate::{Decision, Outcome, Reason};
use sprag_model::Kind;

use crate::page::quoted;

type Step = (String, &'static str);

/// How the module was put to the gate, in words that are ready for a shell.
pub struct Invocation {
    pub module: String,
    /// The `--name` option, after a space, or nothing.
    pub name: String,
    /// Likewise the `--fixes` options.
    pub fixes: String,
    /// False for a replay.
    pub recorded: bool,
}

pub fn next_steps(report: &Report, invocation: &Invocation) -> Vec<Step> {
    let Invocation { module, name, fixes, recorded } = invocation;
    let again = |command| format!("sprag {command} {module}{name}{fixes}");
    let promote = format!(
        "sprag promote {} --reason …",
        if *recorded { report.name.clone() } else { format!("{module}{name}") }
    );
    let mut steps: Vec<_> =
        report.reasons.iter().flat_map(|reason| for_reason(reason, report, invocation)).collect();
    steps.push(match (report.decision, &report.reasons[..]) {
        (Decision::Admitted, _) if report.generation.is_some() => ("sprag rollback".into(), "undo this"),
        (Decision::Admitted, _) if *recorded => (promote, "put it in force"),
        (Decision::Admitted, _) => (again("propose"), "put it in force"),
        (Decision::Pending, _) if steps.is_empty() => (promote, "put it in force on your own judgement"),
        (Decision::Pending, _) => (again("propose"), "then ask again"),
        (Decision::Rejected, [Reason::Regresses { kind: Kind::Rule, .. }]) => {
            (again("replay"), "try again with a narrower rule")
        }
        (Decision::Rejected, _) => (again("replay"), "try again once it is changed"),
    });
    let mut seen = HashSet::new();
    steps.retain(|(command, _)| seen.insert(command.clone()));
    steps
}

fn for_reason(reason: &Reason, report: &Report, Invocation { module, name, .. }: &Invocation) -> Vec<Step> {
    let first = |outcome, fits: &dyn Fn(&CaseReport) -> bool| {
        report.cases.iter().find(|case| case.outcome == outcome && fits(case))
    };
    let about = |outcome, step: &dyn Fn(String) -> Step| {
        first(outcome, &|_| true).map(|case| step(quoted(&case.episode))).into_iter().collect()
    };
    let diverged = |fits: &dyn Fn(&CaseReport) -> bool| settle(report.kind, first(Outcome::Diverged, fits));
    match reason {
        Reason::Faults(_) if report.fault.is_none() => about(Outcome::Faulted, &|episode| {
            (format!("sprag why {episode} --with {module}{name}"), "see the fault, with logs")
        }),
        Reason::Regresses { .. } => about(Outcome::Regressed, &|episode| {
            (format!("sprag show {episode}"), "read a run that it breaks")
        }),
        Reason::FailsOwnExamples(_) => vec![(format!("sprag test {module}"), "see the examples, with logs")],
        Reason::FailsInheritedExamples(_) => {
            vec![(format!("sprag show {}", report.name), "see the module that it replaces")]
        }
        Reason::DoesNotFix { episode, .. } => {
            vec![(format!("sprag show {}", quoted(episode)), "read the run that it should improve")]
        }
        Reason::FixNotShown { episode, .. } => diverged(&|case| case.episode == *episode),
        Reason::ProtectedDiverged(_) => diverged(&|case| case.protected),
        Reason::DisturbsUnlabelled { .. } => diverged(&|case| case.label.is_none()),
        Reason::NothingImproved => diverged(&|_| true),
        Reason::Loosens(_) => settle(report.kind, report.cases.iter().find(|case| case.loosens)),
        Reason::TooFewProtected { .. } | Reason::FlagsNoFailure => {
            vec![("sprag review".into(), "label more runs")]
        }
        _ => Vec::new(),
    }
}

/// Only a label or a mark can settle what the recording cannot.
fn settle(kind: Kind, case: Option<&CaseReport>) -> Vec<Step> {
    let Some(case) = case else { return Vec::new() };
    let marks = |flag: &str| case.calls.iter().map(|call| format!(" {flag} {call}")).collect::<String>();
    let (said, purpose) = match (kind, case.loosens) {
        (Kind::Rule, true) => (marks("--good"), "if these calls should go ahead"),
        (Kind::Rule, false) => (marks("--bad"), "if these calls should have been stopped"),
        (_, true) => (" pass".to_owned(), "if that run worked"),
        (_, false) => (" fail".to_owned(), "if that run failed"),
    };
    let episode = quoted(&case.episode);
    vec![(format!("sprag show {episode}"), "read the run"), (format!("sprag label {episode}{said}"), purpose)]
}
