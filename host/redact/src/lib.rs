//! Replaces secrets by placeholders, before anything is stored or hashed.
//!
//! A placeholder is `REDACTED_` and 16 hexadecimal digits of a keyed hash of the secret. It needs no quoting
//! in a shell, a URL or JSON. What is replaced in a call that may run something always lies within one shell
//! word, so redaction cannot hide a command from a rule.
//!
//! A hook redacts one call in a fresh process, so nothing is built at run time: the search tables are
//! constants, and each kind of secret has a small matcher that runs only where its first letters occur.

mod named;
mod pem;
mod scan;
mod tokens;
mod words;

#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;
use sprag_model::{Context, Episode, Event, shell};

use crate::scan::Nature;

/// How every placeholder starts.
pub const PLACEHOLDER_PREFIX: &str = "REDACTED_";

pub struct Redactor {
    keyed: Hmac<Sha256>,
    replaced: AtomicU64,
}

impl Redactor {
    /// Equal secrets get equal placeholders under one `key`. Without the key, a guess cannot be tested.
    pub fn new(key: &[u8; 32]) -> Self {
        let keyed = Hmac::new_from_slice(key).expect("HMAC takes a key of any length");
        Self { keyed, replaced: AtomicU64::new(0) }
    }

    /// How many placeholders it has written so far.
    pub fn replaced(&self) -> u64 {
        self.replaced.load(Ordering::Relaxed)
    }

    /// For text that is only shown or stored. Borrows it if it holds no secret.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.redacted(text, Nature::Data)
    }

    /// Redacts every string, and takes a field's name, or the option before an argument, as a sign.
    pub fn value(&self, value: &mut Value) {
        self.json(value, Nature::Data);
    }

    /// Redacts all but tool names, call ids and the path of the workspace to snapshot.
    pub fn episode(&self, episode: &mut Episode) {
        let heading = [Some(&mut episode.name), episode.task.as_mut(), episode.root.as_mut()];
        heading.into_iter().flatten().for_each(|text| self.string(text, Nature::Data));
        self.value(&mut episode.reference);
        episode.events.iter_mut().for_each(|event| self.event(event));
    }

    /// An event is redacted without regard to the others, so a hook and an import agree on it.
    pub fn event(&self, event: &mut Event) {
        match event {
            Event::System(message) | Event::User(message) | Event::Assistant(message) => {
                self.string(&mut message.text, Nature::Data);
            }
            Event::Result(result) => self.string(&mut result.output, Nature::Data),
            Event::Call(call) => {
                let only_files = shell::is_known(&call.tool) && !shell::is_shell(&call.tool);
                self.json(&mut call.input, if only_files { Nature::Data } else { Nature::Code });
                let Context { cwd, resolved, blocked, .. } = &mut call.context;
                let reason = blocked.as_mut().map(|block| &mut block.reason);
                cwd.iter_mut().chain(reason).for_each(|text| self.string(text, Nature::Data));
                let paths = resolved.iter().map(|(from, to)| (self.text(from).into(), self.text(to).into()));
                *resolved = paths.collect();
            }
        }
    }

    fn redacted<'a>(&self, text: &'a str, nature: Nature) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        // Stopping only when nothing is found makes redaction idempotent, however the matchers interact.
        while let secrets @ [_, ..] = &scan::secrets(&text, nature)[..] {
            text = self.replace(&text, secrets).into();
        }
        text
    }

    fn string(&self, text: &mut String, nature: Nature) {
        if let Cow::Owned(redacted) = self.redacted(text, nature) {
            *text = redacted;
        }
    }

    fn json(&self, value: &mut Value, nature: Nature) {
        match value {
            Value::String(text) => self.string(text, nature),
            Value::Array(items) => {
                for index in 0..items.len() {
                    match &mut items[..=index] {
                        [.., Value::String(option), item] if option.starts_with("--") => {
                            self.field(option, item, nature)
                        }
                        _ => self.json(&mut items[index], nature),
                    }
                }
            }
            Value::Object(fields) => {
                if fields.keys().any(|key| !scan::secrets(key, nature).is_empty()) {
                    let taken = std::mem::take(fields).into_iter();
                    *fields = taken.map(|(key, value)| (self.redacted(&key, nature).into(), value)).collect();
                }
                fields.iter_mut().for_each(|(key, value)| self.field(key, value, nature));
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn field(&self, name: &str, value: &mut Value, nature: Nature) {
        if let Value::String(text) = value
            && let Some(secret) = named::field(name, text).filter(|_| !text.contains(PLACEHOLDER_PREFIX))
        {
            *text = self.replace(text, &[secret]);
        }
        self.json(value, nature);
    }

    /// `secrets` are in order and do not overlap.
    fn replace(&self, text: &str, secrets: &[Range<usize>]) -> String {
        let (mut redacted, mut done) = (String::with_capacity(text.len()), 0);
        for secret in secrets {
            // Some writers of JSON escape slashes; it is the same secret.
            let hash = self.keyed.clone().chain_update(text[secret.clone()].replace("\\/", "/"));
            let digits = hex::encode(&hash.finalize().into_bytes()[..8]);
            redacted.extend([&text[done..secret.start], PLACEHOLDER_PREFIX, &digits]);
            done = secret.end;
        }
        self.replaced.fetch_add(secrets.len() as u64, Ordering::Relaxed);
        redacted + &text[done..]
    }
}
