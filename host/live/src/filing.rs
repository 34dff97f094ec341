//! Moves finished runs from their journals into the corpus.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::PoisonError;
use std::time::{Duration, Instant};

use serde::Serialize;
use sprag_engine::{Probation, Settings};
use sprag_files::Reachable;
use sprag_gate::heal::{Course, Sign, denials};
use sprag_model::{Blobs, Bytes, Digest, HostError, Packed};
use sprag_store::{Actor, Arrival, Change, Filed, RunNotes, Store, Transaction};

use crate::journal::{Journal, LooseBlobs, PackedBlobs, Phase};
use crate::{Live, Result, Run, secrets, trial};

/// A run that has been silent for this long is filed, whether or not it said that it had ended.
const GIVEN_UP_AFTER: Duration = Duration::from_secs(60 * 60);
/// How many journals are open and locked at once.
const BATCH: usize = 64;
/// How often a server looks through all running episodes.
const SWEEP_EVERY: Duration = Duration::from_secs(10);

/// Marks the stored copy of a run that was still under way, and that a trial has therefore yet to count.
const UNCOUNTED: &str = "uncounted";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Finished,
    UnderWay,
}

/// A run that is not in the corpus as it now stands.
#[derive(Clone, Debug, Serialize)]
pub struct Running {
    pub name: String,
    pub calls: u64,
    pub idle_seconds: u64,
    #[serde(skip)]
    pub call_ids: Vec<String>,
    /// What is wrong with it so far.
    #[serde(skip)]
    pub signs: Vec<Sign>,
}

/// Whether the run `name` is under way, or has yet to be filed.
pub fn has_journal(store: &Path, name: &str) -> bool {
    Journal::path(store, name).exists()
}

/// Whether the run `name` has been filed, or has been silent for so long that it will be.
pub fn is_gone(store: &Path, name: &str) -> bool {
    let written = Journal::path(store, name).metadata().and_then(|found| found.modified());
    written.map_or(true, |time| time.elapsed().is_ok_and(|silence| silence >= GIVEN_UP_AFTER))
}

/// Leaves out a run that is in the middle of a step.
pub fn running(store: &Path) -> Result<Vec<Running>> {
    let mut runs = Vec::new();
    for path in Journal::all(store)? {
        let Some(journal) = Journal::try_open(&path)?.filter(has_events) else { continue };
        let recording = journal.preview(&Packed::default())?;
        let course: Course = journal.contents.state.note(Course::NOTE)?.unwrap_or_default();
        let signs = [denials(&recording)?, course.signs()].concat();
        let id = |call| recording.call(call).id().map(str::to_owned);
        let call_ids = (0..recording.calls()).map(id).collect::<Result<Vec<_>, _>>()?;
        let (name, calls) = (journal.contents.state.name.clone(), call_ids.len() as u64);
        runs.push(Running { name, calls, idle_seconds: journal.idle().as_secs(), call_ids, signs });
    }
    Ok(runs)
}

/// Files every run that has stopped, closed or long been silent, applies the `retention` setting and
/// ends a trial that is over. It never waits: what another process holds is left for the next caller.
pub fn file_finished(store: &Store) -> Result<()> {
    if file_among(store, &Journal::all(store.folder())?)? {
        expire(store)?;
    }
    look(store)
}

/// Files a copy of the run `name` as it now stands, so that it can be shown and marked. The run goes on
/// undisturbed, and its marks stay when it is filed again. False if no such run is under way.
pub fn file_running(store: &Store, name: &str) -> Result<bool> {
    if !has_journal(store.folder(), name) {
        return Ok(false);
    }
    // The store's lock is taken first, so that the run's hooks do not wait while this waits for an import.
    let (writing, journal) = (store.write()?, Journal::open(store.folder(), name)?);
    Ok(has_events(&journal) && !file(writing, [&journal], Progress::UnderWay)?.is_empty())
}

impl Run<'_> {
    /// Files the run at the end of a turn, unless the store is busy, and keeps its journal.
    pub(crate) fn file_turn(&self) -> Result<()> {
        let store = Store::open(&self.live.store)?;
        if let Some(writing) = store.try_write()? {
            file(writing, [&self.journal], Progress::Finished)?;
        }
        look(&store)
    }
}

impl Live {
    /// Files the run `name`, which has closed. It does what [`file_finished`] does too, but only now and
    /// then, so that closing a run takes no longer when many others are under way.
    pub(crate) fn file(&self, name: &str) -> Result<()> {
        let mut swept = self.swept.lock().unwrap_or_else(PoisonError::into_inner);
        let store = Store::open(&self.store)?;
        if swept.is_none_or(|time| time.elapsed() >= SWEEP_EVERY) {
            let done = file_finished(&store);
            *swept = Some(Instant::now());
            return done;
        }
        file_among(&store, &[Journal::path(&self.store, name)])?;
        look(&store)
    }
}

/// Ends the trial and the probations that the filed runs have decided.
fn look(store: &Store) -> Result<()> {
    Probation::look(store)?;
    trial::look(store)
}

/// Returns whether any had finished.
fn file_among(store: &Store, ledgers: &[PathBuf]) -> Result<bool> {
    let mut any = false;
    for finished in ledgers.chunks(BATCH).map(finished).filter(|finished| !finished.is_empty()) {
        let Some(writing) = store.try_write()? else { break };
        let filed = file(writing, &finished, Progress::Finished)?;
        let needless = finished.into_iter().enumerate().filter(|(place, _)| filed.contains(place));
        needless.map(|(_, journal)| journal).try_for_each(Journal::remove)?;
        any = true;
    }
    Ok(any)
}

