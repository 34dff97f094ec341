//! What each event of a host does to the run.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, ensure};
use serde_json::Value;
use sprag_hosts::{Answer, Audience, Channel, Event, Host, Outcome, Payload, Reply, Returned, Stage};
use sprag_live::{Asking, Issued, LastEvent, Live, Mode, Run, Ticket};
use sprag_model::{Block, Call, CallResult, Role};
use sprag_serve::LocalService;

use super::{briefs, corrected, stopping, subagents, tell_agent, transcript};
use crate::project::workspace;
use crate::{suite, track};

/// How far back to look for a call that Cursor reports twice.
const RECENT_CALLS: usize = 32;
/// The run's note that Copilot reports it through its own settings.
const HAS_OWN_HOOKS: &str = "own-hooks";

/// What is known of an event besides its payload.
pub struct Arrival<'a> {
    pub time: SystemTime,
    /// When the hook has to have answered.
    pub deadline: SystemTime,
    pub mode: Mode,
    /// The folder in which the session began.
    pub start: Option<PathBuf>,
    pub via: Via<'a>,
}

/// Which process answers an event.
pub enum Via<'a> {
    /// The hook itself, with the ticket on which a resident has failed to answer, if one has.
    Hook(Option<Ticket>),
    Resident(Arc<Ticket>),
    /// The server of an agent that cannot reach the store.
    Server(&'a LocalService),
}

/// The reply for the host.
pub fn respond(live: &Live, payload: Payload, arrival: Arrival) -> Result<Value> {
    let (host, stage, channel, event) =
        (payload.host, payload.stage, payload.channel, payload.event_name.to_owned());
    let parent = subagents::parent_of(live.store(), &payload, arrival.start.as_deref())?;
    let episode = parent.clone().unwrap_or_else(|| host.episode_name(&payload.session, None));
    // A subagent's turn is no turn of the session's, so only its calls and their results count.
    let mut reply = match parent.is_none() || matches!(payload.event, Event::Call(..) | Event::Result(_)) {
        true => apply(live, &episode, payload, &arrival)?,
        false => Reply::default(),
    };
    // A stop gives the user the news itself, on every host. A resident leaves it for the next event, since it is
    // given out once and a resident's reply can be lost.
    let has_own_way = matches!(stage, Stage::Stop | Stage::End) || matches!(arrival.via, Via::Resident(_));
    if channel != Channel::ThroughAgent && !has_own_way {
        let news = track::news(live.store())?.into_iter().map(|news| format!("Sprag: {news}"));
        reply.notice = reply.notice.into_iter().chain(news).reduce(|all, next| format!("{all}\n{next}"));
    }
    let time = arrival.time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let microseconds = arrival.time.elapsed().unwrap_or_default().as_micros() as u64;
    LastEvent { time, event, episode, microseconds }.note(live.store(), host.as_str());
    Ok(reply.render(host, stage, channel))
}

fn apply(live: &Live, episode: &str, payload: Payload, arrival: &Arrival) -> Result<Reply> {
    if let Event::Result(Returned { id, outcome, .. }) = &payload.event {
        track::after_call(live, episode, id, *outcome)?;
    }
    let mut run = match arrival.via {
        Via::Server(service) => service.join(episode, arrival.mode)?,
        _ => live.join(episode, arrival.mode, || arrival.start.as_deref().map(workspace))?,
    };
    if let Via::Resident(ticket) = &arrival.via {
        // The start of a turn writes to the workspace and starts programs, which a ticket does not cover.
        ensure!(run.is_working(), "a hook begins a turn itself");
        run.judges_for(ticket.clone());
    }
    if is_second_report(&mut run, &payload)? {
        return Ok(Reply::default());
    }
    // A confined agent could name any folder, so a server keeps to its own.
    let is_served = matches!(arrival.via, Via::Server(_));
    if let Some(cwd) = payload.cwd.as_deref().filter(|cwd| cwd.is_absolute() && !is_served) {
        run.works_in(cwd, arrival.start.as_deref().map(workspace).as_deref())?;
    }
    match payload.event {
        Event::Call(..) => transcript::record_held(&mut run, true)?,
        Event::Prompt(_) | Event::Stop(_) | Event::End => transcript::record_held(&mut run, false)?,
        _ => {}
    }
    if let Some(transcript) = &payload.transcript {
        corrected::record_unreported(&mut run, payload.host, &payload.event, transcript)?;
    }
    if let Event::Result(Returned { id, outcome, .. }) = &payload.event
        && *outcome != Outcome::Running
    {
        suite::end_call(&run, id)?;
    }
    if payload.host.takes_brief(payload.stage) {
        suite::report_late(&mut run)?;
    }
    match payload.event {
        Event::Start => {
            track::begin_turn(&run)?;
            suite::begin_turn(&mut run)?;
            match run.briefing()? {
                Some(briefing) => tell_agent(&mut run, briefing)?,
                None => run.save()?,
            }
        }
        Event::Prompt(text) if stopping::is_own_prompt(&text) => run.message(Role::System, text)?,
        Event::Prompt(text) => {
            track::hear_user(&mut run)?;
            suite::hear_user(&mut run)?;
            run.message(Role::User, text)?;
        }
        Event::HostPrompt(text) => run.message(Role::System, text)?,
        Event::Call(call, audience) => {
            let subagent = (payload.host.subagent_tool() == Some(&call.tool)).then(|| call.id.clone());
            run.issued(Issued { arrived: arrival.time, batch: payload.batch });
            let (transcript, id) = (payload.transcript.as_deref(), call.id.clone());
            let block = judge(&mut run, payload.host, *call, audience, transcript, arrival)?;
            let answer = block.map(Answer::from).unwrap_or_default();
            if matches!(answer, Answer::Deny(_)) {
                suite::end_call(&run, &id)?;
            }
            if let Some(call) = subagent.filter(|_| !matches!(answer, Answer::Deny(_))) {
                subagents::expect(live.store(), payload.host, episode, &call, arrival.start.as_deref())?;
            }
            return Ok(answer.into());
        }
        Event::Result(returned) => match payload.transcript.filter(|_| payload.host == Host::Codex) {
            Some(path) if returned.outcome == Outcome::Unknown => transcript::hold(&mut run, returned, path)?,
            _ => record(&mut run, returned)?,
        },
        Event::Message(said) => say(&mut run, said)?,
        Event::Stop(said) => {
            say(&mut run, said)?;
            return stopping::reply(live, run, payload.channel, arrival.deadline);
        }
        Event::End => {
            suite::end(&mut run)?;
            track::end(&run)?;
            return Ok(run.close().map(|()| Reply::default())?);
        }
        Event::Other => {}
    }
    Ok(briefs::take(&mut run, payload.host, payload.stage)?.map(Answer::Brief).unwrap_or_default().into())
}

