//! What to run after a decision.

use std::collections::HashSet;

use sprag_engine::{CaseReport, Report};
use sprag_gate::{Decision, Outcome, Reason};
use sprag_model::Kind;
use sprag_store::Actor;

use crate::authority::is_proposers;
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
    pub has_runner: bool,
    /// Whether this very version is in force.
    pub is_active: bool,
    pub actor: Actor,
}

pub fn next_steps(report: &Report, invocation: &Invocation) -> Vec<Step> {
    let Invocation { module, name, fixes, recorded, has_runner, is_active, actor } = invocation;
    let again = |command| format!("sprag {command} {module}{name}{fixes}");
    let promote = format!(
        "sprag promote {} --reason …",
        if *recorded {
            format!("{}@{}", report.name, report.digest.short())
        } else {
            format!("{module}{name}")
        }
    );
    let mut steps: Vec<_> =
        report.reasons.iter().flat_map(|reason| for_reason(reason, report, invocation)).collect();
    if *has_runner && !recorded && report.kind != Kind::Checker && report.decision != Decision::Admitted {
        steps.push((again("propose"), "let fresh runs settle what a recording cannot"));
    }
    if report.reasons == [Reason::ChangesNothing] && !is_active {
        steps.push((promote.clone(), "if it guards against what has not happened yet"));
    }
    steps.push(match (report.decision, &report.reasons[..]) {
        (Decision::Admitted, _) if report.generation.is_some() => ("sprag rollback".into(), "undo this"),
        (Decision::Admitted, _) if *recorded => (promote, "put it in force"),
        (Decision::Admitted, _) => (again("propose"), "put it in force"),
        (Decision::Pending, _) if steps.is_empty() => (promote, "put it in force on your own judgement"),
        (Decision::Pending, _) => (again("propose"), "then ask again"),
        (Decision::Rejected, [Reason::Regresses { kind: Kind::Rule, .. }]) => {
            (again("replay"), "try again with a narrower rule")
        }
        (Decision::Rejected, [Reason::ChangesNothing]) if *is_active => {
            ("sprag status".into(), "it is in force already")
        }
        (Decision::Rejected, _) if report.kind == Kind::Text => {
            (again("propose"), "try again once it is changed")
        }
        (Decision::Rejected, _) => (again("replay"), "try again once it is changed"),
    });
    let mut seen = HashSet::new();
    let may_run = |command: &str| *actor == Actor::Operator || is_proposers(command);
    steps.retain(|(command, _)| may_run(command) && seen.insert(command.clone()));
    steps
}

fn for_reason(reason: &Reason, report: &Report, invocation: &Invocation) -> Vec<Step> {
    let Invocation { module, name, fixes, has_runner, .. } = invocation;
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
        Reason::NothingImproved if report.kind == Kind::Text && fixes.is_empty() => {
            vec![(
                format!("sprag propose {module}{name} --fixes …"),
                "name a failure that it is meant to fix",
            )]
        }
        Reason::NothingImproved => diverged(&|_| true),
        Reason::Loosens(_) => settle(report.kind, report.cases.iter().find(|case| case.loosens)),
        Reason::TooFewProtected { .. } if report.kind != Kind::Text && report.counts.total() == 0 => {
            vec![("sprag import PATH".into(), "add recorded agent runs")]
        }
        Reason::FlagsNoFailure if report.counts.total() == 0 => Vec::new(),
        Reason::TooFewProtected { .. } | Reason::FlagsNoFailure => {
            vec![("sprag review".into(), "label more runs")]
        }
        Reason::TextNeedsRuns if !has_runner => {
            vec![
                ("sprag config set runner …".into(), "name a command that performs one task"),
                ("sprag config set trials on".into(), "or let live episodes try it"),
            ]
        }
        Reason::OutOfRuns(_) => {
            vec![("sprag config set max_runs …".into(), "allow more; the runs so far are kept")]
        }
        Reason::Duplicates(name) => vec![(format!("sprag show {name}"), "read that text")],
        _ => Vec::new(),
    }
}

/// Only a label or a mark can settle what the recording cannot.
fn settle(kind: Kind, case: Option<&CaseReport>) -> Vec<Step> {
    let Some(case) = case.filter(|_| kind != Kind::Text) else { return Vec::new() };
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
