//! Entries about tracked test suites.

use sprag_store::suites::Change;

use crate::page::Tone;

pub fn describe(change: &Change) -> (Tone, &'static str, String) {
    match change {
        Change::TrackSuite { name, run, .. } => {
            (Tone::Plain, "track", format!("{name} as it is, run by `{run}`"))
        }
        Change::UntrackSuite { name } => (Tone::Plain, "track", format!("{name} no longer")),
        Change::HoldSuite { name, version } => {
            (Tone::Doubtful, "hold", format!("{name} {}", version.short()))
        }
        Change::ReleaseSuite { name, version } => {
            (Tone::Faint, "release", format!("{name} {}: its tests are back", version.short()))
        }
        Change::AcceptSuite { name, version, reason, .. } => {
            (Tone::Good, "accept", format!("{name} {}: {reason}", version.short()))
        }
        Change::RejectSuite { name, version, .. } => {
            (Tone::Plain, "reject", format!("{name} {}", version.short()))
        }
    }
}
