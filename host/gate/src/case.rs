//! The outcome of one episode: the first row of the table that fits.

use serde::{Deserialize, Serialize};
use sprag_model::{Fraction, Label, Mark, Score, Stop, keywords};

use crate::evidence::is_fault;
use crate::run::value;
use crate::{Baseline, CallChange, Change, Evidence, Policy};

keywords! {
    /// From the outcome that most needs attention to the one that needs none.
    pub enum Outcome {
        Faulted = "faulted",
        Regressed = "regressed",
        Unreplayable = "unreplayable",
        Diverged = "diverged",
        Improved = "improved",
        Unchanged = "unchanged",
    }
}

/// The row that decided a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Fault,
    Uncaptured,
    Flaky,
    Same,
    // For a rule.
    ContradictsMark,
    BlocksWorkingCall,
    UndoesFix,
    LowersScore,
    DisturbsProtected,
    StopsBadCall,
    FreesGoodCall,
    RaisesScore,
    CannotSay,
    // For a checker.
    FlagsLifted,
    FalseAlarm,
    MissesFailure,
    CatchesFailure,
    ClearsFalseAlarm,
    FlagsUnlabelled,
    ClearsUnlabelled,
    FlagsEarlierState,
    // For re-runs.
    RerunsWorse,
    RerunsBetter,
    RerunsSame,
    RerunsUnsettled,
    NotRerun,
}

impl Cause {
    pub fn outcome(self) -> Outcome {
        match self {
            Self::Fault => Outcome::Faulted,
            Self::Uncaptured | Self::Flaky => Outcome::Unreplayable,
            Self::Same => Outcome::Unchanged,
            Self::ContradictsMark | Self::BlocksWorkingCall | Self::LowersScore => Outcome::Regressed,
            Self::UndoesFix | Self::FlagsLifted | Self::FalseAlarm | Self::MissesFailure => {
                Outcome::Regressed
            }
            Self::StopsBadCall | Self::FreesGoodCall | Self::RaisesScore => Outcome::Improved,
            Self::CatchesFailure | Self::ClearsFalseAlarm => Outcome::Improved,
            Self::DisturbsProtected | Self::CannotSay => Outcome::Diverged,
            Self::FlagsUnlabelled | Self::ClearsUnlabelled | Self::FlagsEarlierState => Outcome::Diverged,
            Self::RerunsWorse => Outcome::Regressed,
            Self::RerunsBetter => Outcome::Improved,
            Self::RerunsSame => Outcome::Unchanged,
            Self::RerunsUnsettled | Self::NotRerun => Outcome::Diverged,
        }
    }

    /// A recording cannot show what the agent would do after a denial, so nothing here says "fixed".
    pub fn describe(self) -> &'static str {
        match self {
            Self::Fault => "a module faults",
            Self::Uncaptured => "needs something that was not captured",
            Self::Flaky => "a native checker gave two different answers",
            Self::Same => "no change",
            Self::ContradictsMark => "goes against a mark",
            Self::BlocksWorkingCall => "blocks a call that succeeded, in a run that worked",
            Self::UndoesFix => "blocks a call that succeeded, in a failed run that the active rules mend",
            Self::LowersScore => "lowers the score",
            Self::DisturbsProtected => "blocks a call that did not succeed, in a run that worked",
            Self::StopsBadCall => "would have stopped a call marked bad",
            Self::FreesGoodCall => "frees a call that is known to be good",
            Self::RaisesScore => "would have stopped what the checkers object to",
            Self::CannotSay => "the recording cannot say whether this helps",
            Self::FlagsLifted => "flags a failure that the active rules would have stopped",
            Self::FalseAlarm => "flags a run labelled pass",
            Self::MissesFailure => "lets through a run labelled fail",
            Self::CatchesFailure => "catches a run labelled fail",
            Self::ClearsFalseAlarm => "no longer flags a run labelled pass",
            Self::FlagsUnlabelled => "flags a run that has no label",
            Self::ClearsUnlabelled => "no longer flags a run that has no label",
            Self::FlagsEarlierState => {
                "flags an earlier state of the work tree, which is not held against it"
            }
            Self::RerunsWorse => "its task does worse in fresh runs",
            Self::RerunsBetter => "its task does better in fresh runs",
            Self::RerunsSame => "its task does no worse in fresh runs",
            Self::RerunsUnsettled => "fresh runs of its task settle nothing",
            Self::NotRerun => "its task was not run again, or not often enough",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    pub cause: Cause,
    /// The calls behind the outcome, counted from 0.
    pub calls: Vec<u32>,
    pub label: Option<Label>,
    pub protected: bool,
    /// It lets something through that no label or mark speaks for.
    pub loosens: bool,
    /// The module that is replaced blocks or flags something here.
    pub old_acts: bool,
    /// The candidate is a checker, and flags this episode, which is labelled `fail`.
    pub flags_failure: bool,
}

impl Case {
    /// A case with nothing to say of calls or of the module that is replaced.
    pub fn plain(cause: Cause, label: Option<Label>, protected: bool) -> Self {
        Self {
            cause,
            calls: Vec::new(),
            label,
            protected,
            loosens: false,
            old_acts: false,
            flags_failure: false,
        }
    }

