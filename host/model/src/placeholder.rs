//! What stands in a stored text where a secret was.
//!
//! Every placeholder ends in 16 hexadecimal digits of a keyed hash, so equal secrets stay equal.
//!
//! - An *opaque* one, `REDACTED_3f9a1c0b7d2e4a56`, says no more. Passwords get these.
//! - A *shaped* one, `REDACTED_C16_3f9a1c0b7d2e4a56`, also gives the layout of a token that is too long to guess:
//!   here, 16 capitals and digits. The issuer's prefix, such as `AKIA`, stays in front of it.
//!
//! A layout is enough to make a *stand-in*: a synthetic token on which a rule that looks for that kind of token
//! can be tested. Placeholders are stored, so a letter of a layout must never change its meaning.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem;
use sha2::{Digest, Sha256};

/// How every placeholder starts.
pub const PREFIX: &str = "REDACTED_";
const HASH_DIGITS: usize = 16;
/// The longest token that has a layout. It bounds how much stand-ins can lengthen a text.
const MAX_SHAPED_BYTES: usize = 4096;
/// With more `-` and `_` than this, a token is taken to have them by chance, and their places are not kept.
const MAX_JOINTS: usize = 4;

/// In a layout, one of these letters and a length stand for a run of characters. Smaller alphabets come first.
const ALPHABETS: [(char, &str); 10] = [
    ('D', "0123456789"),
    ('H', "0123456789abcdef"),
    ('X', "0123456789ABCDEF"),
    ('T', "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"),
    ('C', "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"),
    ('L', "abcdefghijklmnopqrstuvwxyz0123456789"),
    ('R', "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"),
    ('A', "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"),
    ('U', "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"),
    ('B', "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"),
];

/// One of these letters alone stands for a fixed text: punctuation, the start of a JSON object in base64, the
/// mark inside an OpenAI key, and the end of an Anthropic key.
const MARKS: [(char, &str); 7] =
    [('P', "."), ('E', "="), ('M', "-"), ('S', "_"), ('J', "eyJ"), ('O', "T3BlbkFJ"), ('Z', "AA")];

/// How much of a text redaction has hidden. The greater of two values hides more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hidden {
    #[default]
    Nothing,
    /// Each of its placeholders has a stand-in.
    Shaped,
    Opaque,
}

/// The placeholder for a secret with this keyed `hash`. It is shaped if `token`, the secret without its
/// issuer's prefix, is given and has a layout.
pub fn written(hash: [u8; 8], token: Option<&str>) -> String {
    let layout = token.and_then(layout_of).map(|layout| layout + "_").unwrap_or_default();
    format!("{PREFIX}{layout}{}", hex::encode(hash))
}

/// Whether `text` holds a placeholder.
pub fn holds(text: &[u8]) -> bool {
    all(text).next().is_some()
}

pub fn hidden(text: &[u8]) -> Hidden {
    all(text).map(|found| found.kind()).max().unwrap_or_default()
}

/// Where the placeholders of `text` lie, in order.
pub fn ranges(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    all(text).map(|found| found.range)
}

/// `text` with each placeholder replaced by what `fill` gives for it. None leaves it. An issuer's prefix is no
/// part of a placeholder, and stays.
pub fn replaced(text: &str, mut fill: impl FnMut(&str, Hidden) -> Option<String>) -> Cow<'_, str> {
    let (mut filled, mut done) = (String::new(), 0);
    for found in all(text.as_bytes()) {
        if let Some(filling) = fill(&text[found.range.clone()], found.kind()) {
            filled.extend([&text[done..found.range.start], &filling]);
            done = found.range.end;
        }
    }
    if done == 0 { text.into() } else { (filled + &text[done..]).into() }
}

/// `text` with a stand-in for each shaped placeholder. Equal secrets get equal stand-ins, and each `variant`
/// gives other ones. A stand-in needs no escaping in JSON and no quoting in a shell.
pub fn with_stand_ins(text: &[u8], variant: u8) -> Cow<'_, [u8]> {
    let (mut filled, mut done) = (Vec::new(), 0);
    for Found { range, layout } in all(text).filter(|found| !found.layout.is_empty()) {
        filled.extend(&text[done..range.start]);
        let seed = Sha256::new().chain_update(&text[range.clone()]).chain_update([variant]);
        let mut random = (0u32..).flat_map(|block| seed.clone().chain_update(block.to_le_bytes()).finalize());
        for part in layout {
            match part {
                Part::Mark(mark) => filled.extend(mark.as_bytes()),
                Part::Run(alphabet, length) => {
                    let pick = |byte: u8| alphabet.as_bytes()[usize::from(byte) % alphabet.len()];
                    filled.extend(random.by_ref().take(length).map(pick));
                }
            }
        }
        done = range.end;
    }
    if done == 0 { text.into() } else { [&filled, &text[done..]].concat().into() }
}

/// As [`with_stand_ins`].
pub fn with_stand_ins_str(text: &str, variant: u8) -> Cow<'_, str> {
    match with_stand_ins(text.as_bytes(), variant) {
        Cow::Borrowed(_) => text.into(),
        Cow::Owned(filled) => String::from_utf8(filled).expect("only ASCII was exchanged").into(),
    }
}

