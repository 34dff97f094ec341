//! Keeps the parsed index of a few long episodes, so that in a server a call costs no more as its episode grows.
//! The journal alone counts: what is kept is used only if the journal's index still begins with it.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sprag_model::{Packed, Recording};

use super::Journal;
use super::ledger::Prefix;
use crate::Result;

const EPISODES_KEPT: usize = 16;
/// A shorter episode is parsed in less time than a rule takes.
const FEWEST_CALLS: u32 = 128;

/// Each by its ledger, with the part of the index that it holds. The one that was used last comes last.
#[derive(Default)]
pub(crate) struct Parsed(Mutex<VecDeque<(PathBuf, Prefix, Recording)>>);

impl Parsed {
    /// As [`Journal::preview`], for a `call` and nothing else.
    pub fn take(&self, journal: &Journal, call: &Packed) -> Result<Recording> {
        let kept = {
            let mut all = self.all();
            all.iter().position(|(path, ..)| *path == journal.path).and_then(|place| all.remove(place))
        };
        let continued = kept.and_then(|(_, known, recording)| Some((recording, journal.index_after(known)?)));
        let (recording, index) = match continued {
            Some(continued) => continued,
            None => (Packed::default().into(), journal.index()?),
        };
        let [text, prose] = journal.heaps_with(call);
        Ok(recording.grown(&index, &call.index, text.len() as usize, [text, prose])?)
    }

    /// Call it before the journal's next step.
    pub fn put_back(&self, journal: &Journal, recording: Arc<Recording>) {
        if let Some(mut recording) = Arc::into_inner(recording).filter(|it| it.calls() >= FEWEST_CALLS) {
            recording.take_back();
            let mut all = self.all();
            all.push_back((journal.path.clone(), journal.contents.whole_index(), recording));
            if all.len() > EPISODES_KEPT {
                all.pop_front();
            }
        }
    }

    fn all(&self) -> MutexGuard<'_, VecDeque<(PathBuf, Prefix, Recording)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
