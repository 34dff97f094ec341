//! What each event of a host does to the run.

use anyhow::Result;
use sprag_live::{Live, Mode, Run};
use sprag_model::{Block, Call, Role};

use super::host::Host;
use super::payload::{Event, Payload};
use super::reply::Answer;
use super::rollout;
use crate::project::workspace;
use crate::track;

/// How far back to look for a call that Cursor reports twice.
const RECENT_CALLS: usize = 32;

pub fn respond(live: &Live, payload: Payload, mode: Mode) -> Result<Answer> {
    let start = payload.start();
    let mut run = live.join(&payload.episode, mode, || start.as_deref().map(workspace))?;
    match payload.event {
        Event::Call(..) => rollout::settle(&mut run, true)?,
        Event::Prompt(_) | Event::Stop(_) | Event::End => rollout::settle(&mut run, false)?,
        _ => {}
    }
    match payload.event {
        Event::Start => {
            track::begin_turn(&mut run)?;
            let briefing = run.briefing()?;
            run.save()?;
            return Ok(briefing.map_or(Answer::Nothing, Answer::Brief));
        }
        Event::Prompt(text) => {
            track::hear_user(&mut run)?;
            run.message(Role::User, text)?;
        }
        Event::Call(call, asking) => {
            track::begin_turn(&mut run)?;
            let known = if payload.host == Host::Cursor { reported_before(&run, &call)? } else { None };
            return Ok(known
                .map_or_else(|| run.judge(*call, asking), Ok)?
                .map_or(Answer::Nothing, Answer::from));
        }
        Event::Result(result) => _ = run.result(result)?,
        Event::Untold(result, transcript) => rollout::hold(&mut run, result, transcript)?,
        Event::Other => {}
        Event::Stop(said) => {
            if !said.is_empty() {
                run.message(Role::Assistant, said)?;
            }
            return Ok(track::stop(live, run)?.into());
        }
        Event::End => run.close()?,
    }
    Ok(Answer::Nothing)
}

/// Cursor runs Claude Code's hooks as well as its own, and follows `preToolUse` with a second event,
/// which has no id, for a shell or MCP call.
fn reported_before(run: &Run, call: &Call) -> Result<Option<Option<Block>>> {
    let call = run.in_force().redacted_call(call.clone());
    let same_work = |earlier: &Call| match call.tool.as_str() {
        "Shell" => earlier.input["command"] == call.input["command"],
        _ => earlier.input == call.input,
    };
    Ok(run.verdict_on(RECENT_CALLS, |earlier, answered| {
        let same_turn = if call.id.is_empty() { !answered } else { earlier.id == call.id };
        same_turn && !earlier.id.is_empty() && earlier.tool == call.tool && same_work(earlier)
    })?)
}