enum Part {
    Mark(&'static str),
    /// An alphabet and a length.
    Run(&'static str, usize),
}

struct Found {
    range: Range<usize>,
    /// Empty for an opaque placeholder.
    layout: Vec<Part>,
}

impl Found {
    fn kind(&self) -> Hidden {
        if self.layout.is_empty() { Hidden::Opaque } else { Hidden::Shaped }
    }
}

fn all(text: &[u8]) -> impl Iterator<Item = Found> {
    // Every text that a module reads in replay is searched, and most take less time than making a finder.
    static FINDER: LazyLock<memmem::Finder<'static>> = LazyLock::new(|| memmem::Finder::new(PREFIX));
    FINDER.find_iter(text).filter_map(|start| {
        let (layout, rest) = match &text[start + PREFIX.len()..] {
            rest @ [b'A'..=b'Z', ..] => read_layout(rest)?,
            rest => (Vec::new(), rest),
        };
        let is_hash = rest.get(..HASH_DIGITS)?.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        is_hash.then(|| Found { range: start..text.len() - rest.len() + HASH_DIGITS, layout })
    })
}

/// The layout with which `text` starts, and what follows the `_` that ends it.
fn read_layout(mut text: &[u8]) -> Option<(Vec<Part>, &[u8])> {
    let (mut layout, mut total) = (Vec::new(), 0);
    while total <= MAX_SHAPED_BYTES {
        let (&letter, rest) = text.split_first()?;
        if letter == b'_' {
            return Some((layout, rest));
        }
        let meaning = |table: &[(char, &'static str)]| {
            table.iter().find(|(own, _)| *own == char::from(letter)).map(|&(_, meaning)| meaning)
        };
        let (digits, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let (part, length) = if digits.is_empty() {
            meaning(&MARKS).map(|mark| (Part::Mark(mark), mark.len()))?
        } else {
            let length = usize::from(str::from_utf8(digits).ok()?.parse::<u16>().ok()?);
            (Part::Run(meaning(&ALPHABETS)?, length), length)
        };
        layout.push(part);
        (text, total) = (rest, total + length);
    }
    None
}

fn layout_of(token: &str) -> Option<String> {
    if token.is_empty() || token.len() > MAX_SHAPED_BYTES || !token.is_ascii() {
        return None;
    }
    let has_joints = token.matches(['-', '_']).count() <= MAX_JOINTS;
    let mark_at = |at: usize| {
        MARKS.iter().find(|(letter, mark)| {
            let is_in_place = match letter {
                'M' | 'S' => has_joints,
                'J' => at == 0 || token[..at].ends_with('.'),
                'Z' => at + mark.len() == token.len(),
                _ => true,
            };
            is_in_place && token[at..].starts_with(mark)
        })
    };
    let (mut layout, mut at) = (String::new(), 0);
    while at < token.len() {
        if let Some((letter, mark)) = mark_at(at) {
            layout.push(*letter);
            at += mark.len();
        } else {
            let end = (at..token.len()).find(|&end| mark_at(end).is_some()).unwrap_or(token.len());
            let covers = |alphabet: &str| token[at..end].chars().all(|c| alphabet.contains(c));
            let (letter, _) = ALPHABETS.iter().find(|(_, alphabet)| covers(alphabet))?;
            write!(layout, "{letter}{}", end - at).ok()?;
            at = end;
        }
    }
    Some(layout)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HASH: [u8; 8] = [0x3f, 0x9a, 0x1c, 0x0b, 0x7d, 0x2e, 0x4a, 0x56];

    #[test]
    fn a_stand_in_has_the_layout_of_its_token_and_none_of_its_content() {
        for (token, layout) in [
            ("Q7MADEUP4TESTXY2", "T16"),
            ("123456789012-1234567890123-madeUp0123456789madeUp01", "D12MD13MA24"),
            ("eyJmadeUp0123456789.eyJmadeUp0123456789xyz.madeUp0123456789", "JA16PJA19PA16"),
            ("madeUp0123456789madeT3BlbkFJmadeUp0123456789made", "A20OA20"),
        ] {
            let text = format!("ä={};", written(HASH, Some(token)));
            assert_eq!(text, format!("ä=REDACTED_{layout}_3f9a1c0b7d2e4a56;"));
            assert_eq!(hidden(text.as_bytes()), Hidden::Shaped);
            let [first, again, other] = [0, 0, 1].map(|variant| with_stand_ins_str(&text, variant));
            assert!(first == again && first != other && !first.contains("made"));
            let stand_in = &first["ä=".len()..first.len() - 1];
            let punctuation = |text: &str| text.replace(char::is_alphanumeric, "x");
            assert_eq!(punctuation(stand_in), punctuation(token));
            assert!(token.contains(char::is_lowercase) || !stand_in.contains(char::is_lowercase));
        }
    }

    #[test]
    fn an_opaque_placeholder_is_known_and_has_no_stand_in() {
        let stored = "x REDACTED_3f9a1c0b7d2e4a56.";
        assert_eq!(
            [None, Some("a$b"), Some(&*"a".repeat(5000))].map(|it| written(HASH, it)),
            [&stored[2..27]; 3]
        );
        assert_eq!(Vec::from_iter(ranges(stored.as_bytes())), vec![2..27; 1]);
        assert_eq!(with_stand_ins_str(stored, 0), stored);
        assert_eq!(hidden(format!("{} {stored}", written(HASH, Some("1"))).as_bytes()), Hidden::Opaque);
    }

    #[test]
    fn a_text_that_only_resembles_a_placeholder_is_none() {
        for rest in
            ["", "VALUE", "3f9a", "Q9_3f9a1c0b7d2e4a56", "A4000A4000_3f9a1c0b7d2e4a56", "_3f9a1c0b7d2e4a56"]
        {
            assert!(!holds(format!("{PREFIX}{rest}").as_bytes()), "{rest}");
        }
    }
}
