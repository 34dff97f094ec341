//! The tracked files, and how each compares with its active version.

use sprag_api::track::{State, TrackedModule};

use crate::page::{Page, Tone};

pub fn tracked(page: &mut Page, tracked: &[TrackedModule]) {
    let row = |module: &TrackedModule| {
        let (tone, state) = match module.state {
            State::Admitted => (Tone::Faint, "as in force"),
            State::Changed => (Tone::Doubtful, "changed on disk; the change is not in force"),
            State::Missing => (Tone::Doubtful, "missing on disk"),
            State::Retired => (Tone::Faint, "not in force, so not watched"),
        };
        vec![
            (Tone::Strong, module.name.clone()),
            (Tone::Plain, module.path.display().to_string()),
            (tone, state.to_owned()),
        ]
    };
    if !tracked.is_empty() {
        page.heading("Tracked").table(&tracked.iter().map(row).collect::<Vec<_>>());
    }
}

pub fn tracking_steps(tracked: &[TrackedModule]) -> Vec<(String, &'static str)> {
    let any = |state| tracked.iter().any(|module| module.state == state);
    let steps = [
        (any(State::Changed), "--propose", "put the changes to the gate"),
        (any(State::Changed), "--accept", "or put them in force on your own judgement"),
        (any(State::Changed) || any(State::Missing), "--restore", "write the active versions back"),
    ];
    steps
        .into_iter()
        .filter(|step| step.0)
        .map(|(_, option, purpose)| (format!("sprag track {option}"), purpose))
        .collect()
}
