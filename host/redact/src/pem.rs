//! Private keys in PEM or OpenPGP armour.
//!
//! The markers prove nothing, since anyone can print them around a command. So the lines between them are
//! replaced one by one, and only those that hold nothing but base64.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::scan::Search;
use crate::words::{contains_word, count, is_blank, run_end};

/// The shortest line that counts without a longer one before it.
const FULL_LINE: usize = 40;
/// How much other text may lie between two lines of a key: headers, line numbers, quotes.
const GAP: usize = 200;
const END: &[u8] = b"-----END";

/// `after` follows the word `BEGIN`.
pub fn private_key(search: &mut Search, after: usize) {
    let text = search.text;
    let title = &text[after..run_end(&text[..text.len().min(after + 40)], after, |byte| byte != b'-')];
    if !contains_word(title, "PRIVATE KEY") {
        return;
    }
    let after = after + title.len();
    let (mut at, mut last) = (after, after);
    // Whether the line so far holds words, to which a run would be an argument.
    let mut wordy = false;
    while at < text.len() && at - last < GAP && !text[at..].starts_with(END) {
        let end = base64_end(text, at);
        match text[at..] {
            _ if text[at..].starts_with(b"BEGIN ") => return,
            [b'\\', ..] if end == at => {
                let escaped = run_end(text, at, |byte| byte == b'\\');
                let is_escape = (escaped - at) % 2 == 1;
                wordy &= text.get(escaped) != Some(&b'n');
                at = match text[escaped..] {
                    [b'u', ..] if is_escape => escaped + 5,
                    [b'/', ..] if is_escape => escaped - 1,
                    [b'n' | b'r' | b't' | b'\n', ..] => escaped + 1,
                    [b'b' | b'f', ..] if is_escape => escaped + 1,
                    _ => escaped,
                };
            }
            [b'\n', ..] => (wordy, at) = (false, at + 1),
            // A leading `+` may be that of a patch.
            [b'+', ..] => at += 1,
            _ if end == at => at += 1,
            _ => {
                let run = &text[at..end];
                let alone = (!wordy || text[at - 1] == b':') && is_last_on_line(text, end);
                if alone && is_encoded(run) && (run.len() >= FULL_LINE || last > after) {
                    search.found.push(at..end);
                    (last, search.resume) = (end, end);
                } else {
                    wordy |= run.iter().any(u8::is_ascii_alphabetic);
                }
                at = end;
            }
        }
    }
}

/// A whole PEM file in base64, as Kubernetes keeps one. `after` follows the encoding of `-----BEGIN`.
pub fn encoded_private_key(search: &mut Search, after: usize) {
    let (start, end) = (after - "LS0tLS1CRUdJTi".len(), base64_end(search.text, after));
    let title = search.text[start..end].get(..48).and_then(|title| BASE64_STANDARD.decode(title).ok());
    if title.is_some_and(|title| contains_word(&title, "PRIVATE")) {
        search.found.push(start..end);
    }
    search.resume = search.resume.max(end);
}

pub fn base64_end(text: &[u8], mut at: usize) -> usize {
    let start = at;
    loop {
        at = run_end(text, at, |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/'));
        if !text[at..].starts_with(b"\\/") {
            return if at > start { run_end(text, at, |byte| byte == b'=') } else { at };
        }
        at += 2;
    }
}

/// Tells base64 from a path or the name of a program, which have many slashes or few capitals.
fn is_encoded(run: &[u8]) -> bool {
    let capitals = count(run, u8::is_ascii_uppercase);
    let slashes = count(run, |&byte| byte == b'/');
    run.ends_with(b"=") || (capitals * 8 >= run.len() && slashes * 6 < run.len() && run != b"REDACTED")
}

/// Whether no argument follows `end`. A key whose line breaks have become spaces goes on with more base64.
fn is_last_on_line(text: &[u8], end: usize) -> bool {
    let next = run_end(text, end, |byte| is_blank(byte) || matches!(byte, b'"' | b'\'' | b',' | b'+'));
    match &text[next..] {
        [] | [b'\r' | b'\n' | b'}' | b']' | b')', ..] | [b'\\', b'n' | b'r', ..] | [b'.', b'.', b'.', ..] => {
            true
        }
        rest => rest.starts_with(END) || (next > end && is_more(text, next)),
    }
}

fn is_more(text: &[u8], at: usize) -> bool {
    let end = base64_end(text, at);
    end > at && is_encoded(&text[at..end])
}
