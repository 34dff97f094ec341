//! Notices that the user has refused or interrupted a call, and tells the agent that it can propose a rule.

use std::path::Path;

use anyhow::Result;
use sprag_hosts::{Event, Host, Outcome, Returned, claude_code, codex};
use sprag_live::Run;

use super::respond::record;
use super::transcript::{WINDOWS, search};

/// A refusal cancels the calls that were made with it, so it is among the last few.
const LAST_CALLS: u32 = 8;
pub const ADVICE: &str = "Sprag: the user has just refused or interrupted one of your calls. Do what they say first. If their \
    reason will hold in later sessions too, you can propose it as a rule: `sprag forbid --propose 'COMMAND' --say 'What to do \
    instead.'`, or `sprag forbid --propose --write 'GLOB' --say '…'` for files. If it was about this task only, propose nothing.";

/// Claude Code and Codex call no hook after a call that the user refused. Their transcripts have its result.
pub fn record_unreported(run: &mut Run, host: Host, event: &Event, transcript: &Path) -> Result<()> {
    // A refusal with a reason does not end the turn, so it is looked for after the next call too, briefly.
    let (returning, windows) = match event {
        _ if !matches!(host, Host::ClaudeCode | Host::Codex) || !run.is_working() => return Ok(()),
        Event::Prompt(_) | Event::Stop(_) | Event::End => (None, &WINDOWS[..2]),
        Event::Result(returned) if host == Host::ClaudeCode => (Some(&returned.id), &WINDOWS[..1]),
        _ => return Ok(()),
    };
    // Most results are of the only open call, and to open the recording takes time in proportion to its length.
    if run.unanswered_among(LAST_CALLS)?.iter().all(|id| Some(id) == returning) {
        return Ok(());
    }
    let mut ids = unanswered(run)?;
    ids.retain(|id| Some(id) != returning);
    if ids.is_empty() {
        return Ok(());
    }
    let corrected_in = |records: &str| {
        let ended = |id: &String| {
            let (output, outcome) = match host {
                Host::Codex => (String::new(), codex::outcome_in_transcript(records, id)),
                _ => {
                    let output = claude_code::result_in_transcript(records, id)?;
                    let outcome = claude_code::outcome(&output);
                    (output, outcome)
                }
            };
            let outcome =
                outcome.filter(|outcome| matches!(outcome, Outcome::Refused | Outcome::Interrupted))?;
            Some(Returned { id: id.clone(), output, outcome })
        };
        Some(ids.iter().filter_map(ended).collect::<Vec<_>>()).filter(|found| !found.is_empty())
    };
    search(transcript, windows, corrected_in)
        .into_iter()
        .flatten()
        .try_for_each(|returned| record(run, returned))
}

/// The ids of the last calls that were let through and have no result.
fn unanswered(run: &Run) -> Result<Vec<String>> {
    let (recording, mut ids) = (run.recording()?, Vec::new());
    for call in
        (recording.calls().saturating_sub(LAST_CALLS)..recording.calls()).map(|index| recording.call(index))
    {
        if call.blocked().is_none() && !call.succeeded() && !call.failed() && call.output()?.is_none() {
            ids.push(call.id()?.to_owned());
        }
    }
    Ok(ids)
}