fn judge(
    run: &mut Run,
    host: Host,
    call: Call,
    audience: Audience,
    transcript: Option<&Path>,
    arrival: &Arrival,
) -> Result<Option<Block>> {
    track::begin_turn(run)?;
    suite::hear_call(run, &call)?;
    let recorded = match &arrival.via {
        Via::Hook(Some(ticket)) => run.verdict_for(ticket)?,
        _ => None,
    };
    if recorded.is_some() {
        track::unwatch(run, &call.id, arrival.time)?;
    } else if host == Host::Cursor
        && let Some(verdict) = verdict_on_first_report(run, &call)?
    {
        return Ok(verdict);
    }
    let (id, asking) =
        (call.id.clone(), if audience == Audience::Nobody { Asking::Impossible } else { Asking::Possible });
    let is_parallel =
        |earlier: &str| transcript.is_some_and(|path| transcript::made_together(host, path, earlier, &id));
    track::judge(run, call, audience == Audience::Person, |run, call| match recorded {
        Some(verdict) => Ok(verdict),
        None => Ok(run.judge_unless(call, asking, &is_parallel)?),
    })
}

/// A command that goes on in the background has no result. Nor has a call that Sprag asked about and the
/// user refused, since a result is what shows that they approved.
pub(super) fn record(run: &mut Run, Returned { id, output, outcome }: Returned) -> Result<()> {
    let was_asked = || run.verdict_on(RECENT_CALLS, |call, answered| call.id == id && !answered);
    let is_declined = outcome == Outcome::Refused && was_asked()?.flatten().is_some();
    if outcome != Outcome::Running && !is_declined {
        let (failed, unknown, hint) = (outcome.failed(), outcome == Outcome::Unknown, outcome.hint());
        if run.result(CallResult { id, output, failed, unknown, hint, ..CallResult::default() })?
            && hint.is_some()
        {
            tell_agent(run, corrected::ADVICE)?;
        }
    }
    Ok(())
}

fn say(run: &mut Run, said: String) -> Result<()> {
    if !said.is_empty() {
        run.message(Role::Assistant, said)?;
    }
    Ok(())
}

/// Copilot runs Claude Code's hooks as well as its own, and its CLI gives calls no id by which to tell a
/// second report from a repeated call. So once its own hooks have reported a run, only they count.
fn is_second_report(run: &mut Run, payload: &Payload) -> Result<bool> {
    Ok(match (payload.host, payload.installed_for) {
        (Host::Copilot, Host::Copilot) => run.set_note(HAS_OWN_HOOKS, &true).map(|()| false)?,
        (Host::Copilot, _) if run.note(HAS_OWN_HOOKS)? == Some(true) => {
            run.root()?.is_some_and(|root| root.join(Host::Copilot.settings_file()).exists())
        }
        _ => false,
    })
}

/// Cursor runs Claude Code's hooks as well as its own, and follows `preToolUse` with a second event,
/// which has no id, for a shell or MCP call.
fn verdict_on_first_report(run: &Run, call: &Call) -> Result<Option<Option<Block>>> {
    let call = run.redacted_call(call.clone());
    let same_work = |earlier: &Call| match call.tool.as_str() {
        "Shell" => earlier.input["command"] == call.input["command"],
        _ => earlier.input == call.input,
    };
    Ok(run.verdict_on(RECENT_CALLS, |earlier, answered| {
        let same_turn = if call.id.is_empty() { !answered } else { earlier.id == call.id };
        same_turn && !earlier.id.is_empty() && earlier.tool == call.tool && same_work(earlier)
    })?)
}
