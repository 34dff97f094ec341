//! The live part of `status`.

use sprag_api::status::LiveStatus;
use sprag_model::text::count;

use super::tracked::{tracked, tracking_steps};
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
    super::suites::list(page, &live.suites);
}

pub fn live_steps(live: &LiveStatus) -> Vec<(String, &'static str)> {
    let resume = live.paused.then(|| ("sprag resume".into(), "judge live calls again"));
    resume.into_iter().chain(tracking_steps(&live.tracked, false)).collect()
}
