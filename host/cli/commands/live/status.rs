//! The live part of `status`.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use sprag_engine::Visibility;
use sprag_live::{Pause, Running, Sighting, has_objected};
use sprag_model::text::count;
use sprag_model::{Kind, Module};
use sprag_store::Store;

use super::host::Host;
use super::tracking::{Standing, State, standings};
use crate::page::{Page, Tone};

#[derive(Serialize)]
pub struct LiveStatus {
    paused: bool,
    /// Runs that are under way, and so not yet in the corpus.
    running: Vec<Running>,
    /// For each rule, the calls that it would have blocked, but for shadow mode.
    shadowed: BTreeMap<String, u64>,
    /// The active rules that have never objected to a live call. Empty until there has been a live event.
    never_fired: Vec<String>,
    tracked: Vec<Standing>,
}

impl LiveStatus {
    pub fn of(store: &Store, active: &[Module]) -> Result<Self> {
        let folder = store.folder();
        let is_live = Host::ALL.iter().any(|host| Sighting::last(folder, host.as_str()).is_some());
        let is_idle =
            |module: &&Module| is_live && module.kind() == Kind::Rule && !has_objected(folder, module.digest);
        let (visibility, mut running) = (Visibility::of(store, crate::context::actor()?)?, Vec::new());
        for run in sprag_live::running(folder)? {
            running.extend(visibility.sees_run(store, &run.name)?.then_some(run));
        }
        Ok(Self {
            paused: Pause::of(folder).is_on(),
            running,
            shadowed: store.shadowed_by_rule()?.into_iter().collect(),
            never_fired: active.iter().filter(is_idle).map(|module| module.name.clone()).collect(),
            tracked: standings(store, &super::workspace(&std::env::current_dir()?))?,
        })
    }

    pub fn write(&self, page: &mut Page) {
        if !self.running.is_empty() {
            let calls = count(self.running.iter().map(|run| run.calls).sum(), "call");
            page.line(format!("Under way: {} with {calls}", count(self.running.len() as u64, "live run")));
        }
        if !self.shadowed.is_empty() {
            let rules: Vec<_> = self
                .shadowed
                .iter()
                .map(|(rule, calls)| format!("{} by {rule}", count(*calls, "call")))
                .collect();
            page.line(format!("Would have been blocked, but for shadow mode: {}", rules.join(", ")));
        }
        if !self.never_fired.is_empty() {
            page.line(format!("Never fired on a live call: {}", self.never_fired.join(", ")));
        }
        if self.paused {
            page.put(Tone::Doubtful, "PAUSED").line("  no live call is judged");
        }
        tracked(page, &self.tracked);
    }

    pub fn steps(&self) -> Vec<(String, &'static str)> {
        let resume = self.paused.then(|| ("sprag resume".into(), "judge live calls again"));
        resume.into_iter().chain(tracking_steps(&self.tracked)).collect()
    }
}

pub fn tracked(page: &mut Page, tracked: &[Standing]) {
    let row = |standing: &Standing| {
        let (tone, state) = match standing.state {
            State::Admitted => (Tone::Faint, "as in force"),
            State::Changed => (Tone::Doubtful, "changed on disk; the change is not in force"),
            State::Missing => (Tone::Doubtful, "missing on disk"),
            State::Retired => (Tone::Faint, "not in force, so not watched"),
        };
        vec![
            (Tone::Strong, standing.name.clone()),
            (Tone::Plain, standing.path.display().to_string()),
            (tone, state.to_owned()),
        ]
    };
    if !tracked.is_empty() {
        page.heading("Tracked").table(&tracked.iter().map(row).collect::<Vec<_>>());
    }
}

pub fn tracking_steps(tracked: &[Standing]) -> Vec<(String, &'static str)> {
    let any = |state| tracked.iter().any(|standing| standing.state == state);
    let steps = [
        (any(State::Changed), "--propose", "put the changes to the gate"),
        (any(State::Changed), "--accept", "or put them in force on your own judgement"),
        (any(State::Changed) || any(State::Missing), "--restore", "write the active versions back"),
    ];
    steps
        .into_iter()
        .filter(|step| step.0)
        .map(|(_, option, purpose)| (format!("sprag track {option}"), purpose))
        .collect()
}
