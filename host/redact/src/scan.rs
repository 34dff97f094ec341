//! One pass over a text, which wakes a matcher wherever three bytes look like the start of its secret.

use std::ops::Range;

use crate::names::KEYWORDS;
use crate::nearby::{self, CUES};
use crate::options::{self, OPTIONS};
use crate::shapes::SHAPES;
use crate::{assigned, logins, pem, tokens};

/// A stretch longer than this is read only once by the same matcher.
pub const LONG_RUN: usize = 160;

/// How far a secret may reach.
#[derive(Clone, Copy, PartialEq)]
pub enum Nature {
    /// No further than one shell word, because what looks like a quoted value may hold commands.
    Code,
    /// To the end of its quotes or its line.
    Data,
}

/// A text under search, and what has been found in it.
pub struct Search<'a> {
    pub text: &'a [u8],
    pub nature: Nature,
    pub found: Vec<Range<usize>>,
    /// A matcher that has read a long stretch sets this to its end, which keeps the pass linear.
    pub resume: usize,
    /// Likewise for named values, among which other secrets may still lie.
    pub values_from: usize,
}

#[derive(Clone, Copy)]
enum Matcher {
    Token(u8),
    Keyword(u8),
    Option(u8),
    Cue(u8),
    Other(u8),
}

type Match = fn(&mut Search, usize);

/// Each of these is called with the position just after its text.
const OTHERS: &[(&str, Match)] = &[
    ("BEGIN ", pem::private_key),
    ("LS0tLS1CRUdJTi", pem::encoded_private_key),
    ("eyJ", tokens::web_token),
    (":AA", tokens::telegram),
    ("7Q~", tokens::entra),
    ("8Q~", tokens::entra),
    ("://", logins::url),
    ("@tcp(", logins::go_address),
    ("Bearer ", logins::bearer),
    ("ookie", logins::cookie_header),
    ("IDENTIFIED ", logins::identified_by),
    ("identified ", logins::identified_by),
    (":543", logins::postgres_login),
    (":643", logins::postgres_login),
    (":*:", |search, after| logins::postgres_login(search, after - 1)),
    ("kind: Secret", logins::kubernetes_secret),
    ("echo ", options::piped),
];

const ANCHORS: usize = SHAPES.len() + KEYWORDS.len() + OPTIONS.len() + CUES.len() + OTHERS.len();
const SLOT_BITS: u32 = 14;

/// A hash table from three bytes to matchers. Matchers are numbered from 1, and 0 ends a chain.
struct Table {
    first: [u8; 1 << SLOT_BITS],
    chain: [(Matcher, u8); ANCHORS + 1],
}

static TABLE: Table = {
    let mut table = Table { first: [0; 1 << SLOT_BITS], chain: [(Matcher::Other(0), 0); ANCHORS + 1] };
    let mut at = 0;
    assert!(ANCHORS <= u8::MAX as usize);
    while at < ANCHORS {
        let (anchor, matcher) = anchor(at);
        let anchor = anchor.as_bytes();
        let slot = slot([anchor[0], anchor[1], anchor[2], 0]);
        at += 1;
        table.chain[at] = (matcher, table.first[slot]);
        table.first[slot] = at as u8;
    }
    table
};

/// The text that wakes the matcher with this index.
const fn anchor(mut index: usize) -> (&'static str, Matcher) {
    if index < SHAPES.len() {
        return (SHAPES[index].prefix, Matcher::Token(index as u8));
    }
    index -= SHAPES.len();
    if index < KEYWORDS.len() {
        return (KEYWORDS[index], Matcher::Keyword(index as u8));
    }
    index -= KEYWORDS.len();
    if index < OPTIONS.len() {
        return (OPTIONS[index].command, Matcher::Option(index as u8));
    }
    index -= OPTIONS.len();
    if index < CUES.len() {
        return (CUES[index], Matcher::Cue(index as u8));
    }
    index -= CUES.len();
    (OTHERS[index].0, Matcher::Other(index as u8))
}

/// Hashes the first three bytes, blind to letter case.
const fn slot(bytes: [u8; 4]) -> usize {
    ((u32::from_le_bytes(bytes) & 0x00df_dfdf).wrapping_mul(0x9e37_79b1) >> (32 - SLOT_BITS)) as usize
}

/// The first position from `from` on that may start a secret, and the first matcher to try there.
fn candidate(text: &[u8], mut from: usize) -> Option<(usize, u8)> {
    // Put together byte by byte, the word would be fetched in two loads.
    let first = |bytes: &[u8]| bytes.first_chunk().map_or(0, |&word| TABLE.first[slot(word)]);
    // Eight positions share one branch.
    while let Some(block) = text.get(from..).and_then(<[u8]>::first_chunk::<11>) {
        if (0..8).fold(0, |any, at| any | first(&block[at..])) != 0 {
            break;
        }
        from += 8;
    }
    (from..).zip(text.get(from..)?.windows(4).map(first)).find(|&(_, matcher)| matcher != 0)
}

impl<'a> Search<'a> {
    fn new(text: &'a str, nature: Nature) -> Self {
        Self { text: text.as_bytes(), nature, found: Vec::new(), resume: 0, values_from: 0 }
    }
}

/// Where the secrets in the value of a `Cookie` header lie.
pub fn cookies(text: &str) -> Vec<Range<usize>> {
    let mut search = Search::new(text, Nature::Data);
    logins::cookies(&mut search, 0);
    search.found
}

/// Where the secrets in `text` lie. They may overlap.
pub fn secrets(text: &str, nature: Nature) -> Vec<Range<usize>> {
    let mut search = Search::new(text, nature);
    while let Some((at, mut next)) = candidate(search.text, search.resume) {
        search.resume = at + 1;
        while next != 0 {
            let matcher;
            (matcher, next) = TABLE.chain[usize::from(next)];
            match matcher {
                Matcher::Token(shape) => tokens::search(&mut search, at, &SHAPES[usize::from(shape)]),
                Matcher::Keyword(keyword) => {
                    assigned::search(&mut search, at, KEYWORDS[usize::from(keyword)])
                }
                Matcher::Option(option) => OPTIONS[usize::from(option)].search(&mut search, at),
                Matcher::Cue(cue) => nearby::search(&mut search, at, CUES[usize::from(cue)]),
                Matcher::Other(other) => {
                    let (anchor, matcher) = OTHERS[usize::from(other)];
                    if search.text[at..].starts_with(anchor.as_bytes()) {
                        matcher(&mut search, at + anchor.len());
                    }
                }
            }
        }
    }
    search.found
}
