use sprag_model::text::did_you_mean;
use sprag_model::{Fault, Hinted, HostError, Kind, NameError};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] sprag_store::Error),
    #[error("{0}, so nothing was decided")]
    Host(#[from] HostError),
    #[error("{0}")]
    Name(#[from] NameError),
    #[error("cannot load `{name}`: {cause}")]
    Refused { name: String, cause: String },
    #[error("`{name}` faults as it starts: {fault}")]
    Broken { name: String, fault: Fault },
    #[error("`{name}` is the name of a {was}, and a name never changes kind")]
    KindChange { name: String, was: Kind, is: Kind },
    #[error("the examples of `{name}` are wrong: {cause}")]
    Examples { name: String, cause: String },
    #[error("no active module is named `{name}`")]
    NotActive { name: String, nearest: Option<String> },
    #[error("no module named `{name}` has been proposed")]
    NeverProposed { name: String, nearest: Option<String> },
    #[error("no version `{version}` of `{name}` has been proposed")]
    NoSuchVersion { name: String, version: String },
    #[error("the proposer has sent another version of `{name}`")]
    TwoVersions { name: String, earlier: String, last: String },
    #[error("this version of `{0}` is active already")]
    AlreadyActive(String),
    #[error("generation {0} is the first, so there is nothing to roll back")]
    NothingToRollBack(u64),
    #[error("the active set is already that of generation {0}")]
    SameGeneration(u64),
    #[error("`{episode}` has no call {call}: it has {calls}, numbered from 1")]
    NoSuchCall { episode: String, call: u32, calls: u32 },
    #[error("call {0} cannot be both bad and good")]
    MarkedTwice(u32),
    #[error("the runner failed on task `{task}`: {cause}, so nothing was decided")]
    Runner { task: String, cause: String },
    #[error("the runner failed on a held-out task, so nothing was decided")]
    HeldOutRun { for_operator: String },
    #[error("the operator has answered for `{0}`, or changed it, while its fresh runs were made")]
    Overtaken(String),
    #[error("there is no runner")]
    NoRunner,
    #[error("the proposer has had its {0} attempts in 24 hours")]
    TooManyAttempts(u64),
    #[error("that takes {needed} runs, and `max_runs` is {allowed}")]
    TooManyRuns { needed: u64, allowed: u64 },
    #[error("no episode has a label or a score, so there is nothing to compare")]
    NothingToCompare,
    #[error("there is no setting `{key}`")]
    UnknownSetting { key: String, nearest: Option<String> },
    #[error("cannot set `{key}`: {cause}")]
    BadSetting { key: String, cause: String },
}

impl Hinted for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Name { .. } => "give another with `--name`",
            Self::KindChange { .. } => "give this one another with `--name`",
            Self::Runner { .. } => "the same command goes on from here",
            Self::HeldOutRun { .. } => "the operator can see why",
            Self::NoRunner { .. } => {
                "set one with `sprag config set runner COMMAND`, or an agent with `sprag config set agent COMMAND`"
            }
            Self::TooManyAttempts { .. } => "wait, or ask the operator to raise `max_attempts`",
            Self::TooManyRuns { .. } => "ask for fewer, or raise it",
            Self::NothingToCompare { .. } => "`sprag review` labels some",
            Self::NotActive { nearest, .. } => &did_you_mean(nearest, "`sprag status` lists them"),
            Self::NeverProposed { nearest, .. } => &did_you_mean(nearest, "give the path of its file"),
            Self::UnknownSetting { nearest, .. } => &did_you_mean(nearest, "`sprag config get` lists them"),
            Self::NoSuchVersion { name, .. } => &format!("`sprag show {name}` lists them"),
            Self::TwoVersions { name, earlier, last } => {
                &format!("give `{name}@{earlier}` for the earlier, or `{name}@{last}` for the last")
            }
            Self::Store(error) => return error.hint(),
            Self::Host(error) => return error.hint(),
            _ => return None,
        };
        Some(hint.to_owned())
    }
}
