//! Entries about bundles and upkeep.

use sprag_store::shipping::Change;

use crate::page::Tone;

pub fn describe(change: &Change) -> (Tone, &'static str, String) {
    match *change {}
}
