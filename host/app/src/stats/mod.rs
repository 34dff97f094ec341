//! What each module did live, and whether that helped.
//!
//! What happened is read from the rulings that were recorded with each call. What would have happened comes
//! from replaying the active set. The two are never added up.

mod episode;

use std::collections::BTreeMap;
use std::ops::AddAssign;

use anyhow::Result;
use serde::Serialize;
use sprag_model::text::nearest;
use sprag_model::{Authority, Kind, Module, Time};

use self::episode::{Counted, Counter};
use crate::{App, refusal};

/// How many of the failures that no rule accounts for are named.
const MOST_NAMED: usize = 100;

#[derive(Debug, Default, Serialize)]
pub struct Stats {
    pub since: Option<Time>,
    pub episodes: u64,
    pub calls: u64,
    /// Episodes with no recorded time. They count neither since a time, nor before or after one.
    pub undated: u64,
    /// Live runs that are under way, and so not yet counted.
    pub running: u64,
    /// The active modules, and then those that acted live and are no longer active.
    pub modules: Vec<ModuleStats>,
    pub failures: Failures,
}

#[derive(Debug, Serialize)]
pub struct ModuleStats {
    pub name: String,
    pub kind: Kind,
    /// These two are None for a module that is no longer active.
    pub authority: Option<Authority>,
    /// Since when some version has been active without a break.
    pub in_force_since: Option<Time>,
    #[serde(flatten)]
    pub counts: Counts,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Counts {
    /// Live calls that it denied with firm authority, asked about, and objected to.
    pub blocks: u64,
    pub asks: u64,
    pub objections: u64,
    /// Blocks of a call that was not blocked again, and objections on which the agent did not insist.
    pub changed_course: u64,
    pub insisted: u64,
    /// Calls that went ahead because of shadow mode.
    pub shadowed: u64,
    /// Other calls that it did not stop at the time, and that the active version would stop.
    pub would_have_stopped: u64,
    /// Episodes that the active version of a checker fails.
    pub flagged: u64,
    /// Failed episodes in which it stopped a call, or would have.
    pub failures: u64,
    pub before: Period,
    pub after: Period,
}

/// The time before a module came into force, or the time since.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Period {
    /// Of all calls for a rule, those that its active version stops. Of episodes for a checker, those it fails.
    pub hits: Rate,
    /// Of the episodes with a label or a score.
    pub failed: Rate,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Rate {
    pub count: u64,
    pub of: u64,
}

/// Episodes that are labelled `fail`, or that have no label and that a checker fails.
#[derive(Debug, Default, Serialize)]
pub struct Failures {
    pub total: u64,
    /// Those in which some rule stopped a call, or would have.
    pub accounted_for: u64,
    /// The newest of the others.
    pub unaccounted: Vec<String>,
}

impl Rate {
    fn note(&mut self, holds: bool) {
        *self += Self { count: holds.into(), of: 1 };
    }
}

impl AddAssign for Rate {
    fn add_assign(&mut self, other: Self) {
        (self.count, self.of) = (self.count + other.count, self.of + other.of);
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.blocks += other.blocks;
        self.asks += other.asks;
        self.objections += other.objections;
        self.changed_course += other.changed_course;
        self.insisted += other.insisted;
        self.shadowed += other.shadowed;
        self.would_have_stopped += other.would_have_stopped;
        self.flagged += other.flagged;
        self.failures += other.failures;
        for (period, other) in [(&mut self.before, other.before), (&mut self.after, other.after)] {
            period.hits += other.hits;
            period.failed += other.failed;
        }
    }
}

impl App {
    /// Of every module, or of the one with this name. It counts the episodes that the actor may see.
    pub fn stats(&self, name: Option<&str>, since: Option<Time>) -> Result<Stats> {
        let (engine, active) = (&self.engine, self.engine.active()?.set.modules);
        let (corpus, started) = (engine.corpus()?, self.in_force_since()?);
        let mut shadowed = BTreeMap::new();
        corpus.each_episode(|episode| {
            shadowed.extend(Some((episode.id, corpus.shadowed(&episode)?)).filter(|it| !it.1.is_empty()));
            anyhow::Ok(())
        })?;
        let policy = engine.settings()?.policy;
        let counter = Counter { active: &active, started: &started, shadowed: &shadowed, since, policy };

        let mut stats = Stats { since, ..Stats::default() };
        let (mut counts, mut unaccounted) = (BTreeMap::<_, Counts>::new(), BTreeMap::new());
        let gather = |counted: Counted| {
            stats.undated += u64::from(counted.time.is_none());
            if counted.time < since {
                return;
            }
            (stats.episodes, stats.calls) = (stats.episodes + 1, stats.calls + counted.calls);
            stats.failures.total += u64::from(counted.failed);
            if counted.modules.values().any(|counts| counts.failures > 0) {
                stats.failures.accounted_for += 1;
            } else if counted.failed {
                unaccounted.insert((counted.time, counted.id), counted.name);
            }
            counted.modules.into_iter().for_each(|(name, more)| *counts.entry(name).or_default() += more);
        };
        engine.survey(&engine.panel(&active), &[], |surveyed| Ok(counter.count(&surveyed)?), gather)?;
        stats.failures.unaccounted = unaccounted.into_values().rev().take(MOST_NAMED).collect();
        for run in sprag_live::running(engine.folder())? {
            stats.running += u64::from(corpus.sees_run(&run.name)?);
        }

        let in_force = |module: &Module| ModuleStats {
            name: module.name.clone(),
            kind: module.kind(),
            authority: Some(module.authority),
            in_force_since: started.get(&module.name).copied(),
            counts: counts.remove(&module.name).unwrap_or_default(),
        };
        stats.modules = active.iter().map(in_force).collect();
        let gone = |(name, counts)| ModuleStats {
            name,
            kind: Kind::Rule,
            authority: None,
            in_force_since: None,
            counts,
        };
        stats.modules.extend(counts.into_iter().map(gone));
        name.map_or(Ok(()), |name| keep_only(name, &mut stats.modules))?;
        Ok(stats)
    }

    fn in_force_since(&self) -> Result<BTreeMap<String, Time>> {
        let (store, mut since) = (self.records()?, BTreeMap::new());
        for entry in store.log(None)?.into_iter().map(|logged| logged.entry) {
            let time = Time::from_unix_millis(entry.time.cast_signed().saturating_mul(1000));
            let Some((made, time)) = entry.generation.zip(time) else { continue };
            let start = |module: Module| {
                let start = since.get(&module.name).copied().unwrap_or(time);
                (module.name, start)
            };
            since = store.generation(made.number)?.set.modules.into_iter().map(start).collect();
        }
        Ok(since)
    }
}

fn keep_only(name: &str, modules: &mut Vec<ModuleStats>) -> Result<()> {
    let hint = nearest(name, modules.iter().map(|module| &module.name))
        .map_or_else(|| "`sprag stats` lists them all".into(), |near| format!("did you mean `{near}`?"));
    modules.retain(|module| module.name == name);
    anyhow::ensure!(!modules.is_empty(), refusal!("no module `{name}` is active or has acted"; "{hint}"));
    Ok(())
}