    pub fn outcome(&self) -> Outcome {
        self.cause.outcome()
    }
}

impl Evidence {
    pub fn case(&self, policy: &Policy) -> Case {
        let label = self.standing.label;
        let mut case = Case::plain(Cause::Same, label, self.standing.protected(policy));
        match &self.change {
            Change::Rule { calls, score, old_objects } => {
                (case.cause, case.calls) = rule_row(&self.standing, calls, *score, policy);
                case.loosens = calls.iter().any(|call| call.loosened() && !known_good(call, label));
                case.old_acts = *old_objects;
                // The fix that lifts an episode does not rest on a call that failed, or one correct rule would
                // keep the next from being firm.
                let are_idle = calls.iter().all(|call| call.newly_blocked() && !call.succeeded);
                case.protected &= !(label == Some(Label::Fail) && case.cause == Cause::CannotSay && are_idle);
            }
            Change::Checker { old, new, under_rules } => {
                case.cause = checker_row(&self.standing, old, new, *under_rules, policy);
                case.loosens = case.cause == Cause::ClearsUnlabelled;
                case.old_acts = policy.flags(value(old));
                case.flags_failure = label == Some(Label::Fail) && policy.flags(value(new));
            }
        }
        if self.flaky {
            case.cause = Cause::Flaky;
        } else if let Some(trouble) = &self.trouble {
            case.cause = if is_fault(trouble) { Cause::Fault } else { Cause::Uncaptured };
            case.calls = trouble.call.into_iter().collect();
        }
        case
    }
}

fn known_good(call: &CallChange, label: Option<Label>) -> bool {
    call.mark.map_or(call.ran && label == Some(Label::Pass), |mark| mark == Mark::Good)
}

fn rule_row(
    standing: &Baseline,
    calls: &[CallChange],
    score: Option<Fraction>,
    policy: &Policy,
) -> (Cause, Vec<u32>) {
    if calls.is_empty() {
        return (Cause::Same, Vec::new());
    }
    let row = |cause, fits: &dyn Fn(&CallChange) -> bool| {
        let found: Vec<_> = calls.iter().filter(|call| fits(call)).map(|call| call.call).collect();
        (!found.is_empty()).then_some((cause, found))
    };
    let (bad, good) = (Some(Mark::Bad), Some(Mark::Good));
    let protected = standing.protected(policy);
    let disturbs = |call: &CallChange| protected && call.newly_blocked() && call.mark != bad;
    let scores = standing.active.zip(score);
    let raises = scores.is_some_and(|(before, after)| after.exceeds(before, policy.improve_margin));
    let first_is_bad = calls.iter().find(|call| call.newly_blocked()).is_some_and(|call| call.mark == bad);
    // A checker compares with what happened, and the operator has said that it should not have.
    let lowers =
        !first_is_bad && scores.is_some_and(|(before, after)| before.exceeds(after, policy.regress_margin));
    // A lifted episode failed, so a call that failed in it as well is no sign of what a good run needs.
    let is_lifted = standing.label == Some(Label::Fail);
    let breaks = if is_lifted { Cause::UndoesFix } else { Cause::BlocksWorkingCall };

    row(Cause::ContradictsMark, &|call| {
        (call.newly_blocked() && call.mark == good) || (call.freed() && call.mark == bad)
    })
    .or_else(|| row(breaks, &|call| disturbs(call) && call.succeeded))
    .or_else(|| row(Cause::LowersScore, &|_| lowers))
    .or_else(|| row(Cause::DisturbsProtected, &|call| disturbs(call) && call.ran && !is_lifted))
    .or_else(|| row(Cause::StopsBadCall, &|call| first_is_bad && call.newly_blocked() && call.mark == bad))
    .or_else(|| row(Cause::FreesGoodCall, &|call| call.freed() && known_good(call, standing.label)))
    .or_else(|| row(Cause::RaisesScore, &|_| raises))
    .unwrap_or_else(|| (Cause::CannotSay, calls.iter().map(|call| call.call).collect()))
}

/// A checker that passes everything would "fix" every failure, so only agreement with labels counts.
fn checker_row(
    standing: &Baseline,
    old: &Result<Score, Stop>,
    new: &Result<Score, Stop>,
    under_rules: Option<Fraction>,
    policy: &Policy,
) -> Cause {
    if standing.lifted(policy) && policy.flags(under_rules) {
        return Cause::FlagsLifted;
    }
    match (standing.label, policy.flags(value(old)), policy.flags(value(new))) {
        (Some(Label::Pass), false, true) => Cause::FalseAlarm,
        (Some(Label::Pass), true, false) => Cause::ClearsFalseAlarm,
        (Some(Label::Fail), true, false) => Cause::MissesFailure,
        (Some(Label::Fail), false, true) => Cause::CatchesFailure,
        // A fault flags the episode, but it is not a right answer.
        (Some(Label::Fail), true, true) if old.is_err() => Cause::CatchesFailure,
        (None, false, true) => Cause::FlagsUnlabelled,
        (None, true, false) => Cause::ClearsUnlabelled,
        (_, true, true) | (_, false, false) => Cause::Same,
    }
}
