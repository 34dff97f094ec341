//! What a host sends to a hook, in Sprag's words.

use std::io::{BufReader, Read};
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;
use sprag_model::text::decoded;
use sprag_model::{Call, Context, Digest, HostError};

use crate::json::{text, words};
use crate::{Channel, Host, Outcome, Stage, claude_code, cursor, repaired};

const MAX_BYTES: u64 = 64 << 20;

#[derive(Debug, PartialEq)]
pub enum Event {
    Start,
    /// What the user typed.
    Prompt(String),
    /// A prompt that the host wrote itself, such as the news that a background task has ended.
    HostPrompt(String),
    Call(Box<Call>, Audience),
    Result(Returned),
    /// A message of the agent's, whose turn goes on.
    Message(String),
    /// With the agent's last words, if the host gives them.
    Stop(String),
    End,
    /// It adds nothing to the run.
    Other,
}

/// Who answers when a hook asks whether a call may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Audience {
    /// The host would run the call unasked, or wait for ever.
    Nobody,
    /// The host holds the call until it is approved, but a program may be what approves it.
    Anyone,
    Person,
}

/// A call that has returned.
#[derive(Debug, PartialEq)]
pub struct Returned {
    pub id: String,
    pub output: String,
    pub outcome: Outcome,
}

#[derive(Debug)]
pub struct Payload {
    /// The host that sent it. Cursor and Copilot also run the hooks that are set for Claude Code.
    pub host: Host,
    /// The host in whose settings the hook stands.
    pub installed_for: Host,
    pub event_name: &'static str,
    pub stage: Stage,
    pub session: String,
    pub event: Event,
    /// The first workspace that the host names.
    pub workspace: Option<PathBuf>,
    /// The agent's working directory.
    pub cwd: Option<PathBuf>,
    /// The transcript of the agent or subagent that the event is about.
    pub transcript: Option<PathBuf>,
    /// The id of the model's response that made the call, where the host gives it.
    pub batch: Option<String>,
    pub channel: Channel,
}

/// The fields that say what a payload is. They can be read even where the rest cannot.
#[derive(Deserialize)]
struct Heading {
    hook_event_name: String,
    cursor_version: Option<IgnoredAny>,
    timestamp: Option<IgnoredAny>,
    permission_mode: Option<IgnoredAny>,
}

impl Heading {
    fn sender(&self, installed_for: Host) -> Host {
        if self.cursor_version.is_some() || event_of(Host::Cursor, &self.hook_event_name).is_some() {
            Host::Cursor
        } else if installed_for == Host::ClaudeCode
            && self.timestamp.is_some()
            && self.permission_mode.is_none()
        {
            // Copilot's events have the names of Claude Code's, but only Copilot stamps them with the time.
            Host::Copilot
        } else {
            installed_for
        }
    }
}

fn event_of(host: Host, name: &str) -> Option<(&'static str, Stage)> {
    let others = if host == Host::Cursor { cursor::NARROWER_CALLS } else { &[] };
    host.events().iter().chain(others).find(|(event, _)| *event == name).copied()
}

/// Reading ends with the first JSON value, since not every host closes the stream.
pub fn read_payload(input: impl Read) -> Result<Box<RawValue>, HostError> {
    let mut input = BufReader::new(decoded(input).take(MAX_BYTES));
    let raw = Box::<RawValue>::deserialize(&mut serde_json::Deserializer::from_reader(&mut input));
    raw.map_err(|cause| match input.get_ref().limit() {
        0 => HostError::new(format!("the payload is larger than {} MiB", MAX_BYTES >> 20)),
        _ => HostError::caused("the payload is not JSON", cause),
    })
}

