//! Keeps the secrets of a running episode out of all that is stored or shown.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use sprag_engine::{Unredacted, capture_policy};
use sprag_files::{Policy, Rewrite};
use sprag_import::redact::{Known, Redactor};
use sprag_model::{Call, Event, HostError, Packed, Packer, Recording, Stop, placeholder};
use sprag_store::Store;

use crate::Result;
use crate::journal::{Journal, State};

/// The note that holds the fingerprints of the secrets that the episode has shown.
const NOTE: &str = "secrets";
/// A part of a secret is taken out of a reason if it has this many bytes. A shorter one may be a plain word.
const FRAGMENT_BYTES: usize = 12;
/// A whole secret is taken out of a reason if it has this many.
const SHORTEST_BYTES: usize = 4;

/// Redaction for one step of an episode. It changes nothing where the store does not redact.
pub(crate) struct Secrets {
    redactor: Option<Arc<Redactor>>,
    /// How many secrets the episode's state has.
    saved: usize,
    /// The placeholders in the call and the files of this step.
    met: Arc<Mutex<BTreeSet<String>>>,
}

fn locked(met: &Mutex<BTreeSet<String>>) -> MutexGuard<'_, BTreeSet<String>> {
    met.lock().unwrap_or_else(PoisonError::into_inner)
}

fn note_placeholders(met: &Mutex<BTreeSet<String>>, text: &[u8]) {
    locked(met).extend(placeholder::ranges(text).map(|at| String::from_utf8_lossy(&text[at]).into_owned()));
}

impl Secrets {
    pub fn of(redactor: Option<&Redactor>, state: &State) -> Result<Self> {
        let known: Known = state.note(NOTE)?.unwrap_or_default();
        let saved = known.len();
        Ok(Self { redactor: redactor.map(|it| it.for_episode(known).into()), saved, met: Arc::default() })
    }

    /// Lets later steps, in whichever process, find the secrets again that this one has recognised.
    pub fn save(&mut self, state: &mut State) -> Result<()> {
        let known = self.redactor.as_ref().map(|redactor| redactor.known());
        if let Some(known) = known.filter(|known| known.len() > self.saved) {
            self.saved = known.len();
            state.notes.insert(NOTE.to_owned(), serde_json::to_value(known).map_err(HostError::other)?);
        }
        Ok(())
    }

    /// Whether the call or a stored file of this step has a placeholder.
    pub fn were_met(&self) -> bool {
        !locked(&self.met).is_empty()
    }

    pub fn text(&self, text: String) -> String {
        redacted(self.redactor.as_deref(), text)
    }

    pub fn value(&self, value: &mut Value) {
        self.redactor.iter().for_each(|redactor| redactor.value(value));
    }

    pub fn call(&self, call: Call) -> Call {
        let mut event = Event::Call(call);
        self.redactor.iter().for_each(|redactor| redactor.event(&mut event));
        let Event::Call(call) = event else { unreachable!("redaction keeps the kind of an event") };
        call
    }

    /// What guests are shown of `real`, whose last call is `stored` once redacted. At a stop there is no call.
    pub fn unredacted(&self, real: Arc<Recording>, stored: Option<&str>) -> Result<Option<Unredacted>> {
        let Some(redactor) = self.redactor.clone() else { return Ok(None) };
        note_placeholders(&self.met, stored.unwrap_or_default().as_bytes());
        let input = stored.map(|_| real.call(real.calls() - 1).input()).transpose()?;
        Ok(Some(Unredacted::new(real.clone(), input.unwrap_or_default(), redactor)))
    }

    pub fn policy(&self) -> Policy {
        let (policy, met) = (capture_policy(self.redactor.clone()), self.met.clone());
        let noting = |rewrite: Rewrite| -> Rewrite {
            Arc::new(move |path, content| {
                rewrite(path, content).inspect(|kept| note_placeholders(&met, kept))
            })
        };
        Policy { rewrite: policy.rewrite.map(noting), ..policy }
    }

    /// Redacts the words of a guest that has seen this step's secrets, and may quote them bare or cut short.
    /// Call it once the files that the guest read have been stored.
    pub fn reason(&self, reason: &mut String) {
        let Some(redactor) = &self.redactor else { return };
        let met = locked(&self.met);
        let mut secrets: Vec<_> =
            met.iter().filter_map(|it| Some((redactor.secret_behind(it)?, it))).collect();
        secrets.sort_by_key(|(secret, _)| std::cmp::Reverse(secret.len()));
        *reason = self.text(std::mem::take(reason));
        for (secret, placeholder) in secrets.iter().filter(|(secret, _)| secret.len() >= SHORTEST_BYTES) {
            *reason = reason.replace(secret, placeholder);
        }
        *reason = without_fragments(reason, secrets.iter().map(|(secret, _)| secret.as_str()));
    }

    /// As [`reason`](Self::reason), for why a guest gave no answer.
    pub fn stop(&self, stop: &mut Stop) {
        match stop {
            Stop::Fault(fault) => self.reason(&mut fault.message),
            Stop::Uncaptured(path) => self.reason(path),
            _ => {}
        }
    }
}

pub(crate) fn redacted(redactor: Option<&Redactor>, text: String) -> String {
    match redactor.map(|redactor| redactor.text(&text)) {
        Some(std::borrow::Cow::Owned(redacted)) => redacted,
        _ => text,
    }
}

fn without_fragments<'s>(text: &str, secrets: impl Iterator<Item = &'s str>) -> String {
    let fragments: HashSet<_> = secrets.flat_map(|it| it.as_bytes().windows(FRAGMENT_BYTES)).collect();
    let (mut kept, mut hidden_until, mut was_hidden) = (String::new(), 0, false);
    for (at, character) in text.char_indices() {
        if text.as_bytes().get(at..at + FRAGMENT_BYTES).is_some_and(|next| fragments.contains(next)) {
            hidden_until = at + FRAGMENT_BYTES;
        }
        let is_hidden = at < hidden_until;
        match (is_hidden, was_hidden) {
            (false, _) => kept.push(character),
            (true, false) => kept.push_str("REDACTED"),
            (true, true) => {}
        }
        was_hidden = is_hidden;
    }
    kept
}

/// The episode as it is filed. A journal only grows, so a secret that was recognised late may still stand in
/// its earlier events, and is replaced there now.
pub(crate) fn for_filing(journal: &Journal, store: &Store) -> Result<Packed> {
    let Some(known) = journal.contents.state.note::<Known>(NOTE)? else { return journal.packed() };
    let recording = journal.preview(&Packed::default())?;
    let before = recording.unpack()?;
    let mut after = before.clone();
    Redactor::new(&store.secret()?).for_episode(known).episode(&mut after);
    if after == before {
        return journal.packed();
    }
    let (mut packed, scores) = (Packed::of(&after)?, recording.live_scores()?);
    if !scores.is_empty() {
        let mut packer = Packer::resume([], packed.calls, [packed.text.len() as u32, 0]);
        packer.scores(&scores)?;
        packed.index.extend(&packer.added().index);
        packed.text.extend(&packer.added().text);
    }
    Ok(packed)
}