fn finished(ledgers: &[PathBuf]) -> Vec<Journal> {
    let open =
        |path: &PathBuf| Journal::try_open(path).inspect_err(|error| tracing::warn!("{error}")).ok()?;
    let is_over = |journal: &Journal| {
        matches!(journal.contents.state.phase, Phase::Resting | Phase::Closed)
            || journal.idle() >= GIVEN_UP_AFTER
    };
    ledgers.iter().filter_map(open).filter(is_over).collect()
}

fn has_events(journal: &Journal) -> bool {
    journal.contents.outline.has_events
}

/// Returns the places among `journals` of those that the store now has. One that is damaged holds up no other.
fn file<'j>(
    mut writing: Transaction,
    journals: impl IntoIterator<Item = &'j Journal>,
    progress: Progress,
) -> Result<Vec<usize>> {
    let (mut added, mut grown, mut dropped, mut unmet) = (0, 0, Vec::new(), BTreeMap::new());
    let mut done = Vec::new();
    for (place, journal) in journals.into_iter().enumerate() {
        let state = &journal.contents.state;
        writing.begin_part()?;
        match has_events(journal).then(|| file_one(&mut writing, journal, progress)).transpose() {
            Ok(outcome) => {
                writing.keep_part()?;
                if let Some((ref filed @ (Filed::Added(ref name) | Filed::Grown(ref name)), replaced)) =
                    outcome
                {
                    *(if matches!(filed, Filed::Added(_)) { &mut added } else { &mut grown }) += 1;
                    unmet.extend((!state.unmet.is_empty()).then(|| (name.clone(), state.unmet.clone())));
                    dropped.extend(replaced);
                }
                done.push(place);
            }
            Err(error) => {
                writing.undo_part()?;
                let ledger = Journal::path(writing.folder(), &state.name);
                tracing::warn!(
                    "cannot file the run `{}`: {error}; to give it up, delete `{}`",
                    state.name,
                    ledger.display()
                );
            }
        }
    }
    if added + grown > 0 {
        writing.commit(Actor::Operator, Change::Record { added, grown, dropped, unmet })?;
    }
    Ok(done)
}

fn file_one(
    writing: &mut Transaction,
    journal: &Journal,
    progress: Progress,
) -> Result<(Filed, Vec<String>)> {
    let (packed, state) = (secrets::for_filing(journal, writing)?, &journal.contents.state);
    // A power cut can leave the ledger ahead of the pack, in which a snapshot's root comes last.
    let workspace = match state.workspace {
        Some(root) if journal.pack()?.holds(root) || journal.blobs().holds(root) => Some(root),
        _ => None,
    };
    let arrival = Arrival::recorded(state.name.clone(), packed, workspace)?;
    let snapshots = arrival.snapshots().to_vec();
    let mut whole = state.clone();
    whole.expect_no_steps();
    let mut notes = RunNotes { shadowed: journal.contents.shadowed.clone(), notes: whole.notes };
    let is_uncounted = match writing.recorded_as(&state.name)? {
        Some((earlier, true)) => {
            writing.run_notes(&earlier)?.is_some_and(|notes| notes.contains_key(UNCOUNTED))
        }
        _ => true,
    };
    notes.notes.remove(UNCOUNTED);
    if is_uncounted && progress == Progress::UnderWay {
        notes.notes.insert(UNCOUNTED.to_owned(), true.into());
    }
    let outcome = writing.file_run(arrival, &notes)?;
    if matches!(outcome.0, Filed::Added(_) | Filed::Grown(_)) {
        if is_uncounted && progress == Progress::Finished {
            trial::count(writing, journal)?;
        }
        if !snapshots.is_empty() {
            let sources = Sources { pack: journal.pack()?, loose: journal.blobs(), stored: writing.blobs() };
            for digest in reachable(snapshots, &sources)? {
                if !writing.has_blob(digest)? {
                    writing.put_content(&sources.get(digest)?)?;
                }
            }
        }
    }
    Ok(outcome)
}

/// Drops the runs that are past the `retention` setting, with the files that only they held.
fn expire(store: &Store) -> Result<()> {
    let Some(writing) = store.try_write()? else { return Ok(()) };
    let resumed = |name: &str| has_journal(store.folder(), name);
    let episodes = writing.expire(Settings::of(store)?.retention, resumed)?;
    if !episodes.is_empty() {
        writing.sweep(&reachable(writing.snapshot_roots()?, &*store.blobs())?)?;
        writing.commit(Actor::Operator, Change::Expire { episodes })?;
    }
    Ok(())
}

fn reachable(roots: Vec<Digest>, blobs: &dyn Blobs) -> Result<HashSet<Digest>> {
    let mut reachable = Reachable::default();
    roots.into_iter().try_for_each(|root| reachable.add(root, blobs))?;
    Ok(reachable.digests().collect())
}

/// The snapshots of a resumed run's earlier calls are in the store already.
struct Sources {
    pack: PackedBlobs,
    loose: LooseBlobs,
    stored: std::sync::Arc<dyn Blobs>,
}

impl Blobs for Sources {
    fn get(&self, digest: Digest) -> Result<Bytes, HostError> {
        match digest {
            _ if self.pack.holds(digest) => self.pack.get(digest),
            _ if self.loose.holds(digest) => self.loose.get(digest),
            _ => self.stored.get(digest),
        }
    }
}
