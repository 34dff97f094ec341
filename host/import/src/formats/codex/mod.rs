//! Codex's rollout files, and what `codex exec --json` prints.

mod code_mode;
mod ended;
mod script;
mod sessions;

use std::collections::{HashMap, HashSet};

use serde_json::json;
use sprag_hosts::{Host, Outcome, codex};
use sprag_model::{Event, Role};

use self::code_mode::CodeMode;
use self::ended::Ended;
use self::sessions::Sessions;
use super::content::text_of;
use super::{Reader, responses};
use crate::ImportError;
use crate::json::Json;
use crate::read::Refusal;
use crate::records::Record;
use crate::run::Run;
use crate::sink::Sink;

/// How the messages begin that Codex writes itself in the user's name.
const HOST_PROMPTS: &[&str] = &[
    "# AGENTS.md instructions",
    "<codex_internal_context",
    "<environment_context>",
    "<goal_context>",
    "<hook_prompt",
    "<recommended_plugins>",
    "<skill>",
    "<subagent_notification>",
    "<turn_aborted>",
    "<user_action>",
    "<user_instructions>",
    "<user_shell_command>",
];

/// The tools that run a command, whose output says nothing of its outcome unless it has a header.
const SHELLS: &[&str] = &["exec_command", "shell", "shell_command"];

const BOOKKEEPING: &[&str] = &[
    "compacted",
    "world_state",
    "inter_agent_communication",
    "inter_agent_communication_metadata",
    "token_usage_record",
    "turn.started",
    "turn.completed",
    "turn.failed",
    "item.started",
    "item.updated",
    "error",
];

pub fn fits(record: &Json) -> bool {
    let kind = record["type"].str();
    (record.has("payload") && matches!(kind, "session_meta" | "response_item" | "turn_context" | "event_msg"))
        || kind == "thread.started"
        || is_bare_header(record)
}

/// The first rollouts had a header and items, with nothing around them.
fn is_bare_header(record: &Json) -> bool {
    ["id", "timestamp", "instructions"].iter().all(|key| record.has(key)) && !record.has("input")
}

#[derive(Default)]
pub struct Codex {
    run: Run,
    id: String,
    /// A fork or subagent repeats its parent's header.
    inherits: bool,
    /// Records with a lower `ordinal` are copies of the parent's.
    first_ordinal: f64,
    /// How calls ended, where an event has reported that ahead of their output.
    reported: HashMap<String, Outcome>,
    /// The commands that have no output yet.
    commands: HashSet<String>,
    sessions: Sessions,
    code_mode: CodeMode,
}

impl Codex {
    fn header(&mut self, id: &str, header: &Json, sink: &mut Sink) -> Result<(), ImportError> {
        if id == self.id {
            return Ok(());
        }
        let spawner =
            header["source"]["subagent"]["thread_spawn"]["parent_thread_id"].or(&header["parent_thread_id"]);
        let parent = spawner.as_str().map(|spawner| match header["session_id"].str() {
            session if session.is_empty() || session == id => spawner,
            session => session,
        });
        let name = Host::Codex.episode_name(parent.unwrap_or(id), parent.and(Some(id)));
        if self.inherits {
            self.run.parents.push(name);
            return Ok(());
        }
        self.finish(sink)?;
        self.run.episode.name = name;
        self.run
            .parents
            .extend(header["forked_from_id"].as_str().map(|id| Host::Codex.episode_name(id, None)));
        self.code_mode.is_paginated = header["history_mode"].str() == "paginated";
        self.run.enter(header["cwd"].str());
        self.id = id.into();
        self.inherits = parent.is_some() || header["forked_from_id"].is_set();
        self.first_ordinal = header["subagent_history_start_ordinal"].as_f64().unwrap_or_default();
        Ok(())
    }

