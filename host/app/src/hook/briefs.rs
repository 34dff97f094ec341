//! Text for the agent that blocks nothing. Hosts take that only at some events, so it waits with the run.

use anyhow::Result;
use sprag_hosts::{Host, Stage};
use sprag_live::{Mode, Run};

const NOTE: &str = "for-agent";

/// Adds `text` to the agent's context at the next event at which its host allows that. In shadow mode
/// and in a pause the agent is told nothing.
pub fn tell_agent(run: &mut Run, text: impl Into<String>) -> Result<()> {
    let (mut waiting, text): (Vec<String>, _) = (run.note(NOTE)?.unwrap_or_default(), text.into());
    if run.mode() == Mode::Enforce && !waiting.contains(&text) {
        waiting.push(text);
        run.set_note(NOTE, &waiting)?;
        run.save()?;
    }
    Ok(())
}

/// All that waits, if the reply at this stage can carry it.
pub fn take(run: &mut Run, host: Host, stage: Stage) -> Result<Option<String>> {
    let waiting: Vec<String> = run.note(NOTE)?.unwrap_or_default();
    if waiting.is_empty() || !host.takes_brief(stage) {
        return Ok(None);
    }
    run.set_note(NOTE, &[(); 0])?;
    run.save()?;
    Ok(Some(waiting.join("\n\n")))
}
