//! Reads what a span says was sent to a model, or came back. A tracer records whatever the program passed.

use sprag_model::Role;

use crate::formats::api::is_item;
use crate::formats::content::{part_text, text_of};
use crate::formats::outcome::unflagged;
use crate::formats::unread::calls_within;
use crate::formats::{parts, responses};
use crate::json::Json;
use crate::run::Run;

/// The keys under which requests and responses hold their messages.
const HOLDERS: &[&str] =
    &["messages", "generations", "choices", "candidates", "contents", "message", "prompts"];
const SYSTEM_PROMPTS: &[&str] = &["system", "instructions", "system_instruction", "systemInstruction"];

/// The events in `values`. Text that names no speaker is `role`'s.
pub fn read(values: &[&Json], role: Role) -> Run {
    let mut run = Run::default();
    run.is_fragment = true;
    for value in values {
        value.unquoted(&mut |json| {
            if !add(&mut run, json, role) {
                run.unread_calls += calls_within(json);
                run.say(role, if json.as_str().is_some() { text_of(json) } else { text_of(value) }, None);
            }
        });
    }
    run
}

/// Returns whether `json` has a known shape.
fn add(run: &mut Run, json: &Json, role: Role) -> bool {
    if json.is_null() || (is_item(json) && responses::item(run, json, unflagged)) {
        return true;
    }
    if parts::is_tool(json) || (json.has("type") && !json.has("message") && part_text(json).is_some()) {
        parts::add(run, role, json);
        return true;
    }
    if json.is_array() {
        let unknown: Vec<_> = json.items().iter().filter(|item| !add(run, item, role)).collect();
        if !unknown.is_empty() && unknown.len() == json.items().len() {
            return false;
        }
        run.unread_calls += unknown.into_iter().map(calls_within).sum::<u64>();
        return true;
    }
    // A response repeats the instructions of its request.
    let system = Some(json.any(SYSTEM_PROMPTS).or(json["config"].any(SYSTEM_PROMPTS)));
    let system = system.filter(|system| role == Role::User && !system.is_null());
    system.iter().for_each(|system| run.say(Role::System, text_of(system["parts"].or(system)), None));
    let own = if role == Role::User { ["input", "prompt", "content"] } else { ["output", "content", "text"] };
    let (held, calls) = (json.any(HOLDERS).or(json.any(&own)), json.any(&["tool_calls", "toolCalls"]));
    // Of several answers to choose from, the first is the one that a program takes.
    let held = json.any(&["choices", "candidates"]).items().first().unwrap_or(held);
    if !add(run, held, role) {
        run.unread_calls += calls_within(held);
        run.say(role, text_of(held), None);
    }
    calls.unquoted(&mut |calls| calls.items().iter().for_each(|call| crate::formats::chat::call(run, call)));
    system.is_some() || !held.is_null() || !calls.is_null()
}
