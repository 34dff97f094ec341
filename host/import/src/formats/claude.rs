//! Claude Code's transcripts, and what it prints with `--output-format stream-json`.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;

use sprag_hosts::{Host, Outcome, claude_code};
use sprag_model::{Role, Time};

use super::content::{part_text, text_of};
use super::{Format, Reader, parts};
use crate::json::Json;
use crate::read::Refusal;
use crate::records::Record;
use crate::run::Run;
use crate::sink::Sink;
use crate::{ImportError, Reason};

/// Bookkeeping of a transcript. `progress` echoes calls that are recorded elsewhere.
const IN_TRANSCRIPTS: &[&str] = &[
    "agent-color",
    "agent-name",
    "agent-setting",
    "ai-title",
    "atis-latch",
    "attachment",
    "attribution-snapshot",
    "bridge-session",
    "content-replacement",
    "cost-state",
    "custom-title",
    "file-history-delta",
    "file-history-snapshot",
    "fork-context-ref",
    "frame-link",
    "last-prompt",
    "mode",
    "permission-mode",
    "pr-link",
    "progress",
    "queue-operation",
    "relocated",
    "speculation-accept",
    "summary",
    "tag",
    "task-summary",
    "worktree-state",
];

const IN_STREAMS: &[&str] = &[
    "auth_status",
    "control_request",
    "control_response",
    "rate_limit_event",
    "result",
    "stream_event",
    "system",
    "tool_progress",
    "tool_use_summary",
];

/// How the prompts begin that Claude Code writes itself. Older transcripts have no other mark on them.
const HOST_PROMPTS: &[&str] = &[
    "<task-notification>",
    "<local-command-",
    "<bash-stdout>",
    "<bash-stderr>",
    "<teammate-message",
    "<user-prompt-submit-hook>",
    "<ide_opened_file>",
    "<ide_selection>",
    "Stop hook feedback:",
];

pub fn format_of(record: &Json) -> Option<Format> {
    let kind = record["type"].str();
    let speaks = matches!(kind, "user" | "assistant") && record["message"].has("content");
    if record.has("session_id") && !record.has("sessionId") && (speaks || IN_STREAMS.contains(&kind)) {
        return Some(Format::ClaudeStreamJson);
    }
    let marked = ["sessionId", "leafUuid", "messageId"].iter().any(|key| record.has(key));
    (speaks || (marked && (kind == "system" || IN_TRANSCRIPTS.contains(&kind)))).then_some(Format::ClaudeCode)
}

struct Returned {
    output: String,
    outcome: Outcome,
    time: Option<Time>,
}

#[derive(Default)]
pub struct Claude {
    run: Run,
    session: String,
    /// Set if the episode is a subagent's own.
    agent: Option<String>,
    /// One reply spans several records, which may repeat its blocks.
    seen: HashSet<u64>,
    /// By id, results that were written before their calls.
    early: HashMap<String, Returned>,
    /// A message that was typed in the middle of a turn may be recorded in two ways. This holds those that
    /// have been seen in one way since the last reply, each with whether that was as an attachment.
    queued: HashSet<(String, bool)>,
}

impl Claude {
    /// Starts another episode where the records of another run begin.
    fn follow(&mut self, json: &Json, sink: &mut Sink) -> Result<(), ImportError> {
        let agent = json["agentId"].as_str().or(sink.stem.strip_prefix("agent-"));
        let agent = agent.filter(|_| json["isSidechain"].is_true());
        let session = match json["sessionId"].as_str() {
            // A resumed run copies earlier records with their old id. Its own id names its file.
            Some(_) if is_uuid(sink.stem) => sink.stem,
            recorded => recorded.or(json["session_id"].as_str()).unwrap_or(&self.session),
        };
        let same = session == self.session && (self.agent.is_none() || self.agent.as_deref() == agent);
        if !same || self.run.episode.name.is_empty() {
            let (session, agent) = (session.to_owned(), agent.map(str::to_owned));
            self.finish(sink)?;
            let id = if session.is_empty() { sink.stem } else { &session };
            self.run.episode.name = Host::ClaudeCode.episode_name(id, agent.as_deref());
            (self.session, self.agent) = (session, agent);
        }
        let origin = json["forkedFrom"]["sessionId"].or(&json["sessionId"]).as_str();
        if let Some(parent) = origin.filter(|&origin| origin != self.session) {
            let parent = Host::ClaudeCode.episode_name(parent, None);
            if self.run.parents.last() != Some(&parent) {
                self.run.parents.push(parent);
            }
        }
        self.run.enter(json["cwd"].str());
        self.run.time = json["timestamp"].time();
        Ok(())
    }

