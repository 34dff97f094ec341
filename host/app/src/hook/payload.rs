//! What a host sends, in Sprag's words.

use std::io::{BufReader, Read};
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use sprag_live::Asking;
use sprag_model::text::decoded;
use sprag_model::{Call, CallResult, Context, Digest};

use super::host::{Host, Stage};
use super::output::{self, Report};

const MAX_BYTES: u64 = 64 << 20;
/// Cursor's narrower events for a call. `install` does not ask for them, but they are understood.
const CURSOR_CALLS: &[(&str, Stage)] =
    &[("beforeShellExecution", Stage::Call), ("beforeMCPExecution", Stage::Call)];

pub enum Event {
    Start,
    Prompt(String),
    Call(Box<Call>, Asking),
    Result(CallResult),
    /// A result whose exit status is to be found in this transcript.
    Untold(CallResult, PathBuf),
    /// It adds nothing to the run.
    Other,
    /// With the agent's last words, if the host gives them.
    Stop(String),
    End,
}

pub struct Payload {
    pub host: Host,
    pub event_name: &'static str,
    pub episode: String,
    pub event: Event,
    /// The first workspace that the host names, or else its working directory.
    folder: Option<String>,
}

/// The fields that say what a payload is. They can be read even where the rest cannot.
#[derive(Deserialize)]
struct Heading {
    hook_event_name: String,
    cursor_version: Option<serde::de::IgnoredAny>,
}

/// Reading ends with the first JSON value, since not every host closes the stream.
pub fn read_json(input: impl Read) -> Result<Box<RawValue>> {
    let mut input = BufReader::new(decoded(input).take(MAX_BYTES));
    let raw = Box::<RawValue>::deserialize(&mut serde_json::Deserializer::from_reader(&mut input));
    ensure!(raw.is_ok() || input.get_ref().limit() > 0, "the payload is larger than {} MiB", MAX_BYTES >> 20);
    raw.context("the payload is not JSON")
}

impl Payload {
    /// None for an event that is of no interest. `recognised` is told the real host and the stage as soon
    /// as they are known.
    pub fn parse(json: &str, called_as: Host, recognised: impl FnOnce(Host, Stage)) -> Result<Option<Self>> {
        let heading: Heading = serde_json::from_str(json).context("the payload names no event")?;
        let name = heading.hook_event_name.as_str();
        let named =
            |events: &'static [(&str, Stage)]| events.iter().find(|(event, _)| *event == name).copied();
        // Cursor also runs the hooks that are set for Claude Code, with payloads of its own.
        let of_cursor = named(Host::Cursor.events()).or_else(|| named(CURSOR_CALLS));
        let host =
            if of_cursor.is_some() || heading.cursor_version.is_some() { Host::Cursor } else { called_as };
        let any = || Host::ALL.iter().find_map(|other| named(other.events()));
        let (event_name, stage) = match (of_cursor.or_else(|| named(host.events())), any()) {
            (Some(event), _) => event,
            (None, Some(event)) if host == Host::Cursor => event,
            (None, Some((_, Stage::Call))) => bail!("`{name}` is not an event of {host}"),
            (None, _) => return Ok(None),
        };
        recognised(host, stage);
        // JavaScript hosts cut long text in the middle of a surrogate pair, and write the half that is left.
        let json =
            serde_json::from_str(json).or_else(|_| serde_json::from_str(&sprag_import::repaired(json)));
        Self::of(host, event_name, stage, json.context("the payload cannot be read")?).map(Some)
    }

    fn of(host: Host, event_name: &'static str, stage: Stage, mut json: Value) -> Result<Self> {
        let session =
            text(&json, &["conversation_id", "session_id"]).context("the payload names no session")?;
        let workspace = json["workspace_roots"][0].as_str().map(str::to_owned);
        let event = match stage {
            Stage::Start => Event::Start,
            Stage::Prompt => Event::Prompt(text(&json, &["prompt"]).unwrap_or_default()),
            Stage::Call => Event::Call(call(host, event_name, &mut json)?.into(), asking(host, &json)),
            Stage::Result | Stage::Failure => {
                let named = |result| CallResult { id: id(host, &json), ..result };
                match (output::report(host, stage, &json), text(&json, &["transcript_path"])) {
                    (Report::Running, _) => Event::Other,
                    (Report::Untold(result), Some(path)) => Event::Untold(named(result), path.into()),
                    (Report::Untold(result) | Report::Ended(result), _) => Event::Result(named(result)),
                }
            }
            // Cursor alone reports a turn that the user broke off, and the agent must not be sent back then.
            Stage::Stop if host == Host::Cursor && json["status"] == "aborted" => Event::Other,
            Stage::Stop => {
                Event::Stop(text(&json, &["last_assistant_message", "prompt_response"]).unwrap_or_default())
            }
            Stage::End => Event::End,
        };
        let folder = workspace.or_else(|| text(&json, &["cwd"]));
        Ok(Self { host, event_name, episode: host.episode_name(&session), event, folder })
    }

    /// The folder in which the session began, as far as can be told.
    pub fn start(&self) -> Option<PathBuf> {
        let given = matches!(self.host, Host::ClaudeCode | Host::Gemini)
            .then(|| std::env::var_os("CLAUDE_PROJECT_DIR"));
        let folders = [given.flatten().map(PathBuf::from), self.folder.as_ref().map(PathBuf::from)];
        folders
            .into_iter()
            .flatten()
            .find(|folder| folder.is_absolute())
            .or_else(|| std::env::current_dir().ok())
    }
}

/// The first of these fields that holds any text.
pub fn text(json: &Value, keys: &[&str]) -> Option<String> {
    keys.iter().find_map(|&key| json[key].as_str().filter(|text| !text.is_empty())).map(str::to_owned)
}

fn call(host: Host, event_name: &str, json: &mut Value) -> Result<Call> {
    let (id, cwd) = (id(host, json), text(json, &["cwd"]));
    let tool = text(json, &["tool_name"]).context("the payload names no tool");
    let input = json.get_mut("tool_input").map(Value::take).context("the payload has no `tool_input`");
    let (tool, input) = match event_name {
        "beforeShellExecution" => ("Shell".to_owned(), json!({ "command": json["command"] })),
        "beforeMCPExecution" => (format!("MCP:{}", tool?), output::unquoted(input?)),
        _ => (tool?, input?),
    };
    Ok(Call { id, tool, input, context: Context { cwd, ..Context::default() }, ..Call::default() })
}

/// Gemini CLI gives a call no id, so its result is known by the tool and input that it repeats.
fn id(host: Host, json: &Value) -> String {
    let made = || Digest::of(format!("{}{}", json["tool_name"], json["tool_input"])).short();
    text(json, &["tool_use_id"]).or_else(|| (host != Host::Cursor).then(made)).unwrap_or_default()
}

/// Codex and Cursor run a call that a hook asks about, and nobody watches a run that skips all prompts.
fn asking(host: Host, json: &Value) -> Asking {
    match host {
        Host::ClaudeCode if json["permission_mode"] != "bypassPermissions" => Asking::Possible,
        Host::Gemini => Asking::Possible,
        _ => Asking::Impossible,
    }
}
