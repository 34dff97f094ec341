//! What the store keeps of trials and repairs. None of it names or quotes an episode: notices are worked
//! out afresh from the corpus, so they lose whatever is forgotten. Each trial has one row of `meta`, and all
//! else is in the log.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use sprag_gate::Decision;
use sprag_gate::heal::{Course, Repair, Score, Trial};
use sprag_model::Digest;

use crate::columns::{Json, number};
use crate::{Actor, Entry, Logged, Result, Store, Transaction};

/// The `evidence` of the decision that ends a trial.
pub const BY_TRIAL: &str = "trial";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Change {
    /// A trial began. It ends with a decision whose evidence is [`BY_TRIAL`].
    Trial(Box<Trial>),
    Heal(Healing),
}

/// A healer's turn at a notice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Healing {
    pub notice: String,
    /// It answers for the episodes up to this id.
    pub through: i64,
    pub attempts: u32,
    /// The last candidate that was weighed.
    pub candidate: Option<Offered>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offered {
    pub name: String,
    pub digest: Digest,
    pub decision: Decision,
}

impl Store {
    /// The trial that is under way.
    pub fn trial(&self) -> Result<Option<(Trial, Score)>> {
        self.first("SELECT value FROM meta WHERE key = 'trial'", [], |row| Ok(row.get::<_, Json<_>>(0)?.0))
    }

    /// The decisions that ended trials, oldest first.
    pub fn trials_ended(&self) -> Result<Vec<Entry>> {
        let sql =
            "SELECT body FROM proposals JOIN log USING (seq) WHERE body ->> 'evidence' = ? ORDER BY seq";
        self.all(sql, [BY_TRIAL], |row| Ok(row.get::<_, Json<_>>(0)?.0))
    }

    /// Of each live run that was scored, by its id.
    pub fn courses(&self) -> Result<HashMap<i64, Course>> {
        let sql = "SELECT id, notes -> ?1 FROM recorded WHERE notes -> ?1 IS NOT NULL";
        self.all(sql, [Course::NOTE], |row| Ok((row.get(0)?, row.get::<_, Json<_>>(1)?.0)))
    }

    pub fn repairs(&self) -> Result<Vec<Repair>> {
        let (active, trial) = (self.active()?.set, self.trial()?);
        let sql = "SELECT body FROM log WHERE NOT moves AND body ->> 'action' = 'heal'";
        let healings: Vec<Healing> = self.all(sql, [], |row| Ok(row.get::<_, Json<_>>(0)?.0))?;
        let repair = |Healing { notice, mut through, candidate, .. }| {
            let (mut in_force, mut on_trial) = (false, false);
            if let Some(Offered { name, digest, .. }) = candidate {
                on_trial = trial.as_ref().is_some_and(|(trial, _)| trial.module.digest == digest);
                if let Some((then, now)) = self.activated(&name, digest)?.zip(active.get(&name)) {
                    in_force = self.activated(&name, now.digest)?.is_none_or(|now| now >= then);
                    through = through.max(self.last_of_trial(then)?);
                }
            }
            Ok(Repair { notice, through, in_force, on_trial })
        };
        healings.into_iter().map(repair).collect()
    }

    /// If log entry `seq` ended a trial, the id of the newest episode at that time. Its control went on
    /// failing without the module, and that is no news.
    fn last_of_trial(&self, seq: u64) -> Result<i64> {
        let sql = "SELECT value FROM meta WHERE key = 'trial ended ' || ?";
        Ok(self.first(sql, [seq.cast_signed()], |row| row.get(0))?.unwrap_or_default())
    }

    /// The log entry that first put this version in force.
    fn activated(&self, name: &str, module: Digest) -> Result<Option<u64>> {
        let sql =
            "SELECT seq FROM proposals WHERE name = ? AND digest = ? AND activated ORDER BY seq LIMIT 1";
        self.first(sql, (name, module.0), |row| number(row, 0))
    }
}

impl Transaction<'_> {
    pub fn begin_trial(self, actor: Actor, trial: Trial) -> Result<Logged> {
        self.keep_score(&trial, Score::default())?;
        self.withdraw_roster()?;
        self.commit(actor, crate::Change::Healing(Change::Trial(Box::new(trial))))
    }

    pub fn keep_score(&self, trial: &Trial, score: Score) -> Result<()> {
        self.run("INSERT OR REPLACE INTO meta VALUES ('trial', ?)", [Json((trial, score))]).map(drop)
    }

    /// Commit it with the decision.
    pub fn end_trial(&self) -> Result<()> {
        self.run("DELETE FROM meta WHERE key = 'trial'", [])?;
        let last = (self.seq()?.cast_signed(), self.episode_ids()?.end - 1);
        self.run("INSERT INTO meta VALUES ('trial ended ' || ?, ?)", last)?;
        self.withdraw_roster()
    }
}