    fn message(&mut self, role: Role, json: &Json) {
        let id = json["message"]["id"].as_str().map(|id| self.seen.hasher().hash_one(id));
        for block in json["message"]["content"].listed() {
            let identity =
                id.map(|id| self.seen.hasher().hash_one((id, block["id"].or(&block["text"]).str())));
            if identity.is_some_and(|identity| !self.seen.insert(identity)) {
                continue;
            }
            if block["type"].str() == "tool_result" {
                self.result(block, json.any(&["toolUseResult", "tool_use_result"]));
                continue;
            }
            let is_hosts = role == Role::User && part_text(block).is_some_and(is_host_prompt);
            parts::add(&mut self.run, if is_hosts { Role::System } else { role }, block);
            if let Some(returned) = block["id"].as_str().and_then(|id| self.early.remove(id)) {
                self.answer(block["id"].str(), returned);
            }
        }
    }

    /// `response` is what the hook would have been told.
    fn result(&mut self, block: &Json, response: &Json) {
        let (id, output) = (block["tool_use_id"].str(), text_of(&block["content"]));
        // The rest may be a whole file.
        let is_brief = |value: &Json| !value.is_object() && !value.is_array() && value.str().len() < 200;
        let brief = response.fields().filter(|(_, value)| is_brief(value));
        let said =
            claude_code::outcome_of_response(&brief.map(|(key, value)| (key, value.to_value())).collect());
        let outcome = said.filter(|&said| said != Outcome::Succeeded);
        let outcome = outcome.unwrap_or_else(|| parts::of_anthropic(block, &output));
        let returned = Returned { output, outcome, time: self.run.time };
        if self.run.has_called(id) {
            self.answer(id, returned);
        } else {
            self.run.grow(returned.output.len());
            self.early.insert(id.into(), returned);
        }
    }

    fn answer(&mut self, id: &str, Returned { output, outcome, time }: Returned) {
        self.run.time = time.max(self.run.time);
        self.run.result(id, output, outcome);
    }

    fn queued(&mut self, text: String, is_typed: bool, is_attachment: bool) {
        if !self.queued.remove(&(text.clone(), !is_attachment)) {
            self.queued.insert((text.clone(), is_attachment));
            self.run.say(
                if is_typed && !is_host_prompt(&text) { Role::User } else { Role::System },
                text,
                None,
            );
        }
    }
}

impl Reader for Claude {
    fn parsed(&mut self, _: &Record, json: &Json, sink: &mut Sink) -> Result<(), Refusal> {
        let attachment = &json["attachment"];
        match json["type"].str() {
            "assistant" => {
                self.follow(json, sink)?;
                self.queued.clear();
                self.message(Role::Assistant, json);
            }
            "user" => {
                self.follow(json, sink)?;
                self.message(if is_typed(json) { Role::User } else { Role::System }, json);
            }
            "attachment" if attachment["type"].str() == "queued_command" => {
                self.follow(json, sink)?;
                let is_prompt = attachment["commandMode"].as_str().is_none_or(|mode| mode == "prompt");
                self.queued(text_of(&attachment["prompt"]), is_prompt && is_typed(attachment), true);
            }
            "queue-operation" if json["reason"].str() == "absorbed_mid_turn" => {
                self.run.time = json["timestamp"].time();
                self.queued(text_of(&json["content"]), true, false);
            }
            "system" if json["subtype"].str() == "init" => self.follow(json, sink)?,
            kind if IN_TRANSCRIPTS.contains(&kind) || IN_STREAMS.contains(&kind) => {}
            kind => sink.unknown(kind, json),
        }
        Ok(sink.check(&mut self.run)?)
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<(), ImportError> {
        let Self { run, early, .. } = std::mem::take(self);
        early.keys().for_each(|_| sink.skip(Reason::Orphan));
        sink.emit_unless_empty(run)
    }
}

/// Whether nothing marks a prompt as written by a program.
fn is_typed(record: &Json) -> bool {
    !["isMeta", "isCompactSummary", "isSynthetic"].iter().any(|key| record[key].is_true())
        && record["origin"]["kind"].as_str().is_none_or(|kind| kind == "human")
        && record["promptSource"].str() != "system"
}

fn is_host_prompt(text: &str) -> bool {
    let text = text.trim();
    let is_reminder = text.starts_with("<system-reminder>") && text.ends_with("</system-reminder>");
    is_reminder || HOST_PROMPTS.iter().any(|opening| text.starts_with(opening))
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}
