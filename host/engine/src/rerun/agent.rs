//! Fresh runs by the operator's `agent` command, which repeats sessions that were recorded live.

use std::any::Any;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use sprag_confine::{Finished, Job};
use sprag_gate::Baseline;
use sprag_model::{Episode, Event, Fraction, HostError};
use sprag_store::Store;

use crate::{Engine, Result};

/// What the engine needs of the project, its repository and the hooks in order to repeat a session.
pub trait Agent: Send + Sync {
    /// The sessions whose workspace can be restored.
    fn sessions(&self, store: &Store) -> Result<Vec<Session>, HostError>;

    /// It is called on any thread. The error says what went wrong.
    fn perform(&self, run: AgentRun) -> Result<Performed, String>;
}

pub struct Session {
    pub episode: String,
    pub suites: Suites,
}

/// How the tracked test suites stood when a session last stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suites {
    /// None is tracked.
    None,
    Unknown,
    Passed,
    Failed,
}

impl Suites {
    /// The suites count as one more checker. A session with no score at all counts as failing, so that it is
    /// run in both arms and protects nothing by itself.
    pub(crate) fn added_to(self, recorded: Baseline) -> Baseline {
        let active = match self {
            Self::None => recorded.active,
            Self::Unknown => recorded.active.or(Some(Fraction::ZERO)),
            Self::Passed => recorded.active.or(Some(Fraction::ONE)),
            Self::Failed => Some(Fraction::ZERO),
        };
        Baseline { active, ..recorded }
    }
}

pub struct AgentRun {
    pub episode: String,
    pub prompt: String,
    /// The operator's command.
    pub script: String,
    /// The run's own folder, and the arm's store within it.
    pub folder: PathBuf,
    pub arm: PathBuf,
    /// A shell without arguments, which has the run's variables and limits.
    pub job: Job,
}

pub struct Performed {
    pub finished: Finished,
    /// None if no hook recorded anything.
    pub episode: Option<Episode>,
    /// The files that the run left. They are there for as long as `view` is.
    pub workspace: PathBuf,
    pub view: Box<dyn Any + Send>,
    /// None if no suite is tracked.
    pub suites_pass: Option<bool>,
}

/// A session is one task, which is scored as it ended. So the agent gets all that the user said, at once.
pub(super) fn prompt(episode: &Episode) -> String {
    let said = episode.events.iter().filter_map(|event| match event {
        Event::User(message) => Some(message.text.as_str()),
        _ => None,
    });
    said.collect::<Vec<_>>().join("\n\n")
}

impl Engine {
    #[must_use]
    pub fn with_agent(self, agent: Arc<dyn Agent>) -> Self {
        Self { agent: Some(agent), ..self }
    }

    /// The episodes that fresh runs can repeat.
    pub(crate) fn repeatable(&self) -> Result<Repeatable> {
        if !self.settings()?.weighing.uses_agent() {
            return Ok(Repeatable::All);
        }
        let sessions = self.agent.as_ref().map(|agent| agent.sessions(&self.store)).transpose()?;
        Ok(Repeatable::Sessions(sessions.into_iter().flatten().map(|it| (it.episode, it.suites)).collect()))
    }
}

pub(crate) enum Repeatable {
    /// A runner finds its tasks by their names.
    All,
    Sessions(HashMap<String, Suites>),
}

impl Repeatable {
    /// None if the episode cannot be repeated.
    pub fn get(&self, episode: &str) -> Option<Suites> {
        match self {
            Self::All => Some(Suites::None),
            Self::Sessions(sessions) => sessions.get(episode).copied(),
        }
    }
}
