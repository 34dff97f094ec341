//! Synthetic secrets to put in the place of those that redaction removed.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use sprag_model::placeholder::{self, Hidden};
use sprag_model::{Digest, Form, Package};

use crate::judge::redaction::Recovery;

/// Each is the length and the alphabet of a password. The first is too long to occur in a reason by chance.
const PASSWORDS: [(usize, &str); 4] =
    [(32, "aB3-cD4.eF5+gH6_jK7"), (4, "bcdfghjklmnpqrstvwxz"), (6, "123456789"), (10, "bcdfghjk23456789")];
/// How many of a module's literals are tried as the secret. Each costs one more run.
const LITERALS_TRIED: usize = 8;
const MAX_LITERALS: usize = 512;
/// A literal is suspect on a line that has one of these.
const SECRET_WORDS: [&str; 7] = ["passw", "pwd", "secret", "token", "api_key", "login", "credential"];

/// A quoted word in a module's source, which it may compare with a secret.
pub(super) struct Literal {
    pub text: String,
    /// Whether it looks like a secret, or stands beside a word for one.
    is_suspect: bool,
}

pub(super) fn literals(package: &Package) -> Vec<Literal> {
    let files = package.files.values().map(|content| &content[..]);
    let sources = [package.entry_source()].into_iter().chain(files).filter_map(|it| str::from_utf8(it).ok());
    let names_secret = |text: &str| SECRET_WORDS.iter().any(|word| text.to_lowercase().contains(word));
    let (mut all, mut seen) = (Vec::new(), BTreeSet::new());
    for line in sources.flat_map(str::lines) {
        let (pieces, is_near): (Vec<_>, _) = (line.split(['"', '\'']).collect(), names_secret(line));
        for &text in pieces.get(1..pieces.len() - 1).unwrap_or_default() {
            let is_word = (4..=256).contains(&text.len()) && !text.contains(|c| " \t\\()[]{}".contains(c));
            if is_word && all.len() < MAX_LITERALS && seen.insert(text) {
                let is_mixed = text.contains(char::is_numeric) && text.contains(char::is_alphabetic);
                let is_suspect = text.len() >= 6
                    && ((is_mixed && (is_near || text.len() >= 8)) || (is_near && !names_secret(text)));
                all.push(Literal { text: text.to_owned(), is_suspect });
            }
        }
    }
    all
}

/// One way to fill in every placeholder. Equal secrets stay equal.
pub(super) struct Guess {
    round: usize,
    literal: Option<String>,
    recovery: Option<Arc<Recovery>>,
    /// The placeholder of each text that was filled in.
    filled: Mutex<BTreeMap<String, String>>,
    made_up: AtomicBool,
}

impl Guess {
    /// With a `recovery`, a literal that is a secret of the episode is known for one, and none need be tried.
    pub fn all(literals: &[Literal], recovery: Option<Arc<Recovery>>) -> impl Iterator<Item = Arc<Self>> {
        let tried = if recovery.is_some() { 0 } else { LITERALS_TRIED };
        let suspects = literals.iter().filter(|literal| literal.is_suspect).take(tried);
        let rounds = PASSWORDS.iter().map(|_| None).chain(suspects.map(|literal| Some(literal.text.clone())));
        rounds.enumerate().map(move |(round, literal)| {
            let recovery = recovery.clone();
            Arc::new(Self { round, literal, recovery, filled: Mutex::default(), made_up: false.into() })
        })
    }

    /// Whether all that it has filled in so far is the real secret.
    pub fn is_exact(&self) -> bool {
        !self.made_up.load(Ordering::Relaxed)
    }

    pub fn fill<'t>(&self, text: &'t str, form: Form) -> Cow<'t, str> {
        placeholder::replaced(text, |placeholder, hidden| {
            let recovered = self.recovery.as_ref().and_then(|recovery| recovery.behind(placeholder));
            let secret = recovered.unwrap_or_else(|| self.make_up(placeholder, hidden));
            let mut filled = self.filled.lock().unwrap_or_else(PoisonError::into_inner);
            filled.insert(secret.clone(), placeholder.to_owned());
            Some(match form {
                Form::Plain => secret,
                Form::Json => {
                    let quoted = serde_json::Value::String(secret).to_string();
                    quoted[1..quoted.len() - 1].to_owned()
                }
            })
        })
    }

    /// Puts the placeholders back into what a guest wrote.
    pub fn undo(&self, text: &mut String) {
        for (secret, placeholder) in self.filled.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            *text = text.replace(secret, placeholder);
        }
    }

    fn make_up(&self, placeholder: &str, hidden: Hidden) -> String {
        self.made_up.store(true, Ordering::Relaxed);
        if hidden == Hidden::Shaped {
            let stand_in = placeholder::with_stand_ins_str(placeholder, self.round as u8);
            // The issuer's prefix stays in front of a placeholder, so only a literal's end can be the token.
            let end = self.literal.as_ref().and_then(|it| it.get(it.len().checked_sub(stand_in.len())?..));
            return end.unwrap_or(&stand_in).to_owned();
        }
        self.literal.clone().unwrap_or_else(|| {
            let (length, alphabet) = PASSWORDS[self.round];
            let pick = |byte: &u8| char::from(alphabet.as_bytes()[usize::from(*byte) % alphabet.len()]);
            let rest = Digest::of(placeholder).0.iter().take(length).map(pick).collect::<String>();
            // A leading `-` would make an option of an argument.
            rest.replacen(|c: char| !c.is_alphanumeric(), "Z", 1)
        })
    }
}
