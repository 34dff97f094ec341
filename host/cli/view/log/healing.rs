//! Entries about trials, notices and repairs.

use sprag_store::healing::Change;

use crate::page::Tone;

pub fn describe(change: &Change) -> (Tone, &'static str, String) {
    match *change {}
}
