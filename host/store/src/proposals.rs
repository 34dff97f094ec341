//! Every module that was weighed, with the evidence on it.

use std::collections::HashSet;

use sprag_gate::{Evidence, Outcome};
use sprag_model::{Artifact, Digest, Kind, Module};

use crate::columns::{Json, Word, number};
use crate::{Error, Result, Store, Transaction};

/// An episode that a proposal did not leave unchanged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredCase {
    pub episode: String,
    pub outcome: Outcome,
    pub evidence: Evidence,
}

impl Store {
    pub fn artifact(&self, module: Digest) -> Result<Artifact> {
        Artifact::parse(self.blob(module)?)
            .map_err(|cause| Error::Damaged(format!("module {module}: {cause}")))
    }

    /// The log entries that weighed a module of this name, oldest first, with the module as it was.
    pub fn proposals(&self, name: &str) -> Result<Vec<(u64, Module)>> {
        let sql = "SELECT seq, module FROM proposals WHERE name = ? ORDER BY seq";
        self.all(sql, [name], |row| Ok((number(row, 0)?, row.get::<_, Json<_>>(1)?.0)))
    }

    /// The name of every module that was ever weighed.
    pub fn module_names(&self) -> Result<Vec<String>> {
        self.all("SELECT DISTINCT name FROM proposals ORDER BY name", [], |row| row.get(0))
    }

    /// The kind that a name has had since it was first active.
    pub fn kind_of(&self, name: &str) -> Result<Option<Kind>> {
        let sql = "SELECT module FROM proposals WHERE name = ? AND activated LIMIT 1";
        self.first(sql, [name], |row| Ok(row.get::<_, Json<Module>>(0)?.0.kind()))
    }

    /// The cases of log entry `seq`, but for those of episodes that have been forgotten.
    pub fn cases(&self, seq: u64) -> Result<Vec<StoredCase>> {
        self.all(
            "SELECT episode, outcome, evidence FROM cases WHERE seq = ? ORDER BY rowid",
            [seq.cast_signed()],
            |row| {
                Ok(StoredCase {
                    episode: row.get(0)?,
                    outcome: row.get::<_, Word<_>>(1)?.0,
                    evidence: row.get::<_, Json<_>>(2)?.0,
                })
            },
        )
    }

    /// The episodes that a module of this name was known to break when it was put in force.
    pub fn accepted_breaks(&self, name: &str) -> Result<HashSet<String>> {
        let sql = "SELECT episode FROM proposals JOIN cases USING (seq)
                   WHERE name = ? AND activated AND outcome IN ('regressed', 'faulted')";
        self.all(sql, [name], |row| row.get(0))
    }
}

impl Transaction<'_> {
    /// Keeps a weighed module and its cases. If it is to be put in force, activate it first.
    pub fn keep_proposal<'c>(
        &self,
        module: &Module,
        artifact: &Artifact,
        cases: impl IntoIterator<Item = (&'c str, Outcome, &'c Evidence)>,
    ) -> Result<()> {
        let seq = self.seq()?.cast_signed();
        self.put_pinned(artifact.bytes())?;
        let row = (seq, &module.name, module.digest.0, self.generation.is_some(), Json(module));
        self.run("INSERT INTO proposals VALUES (?, ?, ?, ?, ?)", row)?;
        for (episode, outcome, evidence) in cases {
            self.run(
                "INSERT INTO cases VALUES (?, ?, ?, ?)",
                (seq, episode, outcome.as_str(), Json(evidence)),
            )?;
        }
        Ok(())
    }
}
