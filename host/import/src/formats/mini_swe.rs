//! mini-swe-agent's trajectories. They are chats in which, unless the model calls tools, a reply holds its
//! command in a fenced block and the next message of the user is the result.

use serde_json::json;
use sprag_hosts::Outcome;
use sprag_model::{Event, Role};

use super::outcome::stated;
use crate::json::Json;
use crate::run::Run;

/// How a command is opened and closed. Later versions use the first two.
const FENCES: [(&str, &str); 3] = [
    ("```mswea_bash_command", "\n```"),
    ("<mswea_bash_command>", "</mswea_bash_command>"),
    ("```bash", "\n```"),
];

pub fn fits(record: &Json) -> bool {
    record["trajectory_format"].str().starts_with("mini-swe-agent")
}

/// The earliest trajectories are bare lists of messages, known only by their results.
pub fn has_results(chat: &Run) -> bool {
    let is_result =
        |event: &Event| matches!(event, Event::User(said) if said.text.starts_with("<returncode>"));
    chat.episode.events.iter().any(is_result)
}

/// Gives a chat that has no calls those of its fenced blocks.
pub fn find_commands(run: &mut Run) {
    let events = std::mem::take(&mut run.episode.events);
    let is_asked_for = |opening: &str| {
        events
            .iter()
            .take(2)
            .any(|event| matches!(event, Event::System(it) | Event::User(it) if it.text.contains(opening)))
    };
    let asked = FENCES[..2].iter().position(|(opening, _)| is_asked_for(opening));
    let fences = asked.map_or(&FENCES[..], |at| &FENCES[at..=at]);
    let mut count = 0;
    for mut event in events {
        run.time = *event.time_mut();
        match event {
            Event::Assistant(reply) => {
                let command =
                    fences.iter().find_map(|&fence| only_block(&reply.text, fence)).map(str::to_owned);
                run.say(Role::Assistant, reply.text, None);
                if let Some(command) = command {
                    count += 1;
                    run.call(&count.to_string(), "bash", json!({ "command": command }));
                }
            }
            Event::User(said) if run.awaits(&count.to_string()) => {
                let outcome = stated(&said.text).unwrap_or(Outcome::Unknown);
                run.result(&count.to_string(), said.text, outcome);
            }
            other => run.push(other),
        }
    }
}

/// The agent runs nothing of a reply that has several blocks.
fn only_block<'a>(reply: &'a str, (opening, closing): (&str, &str)) -> Option<&'a str> {
    let block = |text: &'a str| text.split_once(opening)?.1.split_once(closing);
    let (command, rest) = block(reply)?;
    block(rest).is_none().then_some(command.trim())
}
