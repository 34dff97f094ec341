//! Every module that the gate weighed, with its source against the module that it would replace.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Value, json};
use sprag_engine::{Candidate, Example, Result};
use sprag_gate::{Change as Difference, Counts, Decision, Evidence, Outcome, Policy};
use sprag_model::{Digest, Kind, Module};
use sprag_store::{ActiveSet, Actor, Change, Entry, Logged, StoredCase, Weighed};

use crate::corpus::Corpus;
use crate::history::trades;
use crate::html::Blocks;
use crate::note::{Note, Says};
use crate::transcript::Wanted;
use crate::{Sources, diff};

/// All proposals share these equally, but each gets at least the floor.
const CASES: Budget = Budget { total: 50_000, floor: 30 };
const DIFF_BYTES: Budget = Budget { total: 4_000_000, floor: 4_000 };

struct Budget {
    total: usize,
    floor: usize,
}

impl Budget {
    fn each_of(&self, shares: usize) -> usize {
        (self.total / shares.max(1)).max(self.floor)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row<'a> {
    seq: u64,
    time: u64,
    actor: Actor,
    name: &'a str,
    kind: Kind,
    decision: Decision,
    reasons: &'a [String],
    counts: Counts,
    built_here: bool,
    /// The operator's reason for putting it in force, whatever the gate said.
    promoted: Option<&'a str>,
    /// The generation that it made.
    generation: Option<u64>,
    trades: bool,
    #[serde(skip)]
    digest: Digest,
    /// None for a version that never came into force.
    state: Option<State>,
    /// Whether it is in the operator's queue.
    waits: bool,
    witnesses: Vec<Witnessed>,
}

#[derive(Serialize)]
struct Witnessed {
    line: String,
    episode: Option<String>,
}

/// Where a version stands now.
#[derive(Serialize)]
#[serde(tag = "is", rename_all = "lowercase")]
enum State {
    Active,
    /// An agent's edit has gone on top of it, and both judge.
    Floor,
    /// The log entry `seq` took it out of force.
    Ended {
        how: &'static str,
        seq: u64,
    },
}

/// Most cases of a proposal say the same, so each text is written once and referred to by its index.
#[derive(Default)]
struct Words(HashMap<String, usize>);

impl Words {
    fn index(&mut self, text: &str) -> usize {
        let next = self.0.len();
        *self.0.entry(text.to_owned()).or_insert(next)
    }

    fn into_list(self) -> Vec<String> {
        let mut words: Vec<_> = self.0.into_iter().collect();
        words.sort_unstable_by_key(|(_, index)| *index);
        words.into_iter().map(|(text, _)| text).collect()
    }
}

/// Adds a block for each proposal, named by its log entry.
pub fn gather<'a>(
    sources: &Sources,
    log: &'a [Logged],
    corpus: &Corpus,
    wanted: &mut Wanted,
    blocks: &mut Blocks,
) -> Result<Vec<Row<'a>>> {
    let store = sources.engine.store(sources.operator);
    let waiting: Vec<_> = store.waiting()?.iter().map(|entry| entry.seq).collect();
    let shares = log.iter().filter(|logged| logged.entry.weighed().is_some()).count();
    let (mut rows, mut active) = (Vec::<Row>::new(), ActiveSet::default());
    for Logged { entry, .. } in log {
        if let Some(weighed) = entry.weighed() {
            let replaces = active.get(&weighed.module.name).map(|old| old.digest);
            let source = |digest| sources.engine.without_secrets(store.artifact(digest)?.package());
            let (old, new) = (replaces.map(source).transpose()?, source(weighed.module.digest)?);
            let diff = diff::between(old.as_ref(), &new, DIFF_BYTES.each_of(shares));

            let (mut words, mut cases, mut telling) = (Words::default(), Vec::new(), Vec::new());
            for stored in sample(store.cases(entry.seq)?, CASES.each_of(shares)) {
                let Some(index) = corpus.index_of(&stored.episode) else { continue };
                let case = stored.evidence.case(&weighed.policy);
                let notes = notes(&weighed.module.name, &stored.evidence, &case.calls, &weighed.policy);
                telling.push((index, notes.first().and_then(|note| note.call)));
                wanted.proposed.entry(index).or_default().extend(notes.iter().cloned());
                let notes = notes
                    .iter()
                    .map(|note| (note.call, note.says, words.index(&note.module), words.index(&note.reason)));
                let notes: Vec<_> = notes.collect();
                cases.push((index, stored.outcome, words.index(case.cause.describe()), notes));
            }
            wanted.add(telling);
            blocks.add(
                &format!("proposal-{}", entry.seq),
                &json!({
                    "digest": weighed.module.digest.short(), "replaces": replaces.map(|digest| digest.short()),
                    "evidence": weighed.evidence, "hermetic": weighed.hermetic, "fixes": weighed.proposal.fixes,
                    "reruns": weighed.proposal.reruns,
                    "examples": failed_examples(sources, weighed, active.get(&weighed.module.name)),
                    "diff": diff, "cases": cases, "words": words.into_list(),
                }),
            );
            let waits = waiting.contains(&entry.seq);
            let old = active.get(&weighed.module.name).filter(|_| waits);
            rows.push(Row { waits, witnesses: witnesses(sources, weighed, old), ..Row::new(entry, weighed) });
        }
        if let Some(made) = entry.generation {
            active = store.generation(made.number)?.set;
            rows.iter_mut().for_each(|row| row.follow(entry, &active, sources));
        }
    }
    Ok(rows)
}

