//! Withdraws a provisional rule that has proved wrong, and makes one firm that has proved right.

use serde::Serialize;
use sprag_gate::probation::{Outcome, Record};
use sprag_model::{Authority, Digest, Module};
use sprag_store::probation::{Ended, Objections};
use sprag_store::{Actor, Change, Store, Transaction};

use crate::{Engine, Error, Operator, Result, Settings};

/// The evidence on one provisional rule.
#[derive(Clone, Debug, Serialize)]
pub struct Probation {
    pub name: String,
    pub digest: Digest,
    #[serde(flatten)]
    pub record: Record,
    /// What the evidence calls for, in a store that `signed_only` keeps from doing it.
    pub due: Option<Outcome>,
    /// The episodes that speak against it.
    pub against: Vec<String>,
}

impl Probation {
    /// Of each provisional rule in force.
    pub fn all(store: &Store) -> Result<Vec<Self>> {
        Ok(read(store)?.map(|(_, all)| all).unwrap_or_default())
    }

    /// Ends each probation that its evidence has decided. It never waits: while another process writes, that
    /// is left for the next caller.
    pub fn look(store: &Store) -> Result<()> {
        while let Some((index, all)) = store.snapshot(|| read(store))? {
            if all.iter().all(|rule| rule.due.is_none()) || Settings::of(store)?.shipping.signed_only {
                return Ok(store.refresh_objections(&index)?);
            }
            let Some(writing) = store.try_write()? else { break };
            // The store may have moved before the lock was taken.
            let Some((index, all)) = read(&writing)? else { break };
            let Some((outcome, rule)) = all.into_iter().find_map(|rule| Some((rule.due?, rule))) else {
                break;
            };
            rule.end(writing, index, outcome)?;
        }
        Ok(())
    }

    fn end(self, mut writing: Transaction, mut index: Objections, outcome: Outcome) -> Result<()> {
        let active = writing.active()?;
        let in_its_place = active.set.get(&self.name).and_then(|rule| match outcome {
            Outcome::Firm => Some(Module { authority: Authority::Firm, last_firm: None, ..rule.clone() }),
            Outcome::Withdrawn => rule.beneath(),
        });
        let set = in_its_place.map_or_else(|| active.set.without(&self.name), |rule| active.set.with(rule));
        writing.activate(set, Some(active.number))?;
        index.forget(self.digest);
        writing.keep_objections(&index)?;
        let ended =
            Ended { name: self.name, digest: self.digest, record: self.record, episodes: self.against };
        let change = if outcome == Outcome::Firm { Change::Confirm(ended) } else { Change::Withdraw(ended) };
        writing.commit(Actor::Operator, change)?;
        Ok(())
    }
}

/// None where no rule is provisional, which costs one query.
fn read(store: &Store) -> Result<Option<(Objections, Vec<Probation>)>> {
    let active = store.active()?.set;
    if active.provisional().next().is_none() {
        return Ok(None);
    }
    let (index, pass_score) = (store.objections()?, Settings::of(store)?.policy.pass_score);
    let of_one = |rule: &Module| {
        let episodes = store.testimonies(&index, rule, pass_score)?;
        let record: Record = episodes.iter().map(|(_, testimony)| *testimony).collect();
        let against = episodes.into_iter().filter(|(_, testimony)| testimony.is_against());
        let against = against.map(|(episode, _)| episode.name).collect();
        Ok(Probation { name: rule.name.clone(), digest: rule.digest, record, due: record.outcome(), against })
    };
    let all = active.provisional().map(of_one).collect::<Result<_>>()?;
    Ok(Some((index, all)))
}

impl Engine {
    /// Takes the version `digest` of a rule out of force, and leaves the one beneath it, if there is one.
    pub fn withdraw(&self, _: Operator, name: &str, digest: Digest) -> Result<()> {
        let writing = self.store.write()?;
        if writing.active()?.set.get(name).is_none_or(|rule| rule.digest != digest) {
            return Err(Error::NotActive { name: format!("{name}@{}", digest.short()), nearest: None });
        }
        let (index, all) = read(&writing)?.unwrap_or_default();
        let record =
            all.into_iter().find(|rule| rule.name == name).map(|rule| rule.record).unwrap_or_default();
        let rule = Probation { name: name.to_owned(), digest, record, due: None, against: Vec::new() };
        rule.end(writing, index, Outcome::Withdrawn)
    }

    /// Logs the operator's answer to an edit that waited.
    pub fn settle(&self, _: Operator, name: &str, digest: Digest, accepted: bool) -> Result<()> {
        self.store
            .write()?
            .commit(Actor::Operator, Change::Settle { name: name.to_owned(), digest, accepted })?;
        Ok(())
    }
}
