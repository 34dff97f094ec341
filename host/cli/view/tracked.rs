//! The tracked files, and how each compares with its active version.

use sprag_api::track::{Background, State, TrackedModule};

use crate::page::{Page, Tone};

pub fn tracked(page: &mut Page, tracked: &[TrackedModule]) {
    let row = |module: &TrackedModule| {
        let (tone, state) = match module.state {
            State::Admitted => (Tone::Faint, "as in force"),
            State::Changed => (Tone::Doubtful, "changed on disk; the change is not in force"),
            State::Editing => (Tone::Doubtful, "an agent's edit is on disk until its session stops"),
            State::New => (Tone::Doubtful, "a new skill, not yet accepted"),
            State::Folder => (Tone::Faint, "a skills folder"),
            State::Missing => (Tone::Doubtful, "missing on disk"),
            State::Retired => (Tone::Faint, "not in force, so not watched"),
        };
        vec![
            (Tone::Strong, if module.state == State::Folder { String::new() } else { module.name.clone() }),
            (Tone::Plain, module.path.display().to_string()),
            (tone, state.to_owned()),
        ]
    };
    if !tracked.is_empty() {
        page.heading("Tracked").table(&tracked.iter().map(row).collect::<Vec<_>>());
    }
}

pub fn background(page: &mut Page, background: &Background) {
    for edit in &background.edits {
        let version = edit.version.map(|version| format!("@{}", version.short())).unwrap_or_default();
        page.put(Tone::Strong, format!("{}{version}", edit.name)).line(format!(": {}", edit.state));
    }
    for obstacle in &background.obstacles {
        page.put(Tone::Doubtful, obstacle).end();
    }
}

pub fn tracking_steps(tracked: &[TrackedModule], were_proposed: bool) -> Vec<(String, &'static str)> {
    let any = |state| tracked.iter().any(|module| module.state == state);
    let is_changed = any(State::Changed) || any(State::New);
    let steps = [
        (is_changed && !were_proposed, "--propose", "put the changes to the gate"),
        (is_changed, "--accept", "put them in force on your own judgement"),
        (any(State::Changed) || any(State::Missing), "--restore", "write the active versions back"),
    ];
    steps
        .into_iter()
        .filter(|step| step.0)
        .map(|(_, option, purpose)| (format!("sprag track {option}"), purpose))
        .collect()
}
