//! The search for a witness: an input that the old version of a module stops and the new one lets through.
//!
//! Recordings show only what happened, and a hermetic run takes microseconds. So before an edit replaces a
//! module, both versions are run on thousands of changed recordings. `origin` chooses the recordings, `start`
//! learns what the module looks at in each, `vary` makes the changes, `runner` tries them within a budget,
//! and `evidence` sets aside what a label or a mark accounts for.

mod change;
mod describe;
mod evidence;
mod files;
mod input;
mod mutants;
mod origin;
mod runner;
mod search;
mod start;
mod vary;
mod version;

use std::fmt;

use serde::{Deserialize, Serialize};
use sprag_gate::Policy;
use sprag_model::{HostError, Kind, Module, Package};

use self::describe::{Clause, Describer, step_name};
pub use self::mutants::{Mutant, Mutants};
use self::origin::Origin;
use self::runner::Runner;
use self::search::{Found, Searcher};
use self::vary::words::Words;
pub use self::version::Answer;
use self::version::Version;
use crate::judge::panel::Judge;
use crate::{Candidate, Engine, Progress, Result, Scene};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Search {
    /// At most three, which the old version stops for different reasons.
    pub witnesses: Vec<Witness>,
    /// How many inputs were tried.
    pub cases: u64,
    /// False where finding no witness says little: no input reached the old version's checks, or the budget
    /// paid for too few cases.
    pub conclusive: bool,
}

/// Its [`Display`](fmt::Display) is one line for people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Witness {
    /// None for a call that was made up, and for an episode that the actor may not see.
    pub episode: Option<String>,
    /// Such as `ledger.csv is missing`.
    pub change: String,
    pub old: Answer,
    pub new: Answer,
    pub line: String,
    /// The change in words that quote nothing, such as `a file is missing`.
    pub kind: String,
    /// Why the old version stops it.
    pub reason: Option<String>,
}

impl fmt::Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.line)
    }
}

/// The clauses as a statement. A subject that is only a file's name stands bare.
fn statement(clauses: &[Clause]) -> String {
    let one = |Clause { subject, state }: &Clause| {
        let bare = subject
            .strip_prefix('`')
            .and_then(|it| it.strip_suffix('`'))
            .filter(|it| !it.contains(['`', ' ']));
        format!("{} is {state}", bare.filter(|_| !state.starts_with("added")).unwrap_or(subject))
    };
    if clauses.is_empty() {
        "nothing is changed".into()
    } else {
        let mut parts: Vec<_> = clauses.iter().map(one).collect();
        // Clauses that quote nothing may read the same.
        parts.dedup();
        parts.join(" and ")
    }
}

fn contrast(old: Answer, new: Answer) -> String {
    let verb = |answer| match answer {
        Answer::Pass => "passes",
        Answer::Abstain => "abstains",
        Answer::Fail => "fails",
        Answer::Allow => "allows",
        Answer::Ask => "asks",
        Answer::Deny => "denies",
        Answer::Fault => "faults",
    };
    format!("the old version {} and this one {}", verb(old), verb(new))
}

impl Witness {
    /// The same witness with nothing of its episode but the name, as the log may keep it.
    pub fn unquoted(&self) -> Self {
        let line = format!("where {}, {}", self.kind, contrast(self.old, self.new));
        Self { change: self.kind.clone(), line, reason: None, ..self.clone() }
    }

    fn of(Found { start, changes, old, new }: Found, is_rule: bool) -> Result<Option<Self>, HostError> {
        let (describer, origin) = (Describer::new(), &start.origin);
        let reason = describer.reason(&start, &old.reason);
        let Some((old, new)) = old.answer.zip(new.answer) else { return Ok(None) };
        let clauses = describer.clauses(&origin.input, &changes)?;
        let circumstance = match clauses.as_slice() {
            [] if is_rule => {
                format!("on {} as it stands", step_name(&origin.input, origin.input.steps.len() - 1))
            }
            [] => "on the episode as it stands".into(),
            _ => {
                let parts: Vec<_> = clauses.iter().map(|it| format!("{} {}", it.subject, it.state)).collect();
                format!("with {}", parts.join(" and "))
            }
        };
        let witness = Self {
            episode: origin.episode.clone(),
            change: statement(&clauses),
            old,
            new,
            line: format!("{circumstance}, {}", contrast(old, new)),
            kind: statement(&changes.iter().map(|change| change.clause()).collect::<Vec<_>>()),
            reason,
        };
        Ok(Some(if origin.held_out { Self { episode: None, ..witness.unquoted() } } else { witness }))
    }
}

impl Candidate {
    /// None for a text or an envelope, and for a module that faults as it starts.
    fn version(&self, policy: Policy) -> Option<Version> {
        let Some(Judge::Guest(guest)) = self.judge.clone().filter(|_| self.fault.is_none()) else {
            return None;
        };
        Some(Version { guest, manifest: self.module.manifest.clone(), runtime: self.module.runtime, policy })
    }
}

impl Engine {
    /// Looks for inputs that `old` stops and `new` lets through, and that no label or mark accounts for.
    /// `running` is an episode that is not stored yet, with its name.
    pub fn search_witnesses(
        &self,
        old: &Module,
        new: &Candidate,
        running: Option<(&str, &dyn Scene)>,
    ) -> Result<Search> {
        let policy = self.settings()?.policy;
        let Some(second) = new.version(policy).filter(|_| old.kind() == new.module.kind()) else {
            return Ok(Search::default());
        };
        if old.digest == new.module.digest {
            return Ok(Search { conclusive: true, ..Search::default() });
        }
        let replaced = Candidate::load(&self.loader, &old.name, self.store.artifact(old.digest)?, false)?;
        let Some(first) = replaced.version(policy) else { return Ok(Search::default()) };
        (self.on_progress)(Progress { doing: "searching for witnesses", done: 0, total: 0 });
        let packages = [replaced.artifact.package(), new.artifact.package()];
        let (words, is_rule) = (Words::of(&packages), old.kind() == Kind::Rule);

        // The runs of the active set are cached, so choosing by them costs little.
        let active = self.store.active()?.set;
        let is_active = active.get(&old.name).is_some_and(|active| active.digest == old.digest);
        let panel = if is_active { self.panel(&active.modules) } else { replaced.alone() };
        let (approved, stored): (Vec<_>, Vec<_>) =
            self.stored_origins(old, &panel, &policy)?.into_iter().partition(|origin| origin.approved);
        let mut origins =
            running.map(|(name, scene)| Origin::all_of(name, scene, old)).transpose()?.unwrap_or_default();
        origins.extend(approved);
        if is_rule {
            origins.extend(Origin::made_up(old, &words)?);
        }
        origins.extend(Origin::examples(packages[0], old)?);
        origins.extend(stored);
        if packages[0].files.get(Package::EXAMPLES) != packages[1].files.get(Package::EXAMPLES) {
            origins.extend(Origin::examples(packages[1], old)?);
        }

        let mut searcher = Searcher::new(Runner::new(vec![first, second], words, self.threads));
        let mut witnesses = Vec::new();
        for found in searcher.search(origins)? {
            witnesses.extend(Witness::of(found, is_rule)?.filter(|witness| !witnesses.contains(witness)));
        }
        tracing::debug!("the witness search tried {} cases", searcher.runner.cases);
        Ok(Search { witnesses, cases: searcher.runner.cases, conclusive: searcher.is_conclusive() })
    }
}
