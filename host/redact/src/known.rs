//! Secrets that an episode has shown, kept so that they are found again where nothing announces them.
//!
//! Each hook is a new process and no secret may be stored, so only keyed fingerprints are kept. Hashing every
//! stretch of a text with HMAC would be too slow. So a fingerprint also has a 16-bit hash of the secret's
//! start, which is cheap to compute at every position and rules out nearly all of them.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Key;
use crate::words::{count, is_break};

/// How many secrets of one episode are remembered.
const MAX_KNOWN: usize = 4096;
const MIN_BYTES: usize = 6;
const MAX_BYTES: usize = 8192;
/// How much of a secret the cheap hash covers. A shorter secret could be part of a longer word by chance, so
/// it recurs only as a whole word.
const START_BYTES: usize = 12;

/// Fingerprints of the secrets that an episode has shown. They are of use only with the key that made them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Known(BTreeSet<Fingerprint>);

/// The cheap hash of its start, its length, and its keyed hash.
type Fingerprint = (u16, u16, u64);

impl Known {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// [`Known`], with tables to search by.
#[derive(Default)]
pub struct Memory {
    pub known: Known,
    /// What each placeholder that was written in this process stands for. It is never stored.
    pub replaced: BTreeMap<String, String>,
    /// One bit for each cheap hash. Empty while nothing is known.
    starts: Vec<u64>,
    short_lengths: BTreeSet<usize>,
}

impl Memory {
    pub fn of(known: Known) -> Self {
        let mut memory = Self::default();
        known.0.into_iter().for_each(|fingerprint| memory.add(fingerprint));
        memory
    }

    pub fn learn(&mut self, key: &Key, secret: &[u8]) {
        if self.known.len() < MAX_KNOWN && is_distinctive(secret) {
            self.add((start_hash(key, secret), secret.len() as u16, u64::from_le_bytes(key.hash(secret))));
        }
    }

    fn add(&mut self, fingerprint @ (start, length, _): Fingerprint) {
        self.starts.resize((1 << u16::BITS) / 64, 0);
        self.starts[usize::from(start / 64)] |= 1 << (start % 64);
        self.short_lengths.extend(Some(usize::from(length)).filter(|&length| length < START_BYTES));
        self.known.0.insert(fingerprint);
    }

    /// Where known secrets lie in `text`.
    pub fn recurrences(&self, key: &Key, text: &[u8]) -> Vec<Range<usize>> {
        let (mut found, mut at) = (Vec::new(), 0);
        while at + MIN_BYTES <= text.len() && !self.known.is_empty() {
            match self.length_at(key, text, at).filter(|_| !is_in_escape(text, at)) {
                Some(length) => {
                    found.push(at..at + length);
                    at += length;
                }
                None => at += 1,
            }
        }
        found
    }

    /// The length of the longest known secret that starts at `at`.
    fn length_at(&self, key: &Key, text: &[u8], at: usize) -> Option<usize> {
        let rest = &text[at..];
        let matching = |start: &[u8]| {
            let hash = start_hash(key, start);
            let is_listed = self.starts[usize::from(hash / 64)] & (1 << (hash % 64)) != 0;
            is_listed.then(|| self.longest_starting(key, hash, rest))?
        };
        rest.get(..START_BYTES).and_then(matching).or_else(|| {
            let ends_word = |&&length: &&usize| !rest.get(length).is_some_and(u8::is_ascii_alphanumeric);
            let starts_word = !self.short_lengths.is_empty() && is_break(&text[..at]);
            let lengths = starts_word.then(|| self.short_lengths.iter().rev().filter(ends_word))?;
            lengths.filter_map(|&length| rest.get(..length)).find_map(matching)
        })
    }

    /// The length of the longest secret with this cheap hash that `text` starts with. Few positions come this far.
    #[cold]
    fn longest_starting(&self, key: &Key, hash: u16, text: &[u8]) -> Option<usize> {
        // Many secrets may share their start and length, and one keyed hash tests them all.
        let longest_within =
            |most: u16| Some(self.known.0.range((hash, 0, 0)..=(hash, most, u64::MAX)).next_back()?.1);
        let room = u16::try_from(text.len()).unwrap_or(u16::MAX);
        let whole = |length: u16| u64::from_le_bytes(key.hash(&text[..length.into()]));
        let mut lengths = successors(longest_within(room), |&length| longest_within(length.checked_sub(1)?));
        lengths.find(|&length| self.known.0.contains(&(hash, length, whole(length)))).map(usize::from)
    }
}

fn start_hash(key: &Key, secret: &[u8]) -> u16 {
    let mut start = [0; 16];
    match secret.first_chunk::<START_BYTES>() {
        Some(chunk) => start[..START_BYTES].copy_from_slice(chunk),
        None => start[..secret.len()].copy_from_slice(secret),
    }
    (u128::from_le_bytes(start).wrapping_mul(key.multiplier) >> (u128::BITS - u16::BITS)) as u16
}

/// Whether the same text elsewhere is likely to be the same secret. A password such as `postgres` or `123456`
/// is also an everyday word or number, and replacing each use of that would garble the episode.
fn is_distinctive(secret: &[u8]) -> bool {
    let is_plain = secret.iter().all(|byte| byte.is_ascii_alphabetic() || b"-_. ".contains(byte));
    let is_number = str::from_utf8(secret).is_ok_and(|text| text.parse::<f64>().is_ok());
    let start = &secret[..secret.len().min(START_BYTES)];
    let is_filler = start.first().is_some_and(|first| start.iter().all(|byte| byte == first));
    (MIN_BYTES..=MAX_BYTES).contains(&secret.len())
        && count(secret, u8::is_ascii_alphanumeric) > 0
        && !(is_number || is_filler || (is_plain && secret.len() < START_BYTES))
}

/// Whether the byte at `at` belongs to an escape such as `\n` or `\u00e4`, which a placeholder would break.
fn is_in_escape(text: &[u8], at: usize) -> bool {
    let is_escaped = |at: usize| text[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
    (is_escaped(at) && b"bfnrtu/\"".contains(&text[at]))
        || (at.saturating_sub(4)..at).any(|letter| text[letter] == b'u' && is_escaped(letter))
}
