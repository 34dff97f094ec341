//! Entries about fresh runs, held-out tasks and text.

use sprag_store::weighing::Change;

use crate::page::Tone;

pub fn describe(change: &Change) -> (Tone, &'static str, String) {
    match *change {}
}
