//! The live part of `status`, and the tracked files.

use sprag_api::status::LiveStatus;
use sprag_api::track::{State, TrackedModule};
use sprag_model::text::count;

use crate::page::{Page, Tone};

pub fn live(page: &mut Page, live: &LiveStatus) {
    if !live.running.is_empty() {
        let calls = count(live.running.iter().map(|run| run.calls).sum(), "call");
        page.line(format!("Under way: {} with {calls}", count(live.running.len() as u64, "live run")));
    }
    if !live.shadowed.is_empty() {
        let rules: Vec<_> = live
            .shadowed
            .iter()
            .map(|(rule, calls)| format!("{} by {rule}", count(*calls, "call")))
            .collect();
        page.line(format!("Would have been blocked, but for shadow mode: {}", rules.join(", ")));
    }
    if !live.never_fired.is_empty() {
        page.line(format!("Never fired on a live call: {}", live.never_fired.join(", ")));
    }
    if live.paused {
        page.put(Tone::Doubtful, "PAUSED").line("  no live call is judged");
    }
    tracked(page, &live.tracked);
}

pub fn live_steps(live: &LiveStatus) -> Vec<(String, &'static str)> {
    let resume = live.paused.then(|| ("sprag resume".into(), "judge live calls again"));
    resume.into_iter().chain(tracking_steps(&live.tracked)).collect()
}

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
