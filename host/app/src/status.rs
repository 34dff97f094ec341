//! What is in force, what has been recorded, and what is going on live.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use sprag_engine::Probation;
use sprag_live::{Pause, Running, has_fired};
use sprag_model::{Kind, Module};
use sprag_store::{Generation, Totals};

use crate::App;
use crate::track::{Background, TrackedModule};

pub struct Status {
    pub active: Generation,
    pub episodes: Totals,
    pub store: PathBuf,
    /// How many edits wait for the operator.
    pub waiting: usize,
    /// The evidence on each provisional rule.
    pub provisional: Vec<Probation>,
    pub live: LiveStatus,
    pub background: Background,
}

#[derive(Serialize)]
pub struct LiveStatus {
    pub paused: bool,
    /// Runs that are under way, and so not yet in the corpus.
    pub running: Vec<Running>,
    /// For each rule, the calls that it would have blocked, but for shadow mode.
    pub shadowed: BTreeMap<String, u64>,
    /// The active rules that have never objected to a live call. Empty until there has been a live event.
    pub never_fired: Vec<String>,
    pub tracked: Vec<TrackedModule>,
    pub suites: Vec<crate::suite::TrackedSuite>,
}

impl App {
    pub fn status(&self) -> Result<Status> {
        let background = self.background()?;
        let (corpus, folder) = (self.engine.corpus()?, self.engine.folder());
        let (active, episodes) =
            corpus.at_one_moment(|| anyhow::Ok((self.engine.active()?, corpus.totals()?)))?;
        let is_live = sprag_live::LastEvent::any(folder);
        let is_idle =
            |module: &&Module| is_live && module.kind() == Kind::Rule && !has_fired(folder, module.digest);
        let mut running = Vec::new();
        for run in sprag_live::running(folder)? {
            running.extend(corpus.sees_run(&run.name)?.then_some(run));
        }
        let live = LiveStatus {
            paused: Pause::of(folder).is_on(),
            running,
            shadowed: self.records()?.shadowed_by_rule()?.into_iter().collect(),
            never_fired: active
                .set
                .modules
                .iter()
                .filter(is_idle)
                .map(|module| module.name.clone())
                .collect(),
            tracked: self.tracked()?,
            suites: self.suites()?,
        };
        let mut provisional = Probation::all(&self.records()?)?;
        for rule in &mut provisional {
            rule.against.retain(|episode| matches!(corpus.find(episode), Ok(Some(_))));
        }
        Ok(Status {
            active,
            episodes,
            store: folder.to_owned(),
            waiting: self.waiting()?,
            provisional,
            live,
            background,
        })
    }
}
