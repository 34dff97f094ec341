//! One pass over the episodes, under the active set and under each starter.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;
use serde_json::{Value, json};
use sprag_engine::{Result, Surveyed};
use sprag_gate::{Evidence, Outcome, Policy, Run};
use sprag_model::{Kind, Label, Module, Stop};
use sprag_store::{ActiveSet, StoredEpisode};

use crate::Sources;
use crate::note::Note;

/// Where an episode stands under the active set: the first that fits, and the most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Band {
    // The gate's outcome for the active rules, against having none.
    Faulted,
    Regressed,
    Unreplayable,
    Improved,
    Diverged,
    // The active rules change nothing.
    Starter,
    Flagged,
    Hinted,
    Fail,
    Pass,
    Unlabelled,
}

pub struct Seen {
    pub stored: StoredEpisode,
    pub standing: Band,
    pub protected: bool,
    /// What the active modules say of it, and then the starters.
    pub notes: Vec<Note>,
    /// How many of the notes are those of active modules.
    active_notes: usize,
}

pub struct Corpus {
    /// In the order of arrival. The page refers to an episode by its index here.
    pub episodes: Vec<Seen>,
    by_name: HashMap<String, usize>,
    /// For each active rule, the number of calls that passed its filters.
    pub judged: HashMap<String, u64>,
}

#[derive(Default, Serialize)]
pub struct Stopped {
    calls: usize,
    episodes: usize,
}

impl Corpus {
    pub fn survey(sources: &Sources, active: &ActiveSet, policy: &Policy) -> Result<Self> {
        let rules: Vec<&Module> =
            active.modules.iter().filter(|module| module.kind() == Kind::Rule).collect();
        let visit = |surveyed: Surveyed| {
            let calls = || (0..surveyed.episode.calls).map(|index| surveyed.recording.call(index));
            let judged =
                |rule: &&Module| calls().filter(|call| call.wakes(&rule.manifest) == Ok(true)).count();
            Ok((Seen::of(&surveyed, policy), rules.iter().map(judged).collect()))
        };
        let (mut episodes, mut judged) = (Vec::new(), vec![0; rules.len()]);
        let panel = sources.engine.panel(&active.modules);
        // The survey's threads may see episodes that arrived after the report's view of the store was fixed.
        let known = sources.engine.store(sources.operator).episode_ids()?;
        sources.engine.survey(&panel, sources.starters, visit, |(seen, calls): (Seen, Vec<usize>)| {
            if !known.contains(&seen.stored.id) {
                return;
            }
            episodes.push(seen);
            judged.iter_mut().zip(calls).for_each(|(sum, calls)| *sum += calls as u64);
        })?;
        episodes.sort_unstable_by_key(|seen| seen.stored.id);
        Ok(Self {
            by_name: episodes.iter().map(|seen| seen.stored.name.clone()).zip(0..).collect(),
            episodes,
            judged: rules.iter().map(|rule| rule.name.clone()).zip(judged).collect(),
        })
    }

    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    pub fn standings(&self) -> BTreeMap<Band, u64> {
        let mut counts = BTreeMap::new();
        self.episodes.iter().for_each(|seen| *counts.entry(seen.standing).or_default() += 1);
        counts
    }

    /// The distinct calls that the active rules would have stopped, and the same for the starters.
    pub fn stopped(&self) -> Value {
        let mut totals = [Stopped::default(), Stopped::default()];
        for seen in &self.episodes {
            let (active, starters) = seen.notes.split_at(seen.active_notes);
            for (total, notes) in totals.iter_mut().zip([active, starters]) {
                let stops = notes.iter().filter(|note| note.says.stops());
                let calls: BTreeSet<_> = stops.filter_map(|note| note.call).collect();
                total.calls += calls.len();
                total.episodes += usize::from(!calls.is_empty());
            }
        }
        json!({ "active": totals[0], "starters": totals[1] })
    }

    /// Every name, and the episodes of each standing.
    pub fn listing(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Listing<'a> {
            names: Vec<&'a str>,
            standings: BTreeMap<Band, Vec<usize>>,
        }
        let mut standings = BTreeMap::<_, Vec<_>>::new();
        for (index, seen) in self.episodes.iter().enumerate() {
            standings.entry(seen.standing).or_default().push(index);
        }
        Listing { names: self.episodes.iter().map(|seen| &*seen.stored.name).collect(), standings }
    }
}

impl Seen {
    fn of(surveyed: &Surveyed, policy: &Policy) -> Self {
        let Surveyed { episode, run, alone, .. } = *surveyed;
        let mut notes: Vec<_> = Note::all_of(run, policy).collect();
        let active_notes = notes.len();
        notes.extend(alone.iter().flat_map(|run| Note::all_of(run, policy)));
        let (label, recorded) = (episode.annotations.label, run.recorded_score());
        let standing = match (outcome(episode, run, policy), label) {
            (Outcome::Faulted, _) => Band::Faulted,
            (Outcome::Regressed, _) => Band::Regressed,
            (Outcome::Unreplayable, _) => Band::Unreplayable,
            (Outcome::Improved, _) => Band::Improved,
            (Outcome::Diverged, _) => Band::Diverged,
            _ if notes.len() > active_notes => Band::Starter,
            _ if policy.flags(recorded) => Band::Flagged,
            _ if episode.hints > 0 => Band::Hinted,
            (_, Some(Label::Fail)) => Band::Fail,
            (_, Some(Label::Pass)) => Band::Pass,
            (_, None) => Band::Unlabelled,
        };
        let protected = sprag_gate::Baseline { label, recorded, active: run.score() }.protected(policy);
        Self { stored: episode.clone(), standing, protected, notes, active_notes }
    }
}

fn outcome(episode: &StoredEpisode, run: &Run, policy: &Policy) -> Outcome {
    let trouble = run.troubles().map(|trouble| match trouble.stop {
        Stop::Fault(_) => Outcome::Faulted,
        _ => Outcome::Unreplayable,
    });
    // No rule has the empty name, so none counts as the one that is replaced.
    let compared =
        || Evidence::of_rule("", &episode.annotations, &run.without_rules(), run).case(policy).outcome();
    trouble.min().unwrap_or_else(compared)
}
