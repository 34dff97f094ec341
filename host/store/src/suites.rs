//! The tracked test suites, and the edits to them that wait for the operator. Each list is one row of `meta`.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sprag_model::Digest;

use crate::columns::Json;
use crate::{Actor, Logged, Result, Store, Transaction};

/// Where a suite's files are, and how it is run. Paths start from the project's folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub paths: Vec<String>,
    /// A shell command.
    pub run: String,
    /// The command's working directory.
    pub folder: String,
    pub network: bool,
    /// The command's whole environment.
    pub variables: BTreeMap<String, String>,
    /// How long one run may take.
    pub seconds: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suite {
    #[serde(flatten)]
    pub definition: Definition,
    /// The blob that lists the test files as a person last accepted them.
    pub accepted: Digest,
    /// The log entry of that acceptance.
    pub since: u64,
}

pub type Suites = BTreeMap<String, Suite>;

/// A turn's change to a suite that only the operator can accept. The digests name lists of test files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Held {
    pub name: String,
    pub version: Digest,
    pub episode: String,
    /// The work tree in which it was made.
    pub root: std::path::PathBuf,
    /// Seconds since 1970.
    pub time: u64,
    pub before: Digest,
    pub after: Digest,
    /// What was accepted when it was made.
    pub accepted: Digest,
    /// The old tests that no longer pass. None if the turn's own tests fail.
    pub old: Option<Digest>,
    pub tests: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Change {
    TrackSuite {
        name: String,
        run: String,
        paths: Vec<String>,
        files: Digest,
    },
    UntrackSuite {
        name: String,
    },
    HoldSuite {
        name: String,
        version: Digest,
    },
    /// The tests for which the edit was held pass again.
    ReleaseSuite {
        name: String,
        version: Digest,
    },
    AcceptSuite {
        name: String,
        version: Digest,
        files: Digest,
        reason: String,
    },
    RejectSuite {
        name: String,
        version: Digest,
        files: Digest,
    },
}

/// What the log says of each suite: its command, its paths and its accepted files.
pub(crate) type Logbook = BTreeMap<String, (String, Vec<String>, Digest)>;

impl Change {
    pub(crate) fn play(self, suites: &mut Logbook) {
        match self {
            Self::TrackSuite { name, run, paths, files } => _ = suites.insert(name, (run, paths, files)),
            Self::UntrackSuite { name } => _ = suites.remove(&name),
            Self::AcceptSuite { name, files, .. } => {
                _ = suites.entry(name).and_modify(|suite| suite.2 = files)
            }
            _ => {}
        }
    }
}

impl Store {
    pub(crate) fn suites_as_logged(&self) -> Result<Logbook> {
        let logged =
            |(name, Suite { definition, accepted, .. })| (name, (definition.run, definition.paths, accepted));
        Ok(self.suites()?.into_iter().map(logged).collect())
    }

    pub fn suites(&self) -> Result<Suites> {
        self.listed("suites")
    }

    /// Oldest first.
    pub fn held_suite_edits(&self) -> Result<Vec<Held>> {
        self.listed("suite edits")
    }

    fn listed<T: DeserializeOwned + Default>(&self, key: &str) -> Result<T> {
        let sql = "SELECT value FROM meta WHERE key = ?";
        Ok(self.first(sql, [key], |row| Ok(row.get::<_, Json<T>>(0)?.0))?.unwrap_or_default())
    }
}

impl Transaction<'_> {
    /// Replaces both lists. Read them in this transaction.
    pub fn change_suites(
        self,
        actor: Actor,
        suites: &Suites,
        held: &[Held],
        change: Change,
    ) -> Result<Logged> {
        self.run("INSERT OR REPLACE INTO meta VALUES ('suites', ?)", [Json(suites)])?;
        self.run("INSERT OR REPLACE INTO meta VALUES ('suite edits', ?)", [Json(held)])?;
        self.withdraw_roster()?;
        self.commit(actor, crate::Change::Suite(change))
    }
}
