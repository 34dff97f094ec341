//! The reply to a stop: what the agent is sent back with, and what the user is told.

use std::time::SystemTime;

use anyhow::Result;
use sprag_hosts::{Answer, Channel, Reply, environment};
use sprag_live::{Live, Mode, Run, Stopping};
use sprag_model::Digest;
use sprag_model::text::clip;

use crate::{review, suite, track};

const SENT_BACK: &str = "Before you stop, Sprag reports:";
const TO_PASS_ON: &str = "Sprag has this for the user. Repeat it to them, and do nothing about it yourself:";
/// The run's note of the last notice that went through the agent.
const PASSED_ON: &str = "passed-on";
/// Hosts cut a longer reply, or put it in a file.
const MAX_CHARS: usize = 8_000;

/// Most hosts hand a stop's reply to the agent as a new prompt, which must not be taken for the user's.
pub fn is_own_prompt(prompt: &str) -> bool {
    [SENT_BACK, TO_PASS_ON].iter().any(|opening| prompt.starts_with(opening))
}

pub fn reply(live: &Live, run: Run, channel: Channel, deadline: SystemTime) -> Result<Reply> {
    let passed_on: Option<Digest> = run.note(PASSED_ON)?;
    // The agent has only repeated a notice. To check its work again would send it back again.
    if passed_on.is_some() && !run.is_working() {
        return Ok(Reply::default());
    }
    let (name, mode) = (run.name().to_owned(), run.mode());
    let (run, complaints) = suite::stop(live, run, deadline)?;
    let mut stopping = track::stop(live, run, complaints, deadline)?;
    // A prompt costs the agent a turn, which shadow mode and a fresh run must not do.
    let may_prompt = mode == Mode::Enforce && environment::get("SPRAG_ARM").is_none();
    // News is given out once, so it is fetched only where it will be shown. The queue keeps it in any case.
    let is_shown = !stopping.send_back && (channel != Channel::ThroughAgent || may_prompt);
    stopping.for_user.iter_mut().for_each(|message| message.insert_str(0, "Sprag: "));
    stopping.for_user.extend(is_shown.then(|| review::news(live.store()).ok()?).flatten());
    let reply = worded(stopping);
    let is_due = |notice: &&String| {
        channel == Channel::ThroughAgent && may_prompt && passed_on != Some(Digest::of(notice.as_str()))
    };
    let Some(notice) = reply.notice.as_ref().filter(is_due) else { return Ok(reply) };
    let mut run = live.join(&name, mode, || None)?;
    run.set_note(PASSED_ON, &Digest::of(notice.as_str()))?;
    run.save()?;
    let before =
        if let Answer::SendBack(reason) = &reply.answer { format!("{reason}\n\n") } else { String::new() };
    Ok(Answer::SendBack(format!("{before}{TO_PASS_ON}\n{notice}")).into())
}

fn worded(Stopping { send_back, complaints, for_user }: Stopping) -> Reply {
    let list: String = complaints.iter().map(|complaint| format!("\n- {complaint}")).collect();
    let list = clip(&list, MAX_CHARS);
    let unmet = (!send_back && !complaints.is_empty())
        .then(|| format!("Sprag let the agent stop with this unmet:{list}"));
    let answer = if send_back { Answer::SendBack(format!("{SENT_BACK}{list}")) } else { Answer::NoObjection };
    let lines: Vec<_> = unmet.into_iter().chain(for_user).collect();
    Reply { answer, notice: (!lines.is_empty()).then(|| clip(&lines.join("\n"), MAX_CHARS).into_owned()) }
}
