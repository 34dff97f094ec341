//! Tells whether two episodes are readings of one run.
//!
//! Bytes cannot tell. A later release reads more of a transcript and redacts other parts of it, and a
//! forked session begins with a copy of its parent.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use serde_json::Value;
use sprag_model::{Call, Episode, Event, Message};

const PLACEHOLDER: &str = "REDACTED_";
/// An id of this length was drawn at random, so no other call has it.
pub const UNIQUE_ID_BYTES: usize = 20;

/// How a stored episode lies in a new reading.
pub struct Overlap {
    /// For each stored call, the calls that it is now. A script of Codex's may have become several.
    pub calls: Vec<Range<u32>>,
    /// The events of the new reading from the first that is stored to the last.
    pub events: Range<usize>,
}

/// Whether `new` begins with exactly the events of `stored`, apart from their redaction.
pub fn begins_with(new: &Episode, stored: &Episode) -> bool {
    let is_same = |(old, new): (&Event, &Event)| {
        let [mut old, mut new] = [old.clone(), new.clone()];
        if old.time_mut().is_none() {
            *new.time_mut() = None;
        }
        let [old, new] = [old, new].map(|mut event| {
            if let Event::Call(call) = &mut event {
                (call.mark, call.expect) = (None, None);
            }
            serde_json::to_value(event).unwrap_or_default()
        });
        same_value(&old, &new)
    };
    stored.events.len() <= new.events.len()
        && stored.root == new.root
        && same_value(&stored.reference, &new.reference)
        && stored.events.iter().zip(&new.events).all(is_same)
}

/// Finds every message and call of `stored` in `new`, in order, with the same outputs. Roles, times and
/// outcomes may differ, and `new` may have more.
///
/// Unless the name `is_unique` to one run, another call or reply in between makes it another run.
pub fn overlap(stored: &Episode, new: &Episode, is_unique: bool) -> Option<Overlap> {
    let mut outputs = HashMap::<&str, VecDeque<&str>>::new();
    for event in &new.events {
        if let Event::Result(result) = event {
            outputs.entry(&result.id).or_default().push_back(&result.output);
        }
    }
    // Format 1 took some transcripts for plain chats, with their calls and results as messages.
    let is_misread = |event| ["[{", "<returncode>"].iter().any(|opening| text_of(event).starts_with(opening));
    let was_chat = stored.calls().next().is_none()
        && new.calls().next().is_some()
        && (is_unique || stored.events.iter().any(is_misread));
    let (mut calls, mut first) = (Vec::new(), None);
    let (mut at, mut number) = (0, 0);
    for event in &stored.events {
        let found = match event {
            Event::Result(result) => {
                if let Some(later) = outputs.get_mut(&*result.id) {
                    let found = later.iter().position(|output| same_text(output, &result.output))?;
                    later.drain(..=found);
                }
                continue;
            }
            Event::Call(old) => {
                let is_it = |event: &Event| matches!(event, Event::Call(call) if same_call(old, call));
                at + new.events[at..].iter().position(is_it)?
            }
            _ if was_chat => {
                // The pieces of a streamed reply all lie in one message.
                let from = at.saturating_sub(1);
                from + new.events[from..].iter().position(|new| was_message(new, text_of(event)))?
            }
            _ => at + new.events[at..].iter().position(|new| same_message(event, new))?,
        };
        if !is_unique && !was_chat && new.events[at..found].iter().any(is_step) {
            return None;
        }
        let mut end = found + 1;
        let is_call = |event: &&Event| matches!(event, Event::Call(_));
        number += new.events[at.min(found)..found].iter().filter(is_call).count() as u32;
        if let Event::Call(old) = event {
            if is_script(old) {
                let is_part = |event: &&Event| matches!(event, Event::Call(call) if is_part_of(old, call));
                end += new.events[end..].iter().take_while(is_part).count();
                // What the script printed is now shared out among its calls.
                outputs.remove(&*old.id);
            }
            calls.push(number..number + (end - found) as u32);
            number += (end - found) as u32;
        }
        first.get_or_insert(found);
        at = end;
    }
    same_value(&stored.reference, &new.reference).then_some(Overlap { calls, events: first?..at })
}

/// How many of the events with which `fork` begins are copies of `parent`'s.
///
/// The parent may itself be stored without what it had copied, or recorded live with fewer messages. So
/// whatever comes before a call of the parent's counts as copied too.
pub fn copied(fork: &Episode, parent: &Episode) -> usize {
    let is_copy = |old: &Call, new: &Call| {
        old.id == new.id && (old.id.len() >= UNIQUE_ID_BYTES || same_value(&old.input, &new.input))
    };
    let start = parent.calls().next().and_then(|first| {
        fork.events.iter().position(|event| matches!(event, Event::Call(call) if is_copy(first, call)))
    });
    let (mut rest, mut cut, mut has_parted) = (&parent.events[..], 0, false);
    for (at, event) in fork.events.iter().enumerate().skip(start.unwrap_or(0)) {
        let next_call = rest.iter().position(|event| matches!(event, Event::Call(_))).unwrap_or(rest.len());
        let found = match (event, rest.get(next_call)) {
            (Event::Call(new), Some(Event::Call(old))) if is_copy(old, new) => Some(next_call),
            (Event::Call(_), _) => break,
            (Event::Result(_), _) => continue,
            _ => rest[..next_call].iter().position(|old| !has_parted && same_message(old, event)),
        };
        match found {
            Some(found) => (rest, cut, has_parted) = (&rest[found + 1..], at + 1, false),
            None => has_parted |= !matches!(event, Event::System(_)),
        }
    }
    cut
}

