//! Replaces secrets by [placeholders](sprag_model::placeholder), before anything is stored, hashed or shown.
//!
//! A secret is recognised by its shape (`tokens`, `pem`), by its name (`assigned`) or by its place (`logins`,
//! `options`, `nearby`). From then on it is also replaced wherever it recurs in the episode (`known`).
//!
//! A hook redacts one call in a fresh process, so nothing is built at run time: the search tables are
//! constants, and each kind of secret has a small matcher that runs only where its first letters occur.

mod assigned;
mod known;
mod logins;
mod names;
mod nearby;
mod options;
mod pass;
mod pem;
mod scan;
mod shapes;
mod tokens;
mod values;
mod words;

#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;
use sprag_model::{Episode, Event, Package, placeholder};

pub use crate::known::Known;
use crate::known::Memory;
use crate::pass::Pass;

/// Where secrets were replaced in `text`: each placeholder, with any issuer's prefix before it.
pub fn placeholders(text: &str) -> impl Iterator<Item = Range<usize>> {
    placeholder::ranges(text.as_bytes())
        .map(|range| range.start - tokens::kept_prefix(&text[..range.start])..range.end)
}

/// The store's key, in the two forms that hashing needs.
#[derive(Clone)]
struct Key {
    keyed: Hmac<Sha256>,
    /// An odd number, for a cheap multiplicative hash.
    multiplier: u128,
}

impl Key {
    fn new(key: &[u8; 32]) -> Self {
        let keyed: Hmac<Sha256> = Hmac::new_from_slice(key).expect("HMAC takes a key of any length");
        // No secret is empty, so no placeholder gives this hash away.
        let bytes = keyed.clone().finalize().into_bytes();
        Self { keyed, multiplier: bytes.iter().fold(0, |number, &byte| number << 8 | u128::from(byte)) | 1 }
    }

    fn hash(&self, secret: &[u8]) -> [u8; 8] {
        let hash = self.keyed.clone().chain_update(secret).finalize().into_bytes();
        std::array::from_fn(|index| hash[index])
    }
}

pub struct Redactor {
    key: Key,
    replaced: Arc<AtomicU64>,
    /// None if it serves many episodes. It then remembers a secret only until the method returns.
    memory: Option<Mutex<Memory>>,
}

impl Redactor {
    /// Equal secrets get equal placeholders under one `key`. Without the key, a guess cannot be tested.
    pub fn new(key: &[u8; 32]) -> Self {
        Self { key: Key::new(key), replaced: Arc::default(), memory: None }
    }

    /// A redactor for one episode, which has already shown the secrets in `known`. It remembers each secret
    /// that it recognises, and replaces it in all that it is given afterwards.
    pub fn for_episode(&self, known: Known) -> Self {
        Self {
            key: self.key.clone(),
            replaced: self.replaced.clone(),
            memory: Some(Memory::of(known).into()),
        }
    }

    /// What to give [`for_episode`](Self::for_episode) when another process goes on with the episode.
    pub fn known(&self) -> Known {
        self.memory().map(|memory| memory.known.clone()).unwrap_or_default()
    }

    /// The text that this redactor for an episode has itself replaced by `placeholder`. An issuer's prefix is
    /// part of neither.
    pub fn secret_behind(&self, placeholder: &str) -> Option<String> {
        self.memory()?.replaced.get(placeholder).cloned()
    }

    /// How many placeholders it has written so far, together with the redactors made from it.
    pub fn replaced(&self) -> u64 {
        self.replaced.load(Ordering::Relaxed)
    }

    /// Borrows `text` if it holds no secret.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.pass(|pass| pass.text(text))
    }

    /// Redacts every string, and takes a field's name, or the option before an argument, as a sign.
    pub fn value(&self, value: &mut Value) {
        self.pass(|pass| pass.until_settled(|pass| pass.json(value)));
    }

    pub fn event(&self, event: &mut Event) {
        self.pass(|pass| pass.until_settled(|pass| pass.event(event)));
    }

    /// Redacts all but tool names, call ids and the path of the workspace to snapshot. A secret is also
    /// replaced in the events before the one in which it is recognised.
    pub fn episode(&self, episode: &mut Episode) {
        self.pass(|pass| {
            [&mut episode.name].into_iter().chain(&mut episode.task).for_each(|name| pass.name(name));
            pass.until_settled(|pass| {
                episode.root.iter_mut().for_each(|root| pass.string(root));
                pass.json(&mut episode.reference);
                episode.events.iter_mut().for_each(|event| pass.event(event));
            });
        });
    }

    /// A module's files as they may be shown. A binary file that holds a secret comes back as text.
    pub fn package(&self, package: &Package) -> Package {
        let mut package = package.clone();
        self.pass(|pass| {
            pass.until_settled(|pass| {
                for content in package.files.values_mut() {
                    if let Cow::Owned(redacted) = pass.text(&String::from_utf8_lossy(&content.clone())) {
                        *content = redacted.into();
                    }
                }
            })
        });
        package
    }

    fn memory(&self) -> Option<MutexGuard<'_, Memory>> {
        self.memory.as_ref().map(|memory| memory.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn pass<T>(&self, redact: impl FnOnce(&mut Pass) -> T) -> T {
        let (mut kept, mut passing) = (self.memory(), Memory::default());
        let mut pass = Pass::new(&self.key, kept.as_deref_mut().unwrap_or(&mut passing));
        let redacted = redact(&mut pass);
        self.replaced.fetch_add(pass.replaced, Ordering::Relaxed);
        redacted
    }
}
