//! What the name of a setting, field, header or variable says about its value.

use std::iter::successors;

use crate::words::{ends_with_word, is_one_of};

/// Each name that [`class_of`] knows holds one of these.
pub const KEYWORDS: &[&str] =
    &["pass", "pwd", "_pw", "psk", "secret", "token", "key", "auth", "cred", "salt", "sig", "pepper"];

/// What makes a key a secret one.
const SECRET_KEYS: &str =
    "api access private auth signing encryption master license account subscription app client";
/// What makes a key an index into something, or one that is meant to be seen.
const OPEN_KEYS: &str = "public pub publishable gpg cache idempotency primary foreign partition sort row object \
                         s3 file host site project issue hash dedup routing lookup message node item mon tur hot";
/// What makes a token a cursor or a piece of text.
const OPEN_TOKENS: &str = "page next continuation pagination sync idempotency bos eos pad unk";
/// What makes `pass` short for password.
const LOGINS: &str =
    "db user admin root smtp mail ftp redis mysql pg sql ssh store key require wifi auth bind default login";
/// Words that may follow a keyword and only say which of several secrets it is, as in `DB_PASSWORD_PROD`.
const VARIANTS: &str = "prod production dev development staging stage test live local old new v base data value \
                        b base64 hex plain plaintext raw str string confirm confirmation primary secondary";
/// Words that make it the name of something about a secret, as in `token_file`.
const ABOUT: &str = "id ids uuid file path dir name names url uri endpoint type kind hash digest sha checksum \
                     fingerprint thumbprint version arn ref length len count size prefix field label env";

/// How much a name says about its value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    /// People choose these, so they may look like anything.
    Password,
    /// People choose some of these, such as a key to sign cookies with.
    Secret,
    /// A machine made it.
    Token,
    /// Only a value that looks random is a secret.
    Doubtful,
}

/// The class of the name that runs from `start` to the end of `text`. In prose, as in `API key`, the word
/// before the name counts too.
pub fn class_of(text: &[u8], start: usize) -> Option<Class> {
    let earlier = |&(end, _): &(usize, usize)| (end > start).then(|| last_word(text, start, end));
    let words = successors(earlier(&(text.len(), 0)), earlier).map(|(at, end)| (at, &text[at..end]));
    // Most names have no keyword, so the longer lists are read only for one that does.
    let classed = |(place, (at, word))| Some((place, class_of_word(text, start, at, word)?));
    let (place, class) = words.clone().enumerate().find_map(classed)?;
    let mut after = words.take(place).map(|(_, word)| word);
    if after.clone().any(|word| is_one_of(word, ABOUT)) {
        None
    } else if after.any(|word| !word.is_empty() && !is_one_of(word, VARIANTS)) {
        (class != Class::Doubtful).then_some(Class::Doubtful)
    } else {
        Some(class)
    }
}

/// The last word of letters in `text[start..end]`. A capital after a small letter starts a word.
fn last_word(text: &[u8], start: usize, end: usize) -> (usize, usize) {
    let back = |from: usize, wanted: fn(&u8) -> bool| {
        from - text[start..from].iter().rev().take_while(|byte| wanted(byte)).count()
    };
    let word_end = back(end, |byte| !byte.is_ascii_alphabetic());
    let small = back(word_end, u8::is_ascii_lowercase);
    let capitals = back(small, u8::is_ascii_uppercase);
    (if small == word_end { capitals } else { capitals.max(small.saturating_sub(1)) }, word_end)
}

/// `word` stands at `at`, in a name that starts at `name`. It may have another word glued before it: `PGPASSWORD`.
fn class_of_word(text: &[u8], name: usize, at: usize, word: &[u8]) -> Option<Class> {
    const ENDINGS: &[&str] = &[
        "password",
        "passwd",
        "passphrase",
        "passcode",
        "pass",
        "pwd",
        "pw",
        "psk",
        "secret",
        "token",
        "authorization",
        "credentials",
        "credential",
        "creds",
        "key",
        "auth",
        "salt",
        "pepper",
        "signature",
        "sig",
    ];
    let keyword = *ENDINGS.iter().find(|ending| ends_with_word(word, ending))?;
    let keyword_start = at + word.len() - keyword.len();
    let (is_glued, is_alone) = (keyword_start > at, keyword_start == name);
    let before = match &text[..keyword_start] {
        [before @ .., b'_' | b'-' | b'.' | b' '] => before,
        before => before,
    };
    let follows = |words: &str| words.split(' ').any(|word| ends_with_word(before, word));
    let is_shouted = !word.iter().any(u8::is_ascii_lowercase);
    let is_in_query = matches!(text[..name], [.., b'?' | b'&']) || text[..name].ends_with(b"&amp;");
    Some(match keyword {
        "password" | "passwd" | "passphrase" | "passcode" | "psk" => Class::Password,
        // A program, whose options are known.
        "pass" if word == b"sshpass" => return None,
        "pass" | "pwd" | "pw" if !is_alone && follows(LOGINS) => Class::Password,
        "pass" | "pwd" | "pw" if is_glued => return None,
        "pass" | "pwd" | "pw" if (is_shouted && !is_alone) || word == b"Pwd" => Class::Password,
        "pass" | "pwd" | "pw" => Class::Token,
        "secret" => Class::Secret,
        "token" if follows(OPEN_TOKENS) => return None,
        "token" | "authorization" | "credentials" | "credential" | "creds" => Class::Token,
        "key" if follows("secret") => Class::Secret,
        "key" if follows(SECRET_KEYS) => Class::Token,
        "key" if is_in_query || (!is_alone && !follows(OPEN_KEYS)) => Class::Doubtful,
        "auth" if follows("master") => Class::Password,
        "auth" => Class::Doubtful,
        "salt" | "pepper" if !is_glued && !is_alone => Class::Doubtful,
        "signature" | "sig" if is_in_query => Class::Token,
        _ => return None,
    })
}
