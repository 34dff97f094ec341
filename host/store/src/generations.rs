//! The active set and its history.

use serde::{Deserialize, Serialize};
use sprag_model::{Authority, Digest, Kind, Module};

use crate::columns::{Json, Word, json};
use crate::shipping::SIGNED_ONLY;
use crate::{Actor, Error, GenerationRef, Result, Store, Transaction};

/// The modules with persistent authority.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ActiveSet {
    /// Oldest first. A replacement keeps the place of its name.
    pub modules: Vec<Module>,
}

impl ActiveSet {
    pub fn get(&self, name: &str) -> Option<&Module> {
        self.modules.iter().find(|module| module.name == name)
    }

    pub fn provisional(&self) -> impl Iterator<Item = &Module> {
        self.modules.iter().filter(|module| !module.authority.is_firm())
    }

    #[must_use]
    pub fn with(&self, module: Module) -> Self {
        let mut set = self.clone();
        match set.modules.iter_mut().find(|old| old.name == module.name) {
            Some(old) => *old = module,
            None => set.modules.push(module),
        }
        set
    }

    #[must_use]
    pub fn without(&self, name: &str) -> Self {
        let mut set = self.clone();
        set.modules.retain(|module| module.name != name);
        set
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Generation {
    /// The empty set of a new store is generation 1.
    pub number: u64,
    /// The generation that a rollback from this one restores.
    pub before: Option<u64>,
    #[serde(flatten)]
    pub set: ActiveSet,
}

fn generation(row: &rusqlite::Row) -> rusqlite::Result<Generation> {
    Ok(row.get::<_, Json<_>>(0)?.0)
}

impl Store {
    /// The generation in force.
    pub fn active(&self) -> Result<Generation> {
        self.newest_generation()?.ok_or_else(|| Error::Damaged("it has no active set".into()))
    }

    pub fn generation(&self, number: u64) -> Result<Generation> {
        match self.first(
            "SELECT body FROM generations WHERE number = ?",
            [number.cast_signed()],
            generation,
        )? {
            Some(found) => Ok(found),
            None => Err(Error::UnknownGeneration { number, newest: self.active()?.number }),
        }
    }

    /// `module` as it would stand in force if `actor` put it there. An agent's rule goes on top of the version
    /// that a person last put in force, and a provisional one on top of the last firm one too.
    pub fn stacked(&self, module: &Module, actor: Actor, authority: Authority) -> Result<Module> {
        let (module, active) = (Module { authority, ..module.alone() }, self.active()?.set);
        let is_stacked = actor != Actor::Operator && module.kind() == Kind::Rule && !module.is_envelope();
        let Some(old) = active.get(&module.name).filter(|_| is_stacked) else { return Ok(module) };
        let top = Box::new(Module { authority: old.authority, ..old.alone() });
        let (floor, last_firm) = match () {
            () if old.floor.is_none() && self.put_in_force_by(old)? == Some(Actor::Operator) => {
                (Some(top), None)
            }
            () if old.authority.is_firm() => (old.floor.clone(), Some(top)),
            () => (old.floor.clone(), old.last_firm.clone()),
        };
        Ok(Module { floor, last_firm: last_firm.filter(|_| !authority.is_firm()), ..module })
    }

    fn put_in_force_by(&self, module: &Module) -> Result<Option<Actor>> {
        let sql = "SELECT body ->> 'actor' FROM proposals JOIN log USING (seq)
                   WHERE name = ? AND digest = ? AND activated ORDER BY seq DESC LIMIT 1";
        self.first(sql, (&module.name, module.digest.0), |row| Ok(row.get::<_, Word<_>>(0)?.0))
    }

    fn newest_generation(&self) -> Result<Option<Generation>> {
        self.first("SELECT body FROM generations ORDER BY number DESC LIMIT 1", [], generation)
    }
}

impl Transaction<'_> {
    /// Makes `set` the next generation. A rollback from it will restore generation `before`.
    pub fn activate(&mut self, set: ActiveSet, before: Option<u64>) -> Result<Generation> {
        if self.settings()?.get(SIGNED_ONLY).is_some_and(|value| value == true) {
            return Err(Error::SignedOnly);
        }
        self.activate_signed(set, before, 1)
    }

    /// For a bundle whose signature the caller has checked. The generation takes the bundle's `number`
    /// unless this store has passed it, so that a fleet counts alike.
    pub fn activate_signed(
        &mut self,
        set: ActiveSet,
        before: Option<u64>,
        number: u64,
    ) -> Result<Generation> {
        let newest = self.newest_generation()?;
        let had_provisional = newest.as_ref().is_some_and(|it| it.set.provisional().next().is_some());
        if !had_provisional && set.provisional().next().is_some() {
            self.begin_probation()?;
        }
        let number = newest.map_or(1, |newest| newest.number + 1).max(number);
        let generation = Generation { number, before, set };
        let body = json(&generation);
        self.generation = Some(GenerationRef { number, digest: Digest::of(&body) });
        self.run("INSERT INTO generations VALUES (?, ?)", (number.cast_signed(), body))?;
        Ok(generation)
    }
}
