//! One change to an input, and the smaller changes that it shrinks to.

use std::ops::Range;

use serde_json::Value;
use sprag_model::Bytes;

/// A text of an input. An index is that of a step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Place {
    File(String),
    /// A call's whole input, as JSON.
    Input(usize),
    /// One string of a call's input, by its JSON pointer.
    Argument(usize, String),
    Tool(usize),
    Output(usize),
    Message(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Change {
    /// A file or a folder.
    Remove(String),
    Create(String, Bytes),
    Rename(String, String),
    /// `range` counts bytes.
    Edit {
        place: Place,
        range: Range<usize>,
        with: String,
    },
    /// Every use of a word or number, in all these files.
    Replace {
        paths: Vec<String>,
        word: String,
        with: String,
    },
    /// A function of a Python file goes wrong on one call, and on no other.
    Break {
        path: String,
        call: String,
        /// One of the words that `vary/wrap.py` knows, or `=` and the result to give.
        error: String,
    },
    /// These steps, whose indexes rise.
    Drop(Vec<usize>),
    /// A call that succeeded fails, or the reverse.
    Flip(usize),
    Repeat {
        step: usize,
        times: usize,
    },
    Move {
        step: usize,
        to: usize,
    },
    /// A call that succeeds, before the step `at`.
    Add {
        at: usize,
        tool: String,
        input: Value,
    },
}

impl Change {
    /// Whether it only drops, repeats, moves or fails steps that were there.
    pub fn rearranges(&self) -> bool {
        matches!(self, Self::Drop(_) | Self::Flip(_) | Self::Repeat { .. } | Self::Move { .. })
    }

    /// The same change, in which an edit no longer covers the text that it leaves as it was. It applies to `text`.
    pub fn narrowed(&self, text: &[u8]) -> Self {
        let Self::Edit { place, range, with } = self else { return self.clone() };
        let Some(old) = text.get(range.clone()).and_then(|old| str::from_utf8(old).ok()) else {
            return self.clone();
        };
        let start = shared_bytes(old.chars(), with.chars());
        let end = shared_bytes(old[start..].chars().rev(), with[start..].chars().rev());
        let with = with[start..with.len() - end].to_owned();
        Self::Edit { place: place.clone(), range: range.start + start..range.end - end, with }
    }

    /// This change as it would be had `earlier` not come before it. None where it builds on `earlier`.
    pub fn without(&self, earlier: &Self) -> Option<Self> {
        match (self, earlier) {
            (Self::Edit { place, range, with }, Self::Edit { place: same, range: old, with: new })
                if place == same && range.end > old.start =>
            {
                let start = range.start.checked_sub(old.start + new.len())? + old.end;
                Some(Self::Edit {
                    place: place.clone(),
                    range: start..start + range.len(),
                    with: with.clone(),
                })
            }
            _ => Some(self.clone()),
        }
    }

    /// Changes that do a part of what this one does, the smallest first. `text` is what an edit applies to.
    pub fn smaller(&self, text: &[u8]) -> Vec<Self> {
        match self {
            Self::Create(path, content) if !content.is_empty() => {
                vec![Self::Create(path.clone(), Bytes::new())]
            }
            Self::Drop(steps) if steps.len() > 1 => {
                steps.chunks(steps.len().div_ceil(2)).map(|half| Self::Drop(half.to_vec())).collect()
            }
            &Self::Repeat { step, times } if times > 1 => {
                [1, times / 2, times - 1].map(|times| Self::Repeat { step, times }).into()
            }
            Self::Edit { place, range, with } => {
                let edit = |range, with| Self::Edit { place: place.clone(), range, with };
                let removed = text.get(range.clone()).and_then(|removed| str::from_utf8(removed).ok());
                let lines = removed.filter(|_| with.is_empty()).map(|it| it.split_inclusive('\n').collect());
                let fewer_lines = halves(lines.unwrap_or_default())
                    .map(|half| edit(range.start + half.start..range.start + half.end, String::new()));
                let less_text = halves(with.split_inclusive('\n').collect())
                    .map(|half| with[half].to_owned())
                    .chain(without_a_word(with));
                fewer_lines.chain(less_text.map(|with| edit(range.clone(), with))).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// The length of what both start with.
fn shared_bytes(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).map(|(shared, _)| shared.len_utf8()).sum()
}

/// Where the first and the second half of `parts` lie in the text that they make up.
fn halves(parts: Vec<&str>) -> impl Iterator<Item = Range<usize>> {
    let length = |parts: &[&str]| parts.iter().map(|part| part.len()).sum();
    let middle = length(&parts[..parts.len() / 2]);
    (parts.len() > 1).then(|| [0..middle, middle..length(&parts)]).into_iter().flatten()
}

/// A short phrase, with each of its words left out in turn.
fn without_a_word(phrase: &str) -> Vec<String> {
    let words: Vec<_> = phrase.split(' ').collect();
    if !(2..=8).contains(&words.iter().filter(|word| !word.is_empty()).count()) || phrase.contains('\n') {
        return Vec::new();
    }
    let present = (0..words.len()).rev().filter(|&at| !words[at].is_empty());
    present.map(|at| [&words[..at], &words[at + 1..]].concat().join(" ")).collect()
}
