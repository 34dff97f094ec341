//! Writes the active version of each tracked module to its place, when that version changes.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sprag_model::{Digest, Module};
use sprag_store::{Roster, Store};

use super::disk::{Files, Place};
use super::ledger::Ledger;
use super::lines::merge;
use crate::App;
use crate::output::replace_file;

/// Within the store, one small file for each place, with the generation for which it was last brought up to date.
const FOLDER: &str = "delivered";

#[derive(Default)]
pub struct Delivered {
    written: Vec<PathBuf>,
    /// Places in which someone has changed the very lines that the new version changes.
    in_conflict: Vec<PathBuf>,
}

impl App {
    /// For whatever may have changed the active set. The change stands whatever happens here.
    pub(crate) fn deliver(&self) {
        self.keep_runtime();
        let (store, root) = (self.engine.folder(), sprag_live::real_path(&self.workspace));
        match Roster::read(store).map_err(Into::into).and_then(|roster| deliver(store, &roster, &root)) {
            Ok(Delivered { written, in_conflict }) => {
                written
                    .iter()
                    .for_each(|path| tracing::info!("wrote the active version to `{}`", path.display()));
                for path in in_conflict {
                    tracing::warn!(
                        "`{}` is left as it is, since it has other changes to the same lines; \
                         `sprag track --restore` writes the active version and keeps those",
                        path.display()
                    );
                }
            }
            Err(error) => tracing::warn!("{error:#}; `sprag track --restore` writes the active versions"),
        }
    }
}

fn mark(store: &Path, place: &Place) -> PathBuf {
    store.join(FOLDER).join(Digest::of(place.path.as_os_str().as_encoded_bytes()).hex())
}

/// Says that the place has what `generation` put in force.
pub fn mark_delivered(store: &Path, place: &Place, generation: u64) -> Result<()> {
    replace_file(&mark(store, place), generation.to_string().as_bytes())
}

/// Each change is delivered only once, so a person may undo it on disk or go back to an old branch.
pub fn deliver(store: &Path, roster: &Roster, root: &Path) -> Result<Delivered> {
    let mut delivered = Delivered::default();
    for (name, form) in &roster.tracked {
        let Some(module) = roster.active.set.get(name) else { continue };
        let place = Place::new(root, form);
        let since = fs::read_to_string(mark(store, &place)).ok().and_then(|number| number.parse().ok());
        if since == Some(roster.active.number) {
            continue;
        }
        let (records, mut ledger) = (Store::open(store)?, Ledger::open(store)?);
        let mut observer = ledger.observer(store, roster, root, &[]);
        observer.look()?;
        let Some(watch) = observer.watches.iter().find(|watch| watch.name == *name).cloned() else {
            continue;
        };
        let now = observer.files(&watch)?;
        match updated(&records, &place, module, &now, since, roster.active.number)? {
            Some(wanted) => {
                if wanted != now {
                    observer.write(&watch, &wanted)?;
                    delivered.written.push(place.path.clone());
                }
                mark_delivered(store, &place, roster.active.number)?;
            }
            None => delivered.in_conflict.push(place.path),
        }
        ledger.save()?;
    }
    Ok(delivered)
}

/// `now`, with what has changed in the module after the generation `since`. None if the two conflict.
fn updated(
    store: &Store,
    place: &Place,
    module: &Module,
    now: &Files,
    since: Option<u64>,
    generation: u64,
) -> Result<Option<Files>> {
    let wanted = place.admitted(store, module)?;
    let (mut known, mut last_delivered) = (HashSet::from([module.digest]), None);
    for number in (since.unwrap_or(1)..generation).rev().take_while(|_| *now != wanted) {
        last_delivered = store.generation(number)?.set.get(&module.name).cloned();
        if let Some(old) = last_delivered.as_ref().filter(|old| known.insert(old.digest))
            && place.admitted(store, old)? == *now
        {
            return Ok(Some(wanted));
        }
    }
    Ok(match last_delivered.filter(|_| since.is_some()) {
        // A skill that an agent made was put back whole, so it is new here and not deleted.
        None if now.0.is_empty() && known.len() == 1 && !store.edits_put_back(&module.name)?.is_empty() => {
            Some(wanted)
        }
        Some(base) if !now.0.is_empty() => {
            let merged = merge(&place.admitted(store, &base)?, now, &wanted);
            merged.conflicts.is_empty().then_some(merged.files)
        }
        _ => Some(now.clone()),
    })
}
