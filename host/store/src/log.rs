//! The log. Each entry names the hash of the one before it, and undoing appends.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sprag_gate::{Decision, Policy, Proposal, Tally};
use sprag_model::{Annotations, Digest, Module, keywords};

use crate::columns::{Json, digest, number};
use crate::{Error, Result, Store};

keywords! {
    pub enum Actor { Operator = "operator", Proposer = "proposer" }
}

/// What the gate made of a module, and what that rested on. The corpus, the active set and the
/// settings are those of the entry before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Weighed {
    pub module: Module,
    /// Whether Sprag built the module from the source that it carries.
    pub built_here: bool,
    pub decision: Decision,
    pub reasons: Vec<String>,
    pub evidence: String,
    /// False where a native checker took part.
    pub hermetic: bool,
    pub replay_digest: Digest,
    /// The fingerprint of what ran the modules.
    pub engine: Digest,
    pub policy: Policy,
    pub proposal: Proposal,
    pub tally: Tally,
    /// The version that was in force when it was weighed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<Digest>,
    /// The episode in which the edit was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub episode: Option<String>,
    /// In words that quote no episode.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub witnesses: Vec<String>,
}

/// No change quotes an episode, so the log stays whole when one is forgotten.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum Change {
    Init {
        project: String,
    },
    /// The entry's `filed` blobs list the episodes.
    Import {
        added: u64,
        grown: u64,
        labelled: u64,
    },
    /// Live runs were filed. The entry's `filed` blobs list them.
    Record {
        added: u64,
        grown: u64,
        /// Imported transcripts of their subagents, which they replace.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        dropped: Vec<String>,
        /// For each run that was let stop against a finding, the modules behind it.
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        unmet: BTreeMap<String, Vec<String>>,
    },
    /// Live runs passed the `retention` setting.
    Expire {
        episodes: Vec<String>,
    },
    /// With no path, the module is no longer tracked.
    Track {
        name: String,
        path: Option<std::path::PathBuf>,
    },
    /// An agent's edit to a tracked module was undone on disk. The blob `files` keeps it.
    #[serde(rename = "put-back")]
    PutBack {
        name: String,
        files: Digest,
    },
    Label {
        episodes: BTreeMap<String, Annotations>,
    },
    Forget {
        episodes: Vec<String>,
    },
    /// A value of `null` restores the default.
    Config {
        key: String,
        value: Value,
    },
    Propose(Box<Weighed>),
    /// The operator put a module in force, whatever the gate said.
    Promote {
        reason: String,
        #[serde(flatten)]
        weighed: Box<Weighed>,
    },
    Retire {
        name: String,
        reason: String,
    },
    Rollback {
        to: u64,
    },
    /// The operator answered for an edit that waited. One that is accepted was promoted just before, merged
    /// with what had been accepted meanwhile.
    Settle {
        name: String,
        digest: Digest,
        accepted: bool,
    },
    /// A provisional rule became firm.
    Confirm(crate::probation::Ended),
    /// A provisional rule left force, and the version beneath it, if any, took its place.
    Withdraw(crate::probation::Ended),
    #[serde(untagged)]
    Weighing(crate::weighing::Change),
    #[serde(untagged)]
    Shipping(crate::shipping::Change),
    #[serde(untagged)]
    Healing(crate::healing::Change),
    #[serde(untagged)]
    Suite(crate::suites::Change),
}

impl Change {
    /// Whether it alters anything that a decision rests on, besides making a generation.
    pub(crate) fn moves(&self) -> bool {
        !matches!(
            self,
            Self::Propose(_)
                | Self::Settle { .. }
                | Self::Track { .. }
                | Self::PutBack { .. }
                | Self::Weighing(_)
                | Self::Shipping(_)
                | Self::Healing(_)
                | Self::Suite(_)
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GenerationRef {
    pub number: u64,
    pub digest: Digest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub seq: u64,
    pub parent: Option<Digest>,
    /// Seconds since 1970.
    pub time: u64,
    pub actor: Actor,
    #[serde(flatten)]
    pub change: Change,
    /// The generation that the change made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub generation: Option<GenerationRef>,
    /// Blobs that list, in order, the episodes that the change put in or took out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub filed: Vec<Digest>,
}

impl Entry {
    pub fn weighed(&self) -> Option<&Weighed> {
        match &self.change {
            Change::Propose(weighed) | Change::Promote { weighed, .. } => Some(weighed),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Logged {
    pub hash: Digest,
    #[serde(flatten)]
    pub entry: Entry,
}

fn logged(row: &rusqlite::Row) -> rusqlite::Result<Logged> {
    Ok(Logged { hash: digest(row, 0)?, entry: row.get::<_, Json<_>>(1)?.0 })
}

impl Store {
    /// The newest `limit` entries, or all, oldest first.
    pub fn log(&self, limit: Option<u32>) -> Result<Vec<Logged>> {
        let sql = "SELECT hash, body FROM (SELECT * FROM log ORDER BY seq DESC LIMIT ?) ORDER BY seq";
        self.all(sql, [limit.map_or(-1, i64::from)], logged)
    }

    pub fn entry(&self, seq: u64) -> Result<Logged> {
        let found = self.first("SELECT hash, body FROM log WHERE seq = ?", [seq.cast_signed()], logged)?;
        found.ok_or_else(|| Error::Damaged(format!("log entry {seq} is missing")))
    }

    pub(crate) fn head(&self) -> Result<Option<(u64, Digest)>> {
        self.first("SELECT seq, hash FROM log ORDER BY seq DESC LIMIT 1", [], |row| {
            Ok((number(row, 0)?, digest(row, 1)?))
        })
    }

    /// The last entry that changed the corpus, the settings or the active set. A decision holds for
    /// as long as this stays the same.
    pub fn position(&self) -> Result<u64> {
        let found = self
            .first("SELECT seq FROM log WHERE moves ORDER BY seq DESC LIMIT 1", [], |row| number(row, 0))?;
        found.ok_or_else(|| Error::Damaged("the log is empty".into()))
    }
}
