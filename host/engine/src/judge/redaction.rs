//! How far the text of a scene is from what really happened.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::json;
use sprag_import::redact::Redactor;
use sprag_model::{Digest, Recording, Stop, Verdict, placeholder};

#[derive(Clone, Copy)]
pub enum Redaction<'a> {
    /// The text is to be judged as it stands, as that of an example is.
    None,
    /// Each placeholder, in the recording or in a file, stands for a secret that is lost.
    Stored,
    /// The judged call and the files are real. Only earlier events have placeholders.
    Live(&'a Unredacted),
}

/// What a live step knows that the store will not.
pub struct Unredacted {
    pub(crate) recording: Arc<Recording>,
    redactor: Arc<Redactor>,
    /// Text of the real call that only looks like a placeholder.
    verbatim: BTreeSet<String>,
    pub(crate) read_placeholder: Cell<bool>,
    pub(crate) answers: RefCell<BTreeMap<Digest, Result<Verdict, Stop>>>,
}

impl Unredacted {
    /// `recording` ends in the real call, if one is judged, and `input` is that call's. `redactor` is the
    /// episode's own, and has redacted that call.
    pub fn new(recording: Arc<Recording>, input: &str, redactor: Arc<Redactor>) -> Self {
        let verbatim = placeholder::ranges(input.as_bytes()).map(|range| input[range].to_owned()).collect();
        Self { recording, redactor, verbatim, read_placeholder: Cell::default(), answers: RefCell::default() }
    }

    /// Whether a guest read an earlier event from which a secret was removed.
    pub fn read_placeholder(&self) -> bool {
        self.read_placeholder.get()
    }

    /// What each version of a rule answered.
    pub fn take_answers(&self) -> BTreeMap<Digest, Result<Verdict, Stop>> {
        self.answers.take()
    }

    /// For a module whose source holds `literals`.
    pub(crate) fn recovery<'l>(&self, literals: impl Iterator<Item = &'l str>) -> Recovery {
        let own = self.redactor.for_episode(self.redactor.known());
        literals.for_each(|literal| own.value(&mut json!({"password": literal})));
        Recovery { redactors: [self.redactor.clone(), own.into()], verbatim: self.verbatim.clone() }
    }
}

/// Finds the secrets of earlier events again. A guest can compare a secret only with text that it sees in the
/// clear: the call, a file or its own source. Equal secrets have equal placeholders, so redacting that text
/// shows which placeholder stands for what.
pub(crate) struct Recovery {
    /// The episode's, and one whose findings are not kept.
    redactors: [Arc<Redactor>; 2],
    verbatim: BTreeSet<String>,
}

impl Recovery {
    pub fn search(&self, file: &[u8]) {
        self.redactors[1].text(&String::from_utf8_lossy(file));
    }

    pub fn behind(&self, placeholder: &str) -> Option<String> {
        let found = || self.redactors.iter().find_map(|redactor| redactor.secret_behind(placeholder));
        self.verbatim.get(placeholder).cloned().or_else(found)
    }
}
