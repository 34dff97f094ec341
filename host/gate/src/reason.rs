//! The clauses of a decision, in words. A reason names episodes but never quotes one, so it can
//! stay in the log after an episode is forgotten.

use std::fmt;

use sprag_model::Kind;
use sprag_model::text::count;

use crate::Outcome;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    // These reject.
    DoesNotStart,
    Widens,
    Faults(u64),
    Regresses {
        kind: Kind,
        episodes: u64,
        all_protected: bool,
    },
    FailsOwnExamples(u64),
    FailsInheritedExamples(u64),
    DoesNotFix {
        episode: String,
        outcome: Outcome,
    },
    ChangesNothing,
    InForceAlready,
    /// It leaves a rule pending where there are no episodes.
    NeverActs {
        misspelt: Option<(String, String)>,
    },
    Wholesale(String),
    HelpsNoTask,
    Duplicates(String),
    OverBudget(u64),
    // These leave it pending.
    Weaker(Kind),
    ClearsRunning,
    TooFewCases,
    AddsPackages(Vec<String>),
    WasWithdrawn,
    StopsMany {
        stopped: u64,
        calls: u64,
    },
    PassesNothing,
    Harmless,
    NothingImproved,
    FixNotShown {
        episode: String,
        outcome: Outcome,
    },
    ProtectedDiverged(u64),
    Unreplayable(u64),
    Flaky(u64),
    TextNeedsRuns,
    TooFewProtected {
        kind: Kind,
        have: u64,
        need: u64,
    },
    DisturbsUnlabelled {
        diverged: u64,
        unlabelled: u64,
    },
    Loosens(u64),
    NarrowsFilters,
    ReplacesLocked,
    ReplacesUnexercised,
    FlagsNoFailure,
    NotCleared(u64),
    OutOfRuns(u64),
    FlakyTasks(u64),
    NotInForce(u64),
    /// Stands for clauses that rest on held-out tasks, in what a proposer is told.
    HeldOut(u64),
    // These admit.
    NoWeaker,
    OnlyAddsBlocks {
        /// The episodes in which it newly blocks a call.
        recorded: u64,
    },
    Improves {
        kind: Kind,
        episodes: u64,
        regressed: u64,
    },
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let episodes = |number: &u64| count(*number, "episode");
        match self {
            Self::DoesNotStart => write!(f, "faults as it starts"),
            Self::Widens => write!(f, "only the operator may set an envelope, widen it or change its laws"),
            Self::Faults(number) => write!(f, "faults on {}", episodes(number)),
            Self::Regresses { kind: Kind::Checker, episodes: number, .. } => {
                write!(f, "gets {} wrong that must stay right", count(*number, "labelled episode"))
            }
            Self::Regresses { episodes: number, all_protected: true, .. } => {
                write!(f, "breaks {}", count(*number, "protected episode"))
            }
            Self::Regresses { episodes: number, .. } => write!(f, "makes {} worse", episodes(number)),
            Self::FailsOwnExamples(number) => write!(f, "fails {number} of its own examples"),
            Self::FailsInheritedExamples(number) => {
                write!(f, "fails {} of the module that it replaces", count(*number, "example"))
            }
            Self::DoesNotFix { episode, outcome } => {
                write!(f, "does not help `{episode}`, which is {outcome}")
            }
            Self::ChangesNothing => write!(f, "changes nothing in any episode"),
            Self::InForceAlready => write!(f, "changes nothing, as this very version is in force"),
            Self::NeverActs { misspelt: Some((tool, recorded)) } => {
                write!(f, "watches the tool `{tool}`, which no episode calls; did you mean `{recorded}`?")
            }
            Self::NeverActs { misspelt: None } => {
                write!(f, "changes nothing in any recording, and has no example of a call that it blocks")
            }
            Self::Wholesale(call) => write!(f, "would stop everyday calls, such as `{call}`"),
            Self::Weaker(Kind::Rule) => write!(f, "allows a call that the version in force stops"),
            Self::Weaker(_) => write!(f, "passes work that the version in force fails"),
            Self::ClearsRunning => {
                write!(f, "passes the session in which it was written, which the version in force fails")
            }
            Self::TooFewCases => write!(f, "too few cases could be tried to show that it is no weaker"),
            Self::AddsPackages(names) => {
                write!(f, "adds a package, which only the operator may: {}", names.join(", "))
            }
            Self::WasWithdrawn => write!(f, "this version was in force before, and was withdrawn or retired"),
            Self::StopsMany { stopped, calls } => {
                write!(
                    f,
                    "would stop {stopped} of {}, too many without marks",
                    count(*calls, "recorded call")
                )
            }
            Self::PassesNothing => write!(f, "fails every episode that the version in force passes"),
            Self::NoWeaker => write!(f, "is no weaker than the version that it replaces, and breaks nothing"),
            Self::OnlyAddsBlocks { recorded: 0 } => {
                write!(f, "blocks the calls in its examples, and no recording speaks against it")
            }
            Self::OnlyAddsBlocks { recorded } => {
                write!(
                    f,
                    "would have blocked calls in {}, and no recording speaks against it",
                    episodes(recorded)
                )
            }
            Self::HelpsNoTask => write!(f, "helps none of the failing tasks in fresh runs"),
            Self::Duplicates(name) => write!(f, "says the same as the active text `{name}`"),
            Self::OverBudget(bytes) => {
                write!(f, "takes the active texts {} past `text_budget`", count(*bytes, "byte"))
            }
            Self::NotCleared(number) => {
                write!(f, "fresh runs have not cleared {}", count(*number, "protected episode"))
            }
            Self::OutOfRuns(runs) => write!(f, "reached `max_runs` after {}", count(*runs, "run")),
            Self::FlakyTasks(tasks) => write!(f, "the runs of {} are flaky", count(*tasks, "task")),
            Self::NotInForce(tasks) => {
                write!(f, "it was not in force in the runs of {}", count(*tasks, "task"))
            }
            Self::HeldOut(0) => write!(f, "the decision rests on held-out tasks"),
            Self::HeldOut(number) => write!(f, "does harm in {}", count(*number, "held-out episode")),
            Self::Harmless => write!(f, "fresh runs show it to be harmless, but show no gain"),
            Self::NothingImproved => write!(f, "no episode is shown to improve"),
            Self::FixNotShown { episode, outcome } => {
                write!(f, "`{episode}` is {outcome}, not shown to improve")
            }
            Self::ProtectedDiverged(number) => {
                write!(
                    f,
                    "changes {} in a way that the recording cannot judge",
                    count(*number, "protected episode")
                )
            }
            Self::Unreplayable(number) => write!(f, "{} cannot be replayed", episodes(number)),
            Self::Flaky(number) => write!(f, "a native checker is flaky on {}", episodes(number)),
            Self::TextNeedsRuns => write!(f, "only a person or fresh runs can judge a text"),
            Self::TooFewProtected { kind, have, need } => {
                let noun = if *kind == Kind::Checker { "labelled episode" } else { "protected episode" };
                write!(f, "the corpus has {}, and `min_protected` is {need}", count(*have, noun))
            }
            Self::DisturbsUnlabelled { diverged, unlabelled } => {
                write!(
                    f,
                    "changes {diverged} of {}, more than `max_disturbed`",
                    count(*unlabelled, "unlabelled episode")
                )
            }
            Self::Loosens(number) => {
                write!(f, "loosens in {} with no label or mark to support it", episodes(number))
            }
            Self::NarrowsFilters => {
                write!(f, "watches fewer tools or programs than the module that it replaces")
            }
            Self::ReplacesLocked => write!(f, "the module that it replaces is locked"),
            Self::ReplacesUnexercised => {
                write!(
                    f,
                    "the module that it replaces acts on no episode, so nothing shows that its effect is kept"
                )
            }
            Self::FlagsNoFailure => write!(f, "flags no episode labelled fail"),
            Self::Improves { kind, episodes: number, regressed } => {
                let gain = if *kind == Kind::Checker { "is newly right on" } else { "helps in" };
                let loss = if *regressed == 0 {
                    "none".to_owned()
                } else {
                    format!("{regressed}, within `max_regressions`")
                };
                write!(f, "{gain} {} and breaks {loss}", episodes(number))
            }
        }
    }
}
