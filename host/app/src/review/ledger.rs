//! Stores each answer as it is given.
//!
//! To confirm a label against a checker changes nothing that the gate sees, so the log has no entry for
//! it. A file in the store's folder remembers it instead: a line `+HASH` settles a label and `-HASH`
//! takes that back. Without the file, those disagreements are merely asked again.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashSet};
use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use sprag_engine::{Engine, Operator, Relabel};
use sprag_model::{Annotations, Digest, Hasher, Label, Mark};

use super::session::{Ledger, Note, Notes};

pub struct StoreLedger<'e> {
    engine: &'e Engine,
    operator: Operator,
    path: PathBuf,
}

pub fn settlement(episode: &str, label: Label) -> Digest {
    Hasher::new("settled label").part(episode).part(label.as_str()).finish()
}

impl<'e> StoreLedger<'e> {
    pub fn new(engine: &'e Engine, operator: Operator) -> Self {
        Self { engine, operator, path: engine.folder().join("reviewed") }
    }

    pub fn settled(&self) -> Result<HashSet<Digest>> {
        let lines = match std::fs::read_to_string(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read.with_context(|| format!("cannot read `{}`", self.path.display()))?,
        };
        let mut settled = HashSet::new();
        for (sign, hash) in lines.lines().filter_map(|line| line.split_at_checked(1)) {
            if let Ok(hash) = hash.parse() {
                if sign == "+" {
                    settled.insert(hash)
                } else {
                    settled.remove(&hash)
                };
            }
        }
        Ok(settled)
    }

    fn append(&self, lines: &str) -> Result<()> {
        let file = OpenOptions::new().append(true).create(true).mode(0o600).open(&self.path);
        file.and_then(|mut file| file.write_all(lines.as_bytes()))
            .with_context(|| format!("cannot write `{}`", self.path.display()))
    }
}

impl Ledger for StoreLedger<'_> {
    fn write<'a>(&mut self, notes: &[(&'a str, Note)]) -> Result<Notes<'a>> {
        let (mut episodes, mut inverse, mut lines) = (BTreeMap::new(), Vec::new(), String::new());
        for &(name, note) in notes {
            let annotations = match episodes.entry(name) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(self.engine.store(self.operator).episode(name)?.annotations),
            };
            let undo = match note {
                Note::Mark { call, mark: Some(mark) } => {
                    Note::Mark { call, mark: annotations.marks.insert(call - 1, mark) }
                }
                Note::Mark { call, mark: None } => {
                    Note::Mark { call, mark: annotations.marks.remove(&(call - 1)) }
                }
                Note::Label { label, settled } => {
                    let before = std::mem::replace(&mut annotations.label, label);
                    let (sign, subject) = if settled { ('+', label) } else { ('-', before) };
                    lines.extend(subject.map(|label| format!("{sign}{}\n", settlement(name, label))));
                    Note::Label { label: before, settled: !settled }
                }
            };
            inverse.push((name, undo));
        }
        self.engine.label(self.operator, &episodes.into_iter().map(replacing).collect::<Vec<_>>())?;
        if !lines.is_empty() {
            self.append(&lines)?;
        }
        Ok(inverse)
    }
}

fn replacing((episode, Annotations { label, marks }): (&str, Annotations)) -> Relabel {
    let marked =
        |wanted| marks.iter().filter(|&(_, &mark)| mark == wanted).map(|(index, _)| index + 1).collect();
    Relabel {
        episode: episode.to_owned(),
        clear: true,
        label,
        bad: marked(Mark::Bad),
        good: marked(Mark::Good),
    }
}
