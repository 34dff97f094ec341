//! The episodes and calls behind a decision.

use anyhow::Result;
use sprag_engine::{CaseReport, Corpus, Engine};
use sprag_gate::Outcome;

use super::episode;
use crate::page::{Page, Tone, excerpt};

/// How many cases of one cause are listed, and how many calls of one case.
const CASES_SHOWN: usize = 3;
const CALLS_SHOWN: usize = 3;

pub fn tone(outcome: Outcome) -> Tone {
    match outcome {
        Outcome::Improved => Tone::Good,
        Outcome::Regressed | Outcome::Faulted => Tone::Bad,
        Outcome::Diverged | Outcome::Unreplayable => Tone::Doubtful,
        Outcome::Unchanged => Tone::Plain,
    }
}

/// One section for each cause. What stands in the way of admission comes first, and what is merely
/// unknown last.
pub fn by_cause(
    page: &mut Page,
    engine: &Engine,
    cases: &[&CaseReport],
    module: Option<&str>,
    all: bool,
) -> Result<()> {
    let (corpus, mut cases) = (engine.corpus()?, cases.to_vec());
    let idle = |case: &CaseReport| case.outcome == Outcome::Diverged && !case.protected && !case.loosens;
    cases.sort_by_key(|case| {
        (case.cause == sprag_gate::Cause::CannotSay, case.outcome, case.cause as u8, idle(case))
    });
    for group in cases.chunk_by(|a, b| a.cause == b.cause) {
        let (outcome, cause) = (group[0].outcome, group[0].cause);
        page.end().put(tone(outcome), format!("{} {outcome}", group.len()));
        page.plain(module.map(|module| format!(" by {module}")).unwrap_or_default())
            .line(format!(": {}", cause.describe()));
        let shown = if all { group.len() } else { CASES_SHOWN.min(group.len()) };
        for (at, case) in group[..shown].iter().enumerate() {
            let repeats = at > 0 && group[at - 1].message == case.message;
            one(page, &corpus, case, !repeats && case.message != cause.describe())?;
        }
        page.more(2, group.len() - shown, "(--all lists them)");
    }
    Ok(())
}

fn one(page: &mut Page, corpus: &Corpus, case: &CaseReport, with_message: bool) -> Result<()> {
    page.plain("  ")
        .put(Tone::Strong, &case.episode)
        .put(Tone::Faint, format!("  {}", episode::label(case.label).1));
    if let (Some(before), Some(after)) = (case.score_before, case.score_after)
        && before != after
    {
        page.put(Tone::Faint, format!(", score {before} → {after}"));
    }
    page.end();
    // The episode may have been forgotten since the decision.
    if let Some(stored) = corpus.find(&case.episode)?.filter(|_| !case.calls.is_empty()) {
        let recording = corpus.recording(&stored)?;
        for &number in case.calls.iter().take(CALLS_SHOWN).filter(|&&number| number <= stored.calls) {
            let call = recording.call(number - 1);
            page.plain(format!("    call {number}  {} ", call.tool()))
                .put(Tone::Faint, excerpt(&sprag_api::words::gist(call.input()?), 72))
                .end();
        }
        page.more(4, case.calls.len().saturating_sub(CALLS_SHOWN), "");
    }
    if with_message {
        page.block(4, Tone::Command, &case.message, 12);
    }
    Ok(())
}