fn load(sources: &Sources, weighed: &Weighed) -> Result<Candidate> {
    let (engine, module) = (sources.engine, &weighed.module);
    Candidate::load(engine.loader(), &module.name, engine.artifact(module.digest)?, weighed.built_here)
}

/// The log quotes no episode, so it says only what sort of change a witness was. Given the version that was
/// replaced, the search is made again for the particulars.
fn witnesses(sources: &Sources, weighed: &Weighed, old: Option<&Module>) -> Vec<Witnessed> {
    let search = |old: &Module| sources.engine.search_witnesses(&old.alone(), &load(sources, weighed)?, None);
    let found = old.filter(|_| !weighed.witnesses.is_empty()).and_then(|old| search(old).ok());
    match found.map(|found| found.witnesses).filter(|found| !found.is_empty()) {
        Some(found) => found.into_iter().map(|it| Witnessed { line: it.line, episode: it.episode }).collect(),
        None => {
            weighed.witnesses.iter().map(|line| Witnessed { line: line.clone(), episode: None }).collect()
        }
    }
}

/// The log only counts the examples that a proposal failed, so they are run again to name them. A version that
/// this release cannot load goes without.
fn failed_examples(sources: &Sources, weighed: &Weighed, old: Option<&Module>) -> Vec<Value> {
    let (engine, proposal) = (sources.engine, &weighed.proposal);
    if proposal.failed_examples + proposal.replaces.map_or(0, |old| old.failed_examples) == 0 {
        return Vec::new();
    }
    let failed = load(sources, weighed).and_then(|it| engine.failed_examples(&it, old, &weighed.policy));
    let named = |example: &Example| json!({ "name": example.name, "check": example.checks.iter().find(|check| !check.passed()) });
    failed.iter().flatten().flatten().map(named).collect()
}

impl<'a> Row<'a> {
    fn new(entry: &'a Entry, weighed: &'a Weighed) -> Self {
        Self {
            seq: entry.seq,
            time: entry.time,
            actor: entry.actor,
            name: &weighed.module.name,
            kind: weighed.module.kind(),
            decision: weighed.decision,
            reasons: &weighed.reasons,
            counts: weighed.tally.all,
            built_here: weighed.built_here,
            promoted: if let Change::Promote { reason, .. } = &entry.change { Some(reason) } else { None },
            generation: entry.generation.map(|made| made.number),
            trades: trades(&weighed.proposal.fixes, weighed.tally.all),
            digest: weighed.module.digest,
            state: None,
            waits: false,
            witnesses: Vec::new(),
        }
    }

    /// `entry` made `active` the set in force.
    fn follow(&mut self, entry: &Entry, active: &ActiveSet, sources: &Sources) {
        let module = active.get(self.name);
        if module.is_some_and(|module| module.digest == self.digest) {
            self.state = Some(State::Active);
        } else if module.and_then(|module| module.floor.as_ref()).is_some_and(|it| it.digest == self.digest) {
            self.state = Some(State::Floor);
        } else if matches!(self.state, Some(State::Active | State::Floor)) {
            let how = match entry.change {
                Change::Propose(_) | Change::Promote { .. } => "replaced",
                Change::Rollback { .. } => "rolled back",
                Change::Retire { .. } => "retired",
                _ => (sources.wording.change)(&entry.change).0,
            };
            self.state = Some(State::Ended { how, seq: entry.seq });
        }
    }
}

/// At most `most` cases, taking one of each outcome in turn, so that a rare outcome is never crowded out.
fn sample(cases: Vec<StoredCase>, most: usize) -> impl Iterator<Item = StoredCase> {
    let mut seen = HashMap::<Outcome, usize>::new();
    let mut ranked = Vec::new();
    for case in cases {
        let rank = seen.entry(case.outcome).or_default();
        *rank += 1;
        ranked.extend((*rank <= most).then_some((*rank, case)));
    }
    ranked.sort_by_key(|(rank, case)| (*rank, case.outcome));
    ranked.into_iter().take(most).map(|(_, case)| case)
}

/// What the proposal changes in one episode, with the calls that decided the outcome first.
fn notes(name: &str, evidence: &Evidence, deciding: &[u32], policy: &Policy) -> Vec<Note> {
    if let Some(trouble) = &evidence.trouble {
        return vec![Note::of_stop(trouble.call, &trouble.module, &trouble.stop)];
    }
    let freed = |note| Note { says: Says::Free, ..note };
    match &evidence.change {
        Difference::Rule { calls, .. } => {
            let mut calls: Vec<_> = calls.iter().collect();
            calls.sort_by_key(|change| deciding.binary_search(&change.call).is_err());
            let notes = calls.into_iter().filter_map(|change| {
                let note = |block| Note::of_block(change.call, block);
                change.after.as_ref().map(note).or_else(|| change.before.as_ref().map(note).map(freed))
            });
            notes.collect()
        }
        Difference::Checker { old, new, .. } => {
            let note = |answer| Note::of_score(name, answer, policy);
            note(new).or_else(|| note(old).map(freed)).into_iter().collect()
        }
    }
}