    fn item(&mut self, item: &Json, sink: &mut Sink) {
        let opening = item["content"].items().first().map_or("", |part| part["text"].str());
        if let Some((_, rest)) =
            opening.strip_prefix("<environment_context>").and_then(|text| text.split_once("<cwd>"))
        {
            self.run.enter(rest.split_once("</cwd>").unwrap_or_default().0);
        }
        let id = item["call_id"].str();
        if SHELLS.contains(&item["name"].str()) {
            self.commands.insert(id.into());
        }
        let is_output = item["type"].str().ends_with("_output");
        let reported = is_output.then(|| self.reported.remove(id)).flatten();
        // A command that was reported on has ended.
        if self.code_mode.takes(item, &mut self.run, &mut self.sessions)
            || (reported.is_none() && self.sessions.holds(item, &mut self.run))
        {
            return;
        }
        if item["role"].str() == "user"
            && HOST_PROMPTS.iter().any(|start| opening.trim_start().starts_with(start))
        {
            return self.run.say(Role::System, text_of(&item["content"]), None);
        }
        let unstated =
            if is_output && self.commands.remove(id) { Outcome::Unknown } else { Outcome::Succeeded };
        let judge = |text: &str| match codex::outcome(text) {
            Some(said) if said.failed() => said,
            // A call that asks a running command for its output has got that.
            Some(Outcome::Running) => reported.unwrap_or(Outcome::Succeeded),
            said => reported.or(said).unwrap_or(unstated),
        };
        if !responses::item(&mut self.run, item, judge) {
            sink.unknown(item["type"].str(), item);
        }
        if let Some(Event::Call(call)) = self.run.episode.events.last()
            && let Some(folder) = call.input["workdir"].as_str().map(str::to_owned)
        {
            self.run.call_ran_in(&folder);
        }
    }

    /// Events repeat the items, but only they tell of interruptions and of how some calls ended.
    fn event(&mut self, event: &Json) {
        let (kind, end) = (event["type"].str(), event["item"].or(event));
        if kind == "turn_aborted" && event["reason"].str() == "interrupted" {
            self.run.interrupt();
        }
        if !kind.ends_with("_end") && kind != "item_completed" {
            return;
        }
        self.code_mode.is_paginated |= end["type"].str() == "CommandExecution";
        let id = end.any(&["call_id", "id"]).str();
        self.sessions.event(id, end, &mut self.run);
        if self.run.awaits(id) {
            self.reported.extend(
                Some(ended::outcome(end)).filter(|&it| it != Outcome::Unknown).map(|it| (id.into(), it)),
            );
        } else if id.starts_with("exec-")
            && let Some(ended) = Ended::of(end)
        {
            self.code_mode.ended(id, ended, &mut self.run);
        }
    }

    /// An item of `codex exec --json`, which names no tool for a command. Its hook says `Bash`.
    fn completed(&mut self, item: &Json, sink: &mut Sink) {
        let (tool, input, output) = match item["type"].str() {
            "agent_message" => return self.run.say(Role::Assistant, item["text"].str().into(), None),
            "command_execution" => {
                ("Bash".into(), json!({"command": item["command"].to_value()}), &item["aggregated_output"])
            }
            "file_change" => {
                ("file_change".into(), json!({"changes": item["changes"].to_value()}), &Json::Null)
            }
            "web_search" => ("web_search".into(), json!({"query": item["query"].to_value()}), &Json::Null),
            "mcp_tool_call" => (
                format!("mcp__{}__{}", item["server"].str(), item["tool"].str()),
                item["arguments"].to_value(),
                item["result"]["content"].or(&item["error"]["message"]),
            ),
            "reasoning" | "todo_list" | "error" => return,
            kind => return sink.unknown(kind, item),
        };
        let outcome = match ended::outcome(item) {
            Outcome::Unknown if tool != "Bash" => Outcome::Succeeded,
            outcome => outcome,
        };
        self.run.call(item["id"].str(), &tool, input);
        self.run.result(item["id"].str(), text_of(output), outcome);
    }
}

impl Reader for Codex {
    fn parsed(&mut self, _: &Record, json: &Json, sink: &mut Sink) -> Result<(), Refusal> {
        let payload = &json["payload"];
        self.run.time = json["timestamp"].time();
        match json["type"].str() {
            "session_meta" => self.header(payload["id"].str(), payload, sink)?,
            "thread.started" => self.header(json["thread_id"].str(), json, sink)?,
            _ if json["ordinal"].as_f64().is_some_and(|ordinal| ordinal < self.first_ordinal) => {}
            "turn_context" => self.run.enter(payload["cwd"].str()),
            "response_item" => self.item(payload, sink),
            "event_msg" => self.event(payload),
            "item.completed" => self.completed(&json["item"], sink),
            "" if is_bare_header(json) => self.header(json["id"].str(), json, sink)?,
            kind if BOOKKEEPING.contains(&kind) || json.has("record_type") => {}
            kind if json.has("payload") => sink.unknown(kind, payload),
            _ => self.item(json, sink),
        }
        Ok(sink.check(&mut self.run)?)
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<(), ImportError> {
        sink.emit_unless_empty(std::mem::take(self).run)
    }
}
