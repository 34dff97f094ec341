//! Secrets in spellings that no other matcher knows: a random word shortly after a word about logging in.

use crate::names::Class;
use crate::scan::Search;
use crate::values::{Slot, Style};
use crate::words::{
    after_quote, contains_word, count, is_alphanumeric, is_blank, is_break, looks_random, run_end,
    starts_with_word,
};

/// Each is matched at the start of a word, in any letter case.
pub const CUES: &[&str] = &[
    "passw",
    "secret",
    "login",
    "auth ",
    "auth=",
    "basicauth",
    "authenticat",
    "credential",
    "apikey",
    "api key",
    "securestring",
    "jwt.",
];

/// How far after a cue a secret may start.
const REACH: usize = 64;

pub fn search(search: &mut Search, at: usize, cue: &str) {
    let text = search.text;
    // As in `SetBasicAuth`.
    let starts_word = is_break(&text[..at]) || text[at..].starts_with(b"Basic");
    if !starts_with_word(&text[at..], cue) || !starts_word || at < search.values_from {
        return;
    }
    let after = at + cue.len();
    search.found.extend(second_argument(text, after).and_then(|slot| slot.word(text)));
    let starts =
        (after..text.len().min(after + REACH)).filter(|&start| b" \t\n\"'`=>".contains(&text[start - 1]));
    let words =
        starts.map(|start| start..run_end(&text[..text.len().min(start + 129)], start, is_alphanumeric));
    let is_whole = |end: usize| text.get(end).is_none_or(|byte| b" \t\r\n\"'`<,;)\\".contains(byte));
    // As in `"login": "ann", "node_id": "…"`, or a `next_page_token`.
    let is_id = |start: usize| {
        let before = |reach: usize| &text[start.saturating_sub(reach)..start];
        contains_word(before(8), "_id") || contains_word(before(16), "page")
    };
    let mut secrets =
        words.filter(|word| is_whole(word.end) && is_generated(&text[word.clone()]) && !is_id(word.start));
    search.found.extend(secrets.next());
}

/// The password in `login("user", "password")` and `auth=("user", "password")`. `after` follows the cue.
fn second_argument(text: &[u8], after: usize) -> Option<Slot> {
    let reach = &text[..text.len().min(after + REACH)];
    let open = run_end(reach, after, is_alphanumeric);
    let comma = run_end(reach, open, |byte| !b",)\n".contains(&byte));
    let is_call = text.get(open) == Some(&b'(') && text.get(comma) == Some(&b',');
    let second = is_call.then(|| run_end(text, comma + 1, is_blank))?;
    (after_quote(text, second) > second).then(|| Slot::at(text, second, Class::Password, Style::Loose))
}

/// Hashes and ids mostly have one letter case, or a prefix. A generated secret has both cases and digits.
fn is_generated(word: &[u8]) -> bool {
    let kinds = [u8::is_ascii_digit, u8::is_ascii_lowercase, u8::is_ascii_uppercase];
    word.len() >= 20 && looks_random(word) && kinds.into_iter().all(|kind| count(word, kind) > 0)
}
