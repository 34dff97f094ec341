//! What to run after a decision.

use std::collections::HashSet;

use sprag_engine::Report;
use sprag_gate::{Decision, Outcome, Reason};
use sprag_model::{Authority, Kind};
use sprag_store::Actor;

use crate::words::quoted;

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
    /// Whether the proposer may run a command.
    pub is_proposers: fn(&str) -> bool,
}

pub fn next_steps(report: &Report, invocation: &Invocation) -> Vec<Step> {
    let Invocation { module, name, fixes, recorded, has_runner, is_active, actor, is_proposers } = invocation;
    let again = |command| format!("sprag {command} {module}{name}{fixes}");
    let version = format!("{}@{}", report.name, report.digest.short());
    let promote = if *recorded {
        format!("sprag promote {version}")
    } else {
        format!("sprag promote {module}{name} --reason …")
    };
    // A starter or a renamed file is known to `review` only once it has been proposed.
    let reviewed = if *recorded {
        Some(&version)
    } else {
        Some(module).filter(|it| name.is_empty() && !it.ends_with("--starter"))
    };
    let review = reviewed.map_or_else(|| again("propose"), |module| format!("sprag review {module}"));
    let main = report.reasons.first();
    let mut steps = main.map_or_else(Vec::new, |reason| for_reason(reason, report, invocation, &review));
    if *has_runner && !recorded && report.kind != Kind::Checker && report.decision != Decision::Admitted {
        steps.push((again("propose"), "let fresh runs settle what a recording cannot"));
    }
    let is_for_a_person = matches!(
        main,
        Some(
            Reason::Weaker(_)
                | Reason::ClearsRunning
                | Reason::TooFewCases
                | Reason::AddsPackages(_)
                | Reason::WasWithdrawn
                | Reason::ReplacesLocked
                | Reason::NarrowsFilters
        )
    );
    steps.extend(match (report.decision, main) {
        (Decision::Admitted, _) if report.generation.is_some() => {
            let is_provisional = report.authority == Some(Authority::Provisional);
            let firm = is_provisional.then_some((promote, "make it firm"));
            firm.into_iter().chain([("sprag rollback".into(), "undo this")]).collect()
        }
        (Decision::Admitted, _) if *recorded => vec![(promote, "put it in force")],
        (Decision::Admitted, _) => vec![(again("propose"), "put it in force")],
        (Decision::Pending, _) if is_for_a_person && *actor == Actor::Proposer => {
            vec![(
                again("replay"),
                "try a version that keeps every check, or ask the user to run `sprag review`",
            )]
        }
        (Decision::Pending, _) if *actor == Actor::Proposer => {
            vec![(again("replay"), "try again once it is changed, or ask the user to run `sprag review`")]
        }
        (Decision::Pending, Some(Reason::TooFewProtected { .. } | Reason::FlagsNoFailure))
            if report.kind == Kind::Checker && !module.starts_with("--") =>
        {
            let track =
                (format!("sprag track {module}{name}"), "or trust it as it is, and gate its later edits");
            vec![track, (promote, "or put it in force without watching its file")]
        }
        (Decision::Pending, _) | (Decision::Rejected, Some(Reason::Weaker(_))) => {
            vec![(promote, "put it in force on your own judgement")]
        }
        (Decision::Rejected, Some(Reason::Regresses { kind: Kind::Rule, .. } | Reason::Wholesale(_))) => {
            vec![(again("replay"), "try again with a narrower rule")]
        }
        (Decision::Rejected, _) if *is_active => vec![("sprag status".into(), "it is in force already")],
        (Decision::Rejected, Some(Reason::NeverActs { misspelt: None })) => {
            vec![
                (again("propose"), "ask again once it has an example"),
                (promote, "or put it in force as it is"),
            ]
        }
        (Decision::Rejected, _) if report.kind == Kind::Text => {
            vec![(again("propose"), "try again once it is changed")]
        }
        (Decision::Rejected, _) => vec![(again("replay"), "try again once it is changed")],
    });
    let mut seen = HashSet::new();
    let may_run = |command: &str| *actor == Actor::Operator || is_proposers(command);
    steps.retain(|(command, _)| may_run(command) && seen.insert(command.clone()));
    steps
}

fn for_reason(reason: &Reason, report: &Report, invocation: &Invocation, review: &str) -> Vec<Step> {
    let Invocation { module, name, fixes, has_runner, .. } = invocation;
    let about = |outcome, step: &dyn Fn(String) -> Step| -> Vec<Step> {
        let first = report.cases.iter().find(|case| case.outcome == outcome);
        first.map(|case| step(quoted(&case.episode))).into_iter().collect()
    };
    let is_open =
        report.cases.iter().any(|case| matches!(case.outcome, Outcome::Regressed | Outcome::Diverged));
    let settle = match report.kind {
        Kind::Rule if is_open => vec![(review.to_owned(), "mark the calls that it is right or wrong about")],
        Kind::Checker if is_open => {
            vec![(review.to_owned(), "label the runs that it is right or wrong about")]
        }
        _ => Vec::new(),
    };
    match reason {
        Reason::Faults(_) if report.fault.is_none() => about(Outcome::Faulted, &|episode| {
            (format!("sprag why {episode} --with {module}{name}"), "see the fault, with logs")
        }),
        Reason::Regresses { .. } => {
            let read = |episode| (format!("sprag show {episode}"), "read a run that it breaks");
            [about(Outcome::Regressed, &read), settle].concat()
        }
        Reason::NeverActs { misspelt: None } => {
            vec![(format!("sprag test {module}"), "after you give it an example of a call that it blocks")]
        }
        Reason::FailsOwnExamples(_) => vec![(format!("sprag test {module}"), "see the examples, with logs")],
        Reason::FailsInheritedExamples(_) => {
            vec![(format!("sprag show {}", report.name), "see the module that it replaces")]
        }
        Reason::DoesNotFix { episode, .. } => {
            vec![(format!("sprag show {}", quoted(episode)), "read the run that it should improve")]
        }
        Reason::NothingImproved if report.kind == Kind::Text && fixes.is_empty() => {
            vec![(
                format!("sprag propose {module}{name} --fixes …"),
                "name a failure that it is meant to fix",
            )]
        }
        Reason::NothingImproved
        | Reason::FixNotShown { .. }
        | Reason::ProtectedDiverged(_)
        | Reason::DisturbsUnlabelled { .. }
        | Reason::StopsMany { .. }
        | Reason::Loosens(_) => settle,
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
