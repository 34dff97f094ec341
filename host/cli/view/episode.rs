//! An episode's transcript.

use std::collections::{HashMap, HashSet, VecDeque};

use sprag_model::text::count;
use sprag_model::{Episode, Event, Label, Level, Mark};
use sprag_store::StoredEpisode;

use crate::page::{Page, Tone, excerpt};

/// How much of one message, input or output is shown.
const EXCERPT_CHARS: usize = 200;
const MARGIN: usize = 11;

pub fn label(label: Option<Label>) -> (Tone, &'static str) {
    match label {
        Some(Label::Pass) => (Tone::Good, "pass"),
        Some(Label::Fail) => (Tone::Bad, "fail"),
        None => (Tone::Faint, "unlabelled"),
    }
}

/// `call 4`, `calls 5, 7, 8`.
pub fn call_numbers(numbers: &[u32]) -> String {
    let list: Vec<_> = numbers.iter().map(u32::to_string).collect();
    format!("call{} {}", if numbers.len() == 1 { "" } else { "s" }, list.join(", "))
}

pub fn transcript(page: &mut Page, stored: &StoredEpisode, episode: &Episode, full: bool) {
    let (tone, word) = label(episode.label);
    page.put(Tone::Strong, &episode.name)
        .plain("  ")
        .put(tone, word)
        .plain(format!(", {}", count(stored.calls.into(), "call")));
    page.line(episode.task.as_ref().map(|task| format!(", task {task}")).unwrap_or_default()).end();
    let entry = |page: &mut Page, head: (Tone, &str), tone, text: &str| {
        page.put(head.0, format!("{:MARGIN$}", head.1));
        match text.split_once('\n').filter(|_| full) {
            Some((first, rest)) => page.put(tone, first).end().block(MARGIN, tone, rest, usize::MAX),
            None => page.put(tone, if full { text.to_owned() } else { excerpt(text, EXCERPT_CHARS) }).end(),
        };
    };
    let mut unanswered = HashMap::<&str, VecDeque<u32>>::new();
    let (mut newest, mut denials) = (0, HashSet::new());
    for event in &episode.events {
        let hint = match event {
            Event::System(message) | Event::User(message) | Event::Assistant(message) => {
                let (role, tone) = match event {
                    Event::System(_) => ("system", Tone::Faint),
                    Event::User(_) => ("user", Tone::Plain),
                    _ => ("assistant", Tone::Plain),
                };
                entry(page, (Tone::Faint, role), tone, &message.text);
                message.hint
            }
            Event::Call(call) => {
                newest += 1;
                unanswered.entry(&call.id).or_default().push_back(newest);
                entry(
                    page,
                    (Tone::Strong, &format!("call {newest}")),
                    Tone::Command,
                    &format!("{} {}", call.tool, call.input),
                );
                if let Some(mark) = call.mark {
                    entry(
                        page,
                        (Tone::Plain, ""),
                        if mark == Mark::Bad { Tone::Bad } else { Tone::Good },
                        &format!("marked {mark}"),
                    );
                }
                if let Some(block) = &call.context.blocked {
                    denials.extend((block.verdict == Level::Deny).then_some(newest));
                    entry(page, (Tone::Bad, &format!("  {}", block.verdict)), Tone::Plain, &block.message());
                }
                None
            }
            Event::Result(result) => {
                let call = unanswered.get_mut(result.id.as_str()).and_then(VecDeque::pop_front);
                // A denial is recorded as its call's result too, and has been shown with the call.
                if denials.remove(&call.unwrap_or_default()) {
                    continue;
                }
                let call = call.filter(|&call| call != newest);
                let (tone, word) = if result.failed { (Tone::Bad, "failed") } else { (Tone::Faint, "ok") };
                let head = format!("  {word} {}", call.map(|call| format!("{call} ")).unwrap_or_default());
                entry(page, (tone, &head), Tone::Faint, &result.output);
                result.hint
            }
        };
        if let Some(hint) = hint {
            entry(page, (Tone::Plain, ""), Tone::Doubtful, &format!("{hint} by the user"));
        }
    }
    if !episode.reference.is_null() {
        entry(page.end(), (Tone::Faint, "reference"), Tone::Plain, &episode.reference.to_string());
    }
}
