//! Follows shell text. Until the grammar is in place, all of it is opaque.
#![expect(dead_code, reason = "the walker is not written yet")]

use crate::word::Word;
use crate::{Effects, Opacity};

pub enum Source<'a> {
    Text(&'a str),
    Words(Vec<&'a str>),
}

pub fn is_foreign_shell(program: &str) -> bool {
    matches!(program, "pwsh" | "powershell")
}

pub fn run(mut effects: Effects, _directory: Word, _sources: &[Source]) -> Effects {
    effects.hide(Opacity::Hidden);
    effects
}
