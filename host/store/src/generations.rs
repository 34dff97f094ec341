//! The active set and its history.

use serde::{Deserialize, Serialize};
use sprag_model::{Digest, Module};

use crate::columns::{Json, json};
use crate::shipping::SIGNED_ONLY;
use crate::{Error, GenerationRef, Result, Store, Transaction};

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
        let number = self.newest_generation()?.map_or(1, |newest| newest.number + 1).max(number);
        let generation = Generation { number, before, set };
        let body = json(&generation);
        self.generation = Some(GenerationRef { number, digest: Digest::of(&body) });
        self.run("INSERT INTO generations VALUES (?, ?)", (number.cast_signed(), body))?;
        Ok(generation)
    }
}
