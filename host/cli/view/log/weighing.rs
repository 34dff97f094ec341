//! Entries about a proposer's attempts on the held-out tasks.

use sprag_store::weighing::Change;

use crate::page::Tone;

pub fn describe(change: &Change) -> (Tone, &'static str, String) {
    match change {
        Change::Replay { name, digest, decision } => {
            (Tone::Faint, "replay", format!("{name} {}: {decision}", digest.short()))
        }
    }
}
