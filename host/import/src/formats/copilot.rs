//! The `events.jsonl` of a session of GitHub Copilot CLI. A subagent's events lie among its parent's.

use std::collections::HashMap;

use serde_json::json;
use sprag_hosts::{Host, Outcome, copilot};
use sprag_model::Role;

use super::Reader;
use super::content::{arguments, text_of};
use crate::ImportError;
use crate::json::Json;
use crate::read::Refusal;
use crate::records::Record;
use crate::run::Run;
use crate::sink::Sink;

/// The families of events. Those that are not read are no part of what was said or done.
const FAMILIES: &[&str] = &[
    "assistant",
    "command",
    "elicitation",
    "exit_plan_mode",
    "external_tool",
    "hook",
    "mcp",
    "model",
    "pending_messages",
    "permission",
    "session",
    "skill",
    "subagent",
    "system",
    "tool",
    "user",
    "user_input",
];

pub fn fits(record: &Json) -> bool {
    let kinds =
        ["session.start", "session.resume", "user.message", "assistant.message", "tool.execution_start"];
    kinds.contains(&record["type"].str()) && record["data"].is_object()
}

#[derive(Default)]
pub struct Copilot {
    run: Run,
    /// By the id of a call that has no result yet, its tool.
    tools: HashMap<String, String>,
}

impl Copilot {
    /// A reply lists its calls, and each is announced again as it starts.
    fn call(&mut self, call: &Json) {
        let (id, tool) = (call["toolCallId"].str(), call.any(&["name", "toolName"]).str());
        if self.tools.insert(id.into(), tool.into()).is_none() {
            let input = arguments(&call["arguments"]);
            // The hook has a patch as `input`.
            self.run.call(id, tool, if input.is_string() { json!({ "input": input }) } else { input });
        }
    }

    fn result(&mut self, result: &Json) {
        let (id, error) = (result["toolCallId"].str(), &result["error"]);
        let output = text_of(result["result"]["content"].or(&error["message"]).or(error));
        let outcome = match (self.tools.remove(id).as_deref(), error["code"].str()) {
            (_, "rejected" | "denied") => Outcome::Refused,
            _ if result["success"].is_false() => Outcome::of_error(&output),
            (Some("bash" | "powershell"), _) => copilot::outcome(&output).unwrap_or(Outcome::Unknown),
            // VS Code writes the same events, with no output and so no exit code.
            (Some("run_in_terminal"), _) => Outcome::Unknown,
            _ => Outcome::Succeeded,
        };
        self.run.result(id, output, outcome);
    }
}

impl Reader for Copilot {
    fn parsed(&mut self, _: &Record, json: &Json, sink: &mut Sink) -> Result<(), Refusal> {
        let (kind, data) = (json["type"].str(), &json["data"]);
        if kind == "session.start" {
            self.finish(sink)?;
            self.run.episode.name = Host::Copilot.episode_name(data["sessionId"].str(), None);
        }
        self.run.time = json["timestamp"].time();
        let mut say = |role| self.run.say(role, text_of(&data["content"]), None);
        match kind {
            "user.message" if data["source"].is_set() && data["source"].str() != "user" => say(Role::System),
            "user.message" if json["agentId"].is_set() => say(Role::System),
            "user.message" => say(Role::User),
            "system.message" | "system.notification" => say(Role::System),
            "assistant.message" => {
                say(Role::Assistant);
                data["toolRequests"].items().iter().for_each(|call| self.call(call));
            }
            "tool.execution_start" if !data["isUserRequested"].is_true() => self.call(data),
            "tool.execution_complete" if !data["isUserRequested"].is_true() => self.result(data),
            "session.start" | "session.resume" | "session.context_changed" => {
                self.run.enter(data["context"].or(data)["cwd"].str())
            }
            "abort" => self.run.interrupt(),
            _ if kind.split_once('.').is_some_and(|(family, _)| FAMILIES.contains(&family)) => {}
            _ => sink.unknown(kind, json),
        }
        Ok(sink.check(&mut self.run)?)
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<(), ImportError> {
        sink.emit_unless_empty(std::mem::take(self).run)
    }
}