/// Drops the first `count` events and the results of their calls. Returns how many calls that were.
pub fn drop_first(episode: &mut Episode, count: usize) -> u32 {
    let (mut unanswered, mut calls, mut at) = (HashMap::<String, u32>::new(), 0, 0);
    episode.events.retain(|event| {
        at += 1;
        match event {
            Event::Call(call) if at <= count => {
                calls += 1;
                *unanswered.entry(call.id.clone()).or_default() += 1;
            }
            Event::Result(result) => {
                if let Some(waiting @ 1..) = unanswered.get_mut(&result.id) {
                    *waiting -= 1;
                    return false;
                }
            }
            _ => {}
        }
        at > count
    });
    calls
}

/// Whether the agent did or said something in `event`.
pub fn is_step(event: &Event) -> bool {
    matches!(event, Event::Call(_) | Event::Assistant(_))
}

fn is_script(call: &Call) -> bool {
    call.tool == "exec" && call.input.is_string()
}

/// The calls that a script made have its id, or its id and a number.
fn is_part_of(script: &Call, call: &Call) -> bool {
    call.id.strip_prefix(&script.id).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn same_call(old: &Call, new: &Call) -> bool {
    // A `~` and a count follow the id of a call once an earlier one with that id has been left running.
    let [old_id, new_id] = [old, new].map(|call| call.id.split('~').next().unwrap_or_default());
    (is_script(old) && is_part_of(old, new))
        || (same_text(old_id, new_id) && old.tool == new.tool && same_value(&old.input, &new.input))
}

fn message_of(event: &Event) -> Option<&Message> {
    match event {
        Event::System(message) | Event::User(message) | Event::Assistant(message) => Some(message),
        Event::Call(_) | Event::Result(_) => None,
    }
}

fn text_of(event: &Event) -> &str {
    message_of(event).map_or("", |message| &message.text)
}

fn same_message(a: &Event, b: &Event) -> bool {
    message_of(a).zip(message_of(b)).is_some_and(|(a, b)| same_text(&a.text, &b.text))
}

/// Whether `event` is what a plain chat had as the message `text`.
fn was_message(event: &Event, text: &str) -> bool {
    let is_dump_with = |id: &str| text.starts_with("[{") && text.contains(id);
    match event {
        Event::Call(call) => is_dump_with(&call.id) && text.contains(&call.tool),
        Event::Result(result) => same_text(&result.output, text) || is_dump_with(&result.id),
        _ => text_of(event).contains(text) || same_text(text_of(event), text),
    }
}

fn same_value(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::String(a), Value::String(b)) => same_text(a, b),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_value(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_text(a.0, b.0) && same_value(a.1, b.1))
        }
        // Format 1 stored these numbers as null.
        (Value::Null, Value::String(text)) => matches!(&**text, "NaN" | "Infinity" | "-Infinity"),
        (Value::String(text), Value::Number(_)) | (Value::Number(_), Value::String(text)) => {
            text.starts_with(PLACEHOLDER)
        }
        _ => a == b,
    }
}

/// Whether the texts differ at most where one of them has a placeholder.
fn same_text(a: &str, b: &str) -> bool {
    if a == b || !(a.contains(PLACEHOLDER) || b.contains(PLACEHOLDER)) {
        return a == b;
    }
    match a.lines().count() == b.lines().count() {
        true => a.lines().zip(b.lines()).all(|(a, b)| a == b || same_around_placeholders(a, b)),
        false => same_around_placeholders(a, b),
    }
}

fn same_around_placeholders(a: &str, b: &str) -> bool {
    // The lengths of the text before the first placeholder and after the last.
    let ends = |text: &str| {
        let last = &text[text.rfind(PLACEHOLDER)?..];
        let after = last.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        Some((text.find(PLACEHOLDER)?, after.len()))
    };
    let (head, tail) = match (ends(a), ends(b)) {
        // Placeholders that lie alike and differ stand for different secrets.
        (Some(of_a), Some(of_b)) if of_a == of_b && a.len() == b.len() => return false,
        (Some(of_a), Some(of_b)) => (of_a.0.min(of_b.0), of_a.1.min(of_b.1)),
        (Some(only), None) | (None, Some(only)) => only,
        (None, None) => return false,
    };
    let (a, b) = (a.as_bytes(), b.as_bytes());
    a.len().min(b.len()) > head + tail && a[..head] == b[..head] && a[a.len() - tail..] == b[b.len() - tail..]
}

#[cfg(test)]
mod tests {
    use super::same_text;

    #[test]
    fn texts_are_the_same_only_around_their_placeholders() {
        let (one, other) = ("REDACTED_0000000000000001", "REDACTED_0000000000000002");
        for (a, b, expected) in [
            (format!("key: {one}\nok"), "key: two words\nok".to_owned(), true),
            (format!("key={one};"), "key=AKIAREDACTED_C16_0000000000000001;".to_owned(), true),
            (format!("key: {one}\nok"), "key: two words\nno".to_owned(), false),
            (format!("rm {one}"), "ls secret".to_owned(), false),
            (format!("key={one}"), format!("key={other}"), false),
        ] {
            assert_eq!((same_text(&a, &b), same_text(&b, &a)), (expected, expected), "{a} {b}");
        }
    }
}
