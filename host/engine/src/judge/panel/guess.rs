//! Synthetic secrets to put in the place of those that redaction removed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use sprag_model::placeholder::{self, Hidden};
use sprag_model::{Digest, Form};

use super::clues::Clues;
use crate::judge::redaction::Recovery;

/// Each is the length and the alphabet of a password. The first is too long to occur in a reason by chance.
const PASSWORDS: [(usize, &str); 4] =
    [(32, "aB3-cD4.eF5+gH6_jK7"), (4, "bcdfghjklmnpqrstvwxz"), (6, "123456789"), (10, "bcdfghjk23456789")];

enum Password {
    /// A length and an alphabet.
    Random(usize, &'static str),
    Literal(String),
}

/// One way to fill in every placeholder. Equal secrets stay equal.
pub(super) struct Guess {
    round: usize,
    password: Password,
    recovery: Option<Arc<Recovery>>,
    /// The placeholder of each text that was filled in.
    filled: Mutex<BTreeMap<String, String>>,
    made_up: AtomicBool,
}

impl Guess {
    /// With a `recovery`, a literal that is a secret of the episode is known for one, and no clue need be tried.
    pub fn all(clues: &Clues, recovery: Option<Arc<Recovery>>) -> impl Iterator<Item = Arc<Self>> {
        let suspects = clues.suspects.iter().cloned().map(Password::Literal);
        let lengths = clues.lengths.iter().map(|&length| Password::Random(length, PASSWORDS[0].1));
        let of_clues = suspects.chain(lengths).take(if recovery.is_some() { 0 } else { usize::MAX });
        let usual = PASSWORDS.into_iter().map(|(length, alphabet)| Password::Random(length, alphabet));
        usual.chain(of_clues).enumerate().map(move |(round, password)| {
            let recovery = recovery.clone();
            Arc::new(Self { round, password, recovery, filled: Mutex::default(), made_up: false.into() })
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
            let Password::Literal(literal) = &self.password else { return stand_in.into_owned() };
            // The issuer's prefix stays in front of a placeholder, so only a literal's end can be the token.
            let end = literal.len().checked_sub(stand_in.len()).and_then(|start| literal.get(start..));
            return end.unwrap_or(&stand_in).to_owned();
        }
        match self.password {
            Password::Literal(ref literal) => literal.clone(),
            Password::Random(length, alphabet) => {
                let pick = |byte: &u8| char::from(alphabet.as_bytes()[usize::from(*byte) % alphabet.len()]);
                let rest: String = Digest::of(placeholder).0.iter().cycle().take(length).map(pick).collect();
                // A leading `-` would make an option of an argument.
                rest.replacen(|c: char| !c.is_alphanumeric(), "Z", 1)
            }
        }
    }
}