impl Payload {
    /// None for an event that Sprag does not follow. `recognised` is told the sender and the stage as soon
    /// as they are known, so that a later failure can be answered in the right format.
    pub fn parse(
        json: &str,
        installed_for: Host,
        recognised: impl FnOnce(Host, Stage),
    ) -> Result<Option<Self>, HostError> {
        let heading: Heading = serde_json::from_str(json)
            .map_err(|cause| HostError::caused("the payload names no event", cause))?;
        let (host, name) = (heading.sender(installed_for), heading.hook_event_name.as_str());
        let of_any = || Host::ALL.iter().find_map(|&other| event_of(other, name));
        let (event_name, stage) = match (event_of(host, name), of_any()) {
            (Some(event), _) => event,
            (None, Some(event)) if host == Host::Cursor => event,
            (None, Some((_, Stage::Call))) => {
                return Err(HostError::new(format!("`{name}` is not an event of {host}")));
            }
            (None, _) => return Ok(None),
        };
        recognised(host, stage);
        // JavaScript hosts cut long text in the middle of a surrogate pair, and write the half that is left.
        let mut json: Value = serde_json::from_str(json)
            .or_else(|_| serde_json::from_str(&repaired(json)))
            .map_err(|cause| HostError::caused("the payload cannot be read", cause))?;
        let session = text(&json, &["conversation_id", "session_id"])
            .ok_or_else(|| HostError::new("the payload names no session"))?;
        let path = |key| text(&json, &[key]).map(PathBuf::from);
        let (workspace, cwd) = (json["workspace_roots"][0].as_str().map(PathBuf::from), path("cwd"));
        let transcript = path("transcript_path").map(|own| match text(&json, &["agent_id"]) {
            Some(agent) if host == Host::ClaudeCode => claude_code::subagent_transcript(&own, &agent),
            _ => own,
        });
        // Of Copilot's two programs, only the CLI gives a reason for a stop.
        let is_copilot_cli = host == Host::Copilot && json.get("stop_reason").is_some();
        let channel = if is_copilot_cli { Channel::ProgressLine } else { Channel::usual(host) };
        let (batch, event) = (text(&json, &["batch"]), (host.profile().event)(event_name, stage, &mut json)?);
        Ok(Some(Self {
            host,
            installed_for,
            event_name,
            stage,
            session,
            event,
            workspace,
            cwd,
            transcript,
            batch,
            channel,
        }))
    }
}

/// Reads a payload by the field names that most hosts have in common. Nobody is there to be asked.
pub(crate) fn common_event(stage: Stage, json: &mut Value) -> Result<Event, HostError> {
    Ok(match stage {
        Stage::Start => Event::Start,
        Stage::Prompt => Event::Prompt(text(json, &["prompt"]).unwrap_or_default()),
        Stage::Call => Event::Call(call(json)?, Audience::Nobody),
        Stage::Result => {
            let response = &json["tool_response"];
            returned(json, words(response), Outcome::of_response(response).unwrap_or(Outcome::Succeeded))
        }
        Stage::Failure => {
            let error = text(json, &["error", "error_message"]).unwrap_or_default();
            let outcome =
                if json["is_interrupt"] == true { Outcome::Interrupted } else { Outcome::of_error(&error) };
            returned(json, error, outcome)
        }
        Stage::Message => Event::Message(text(json, &["text"]).unwrap_or_default()),
        Stage::Stop => Event::Stop(last_words(json)),
        Stage::End => Event::End,
    })
}

pub(crate) fn last_words(json: &Value) -> String {
    text(json, &["last_assistant_message", "prompt_response"]).unwrap_or_default()
}

/// Takes the input out of `json`, since it may be large.
pub(crate) fn call(json: &mut Value) -> Result<Box<Call>, HostError> {
    let (id, cwd) = (call_id(json), text(json, &["cwd"]));
    let tool = text(json, &["tool_name"]).ok_or_else(|| HostError::new("the payload names no tool"))?;
    let input = json.get_mut("tool_input").map(Value::take);
    let input = input.ok_or_else(|| HostError::new("the payload has no `tool_input`"))?;
    Ok(Box::new(Call { id, tool, input, context: Context { cwd, ..Context::default() }, ..Call::default() }))
}

/// A result goes to the oldest unanswered call with its id. Where ids are made from the input, a call that
/// was left running would take the result of the next one like it, so it is answered at once.
pub(crate) fn returned(json: &Value, output: String, outcome: Outcome) -> Event {
    let is_lost = outcome == Outcome::Running && json["tool_use_id"].is_null();
    Event::Result(Returned {
        id: call_id(json),
        output,
        outcome: if is_lost { Outcome::Unknown } else { outcome },
    })
}

/// Gemini CLI and Copilot CLI give a call no id, so its result is known by the tool and input that it repeats.
fn call_id(json: &Value) -> String {
    let made = || Digest::of(format!("{}{}", json["tool_name"], json["tool_input"])).short();
    text(json, &["tool_use_id"]).unwrap_or_else(made)
}
