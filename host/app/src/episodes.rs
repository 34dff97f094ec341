//! Naming and labelling episodes, among them those that are still under way.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use sprag_engine::{Operator, Probation, Relabel};
use sprag_model::Annotations;

use crate::{App, refusal};

/// Stands for the session that was active last, among those under way.
const RUNNING: &str = "running";

impl App {
    /// The stored episode that `name` stands for. One that is under way is first filed as it now stands, since
    /// that is where a correction happens.
    pub fn episode_named(&self, name: &str) -> Result<String> {
        let store = self.records()?;
        let mut name = name.to_owned();
        if name == RUNNING
            && store.find_episode(RUNNING)?.is_none()
            && self.engine.versions(RUNNING)?.is_empty()
        {
            let latest = sprag_live::running(store.folder())?.into_iter().min_by_key(|run| run.idle_seconds);
            let none = || refusal!("no session is under way"; "`sprag episodes` lists those that have ended");
            name = latest.with_context(none)?.name;
        }
        if sprag_live::file_running(&store, &name)? {
            self.engine.note_running(&name);
        }
        Ok(name)
    }

    pub fn episodes_named(&self, names: &[String]) -> Result<Vec<String>> {
        names.iter().map(|name| self.episode_named(name)).collect()
    }

    /// Makes all of the changes or none, and returns those that changed anything. A label or a mark can
    /// decide a provisional rule, which takes effect at once.
    pub fn label(&self, operator: Operator, changes: &[Relabel]) -> Result<BTreeMap<String, Annotations>> {
        let changed = self.engine.label(operator, changes)?;
        Probation::look(self.engine.store(operator))?;
        Ok(changed)
    }
}
