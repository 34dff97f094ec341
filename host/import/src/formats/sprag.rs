//! Sprag's own format, read strictly: people write it by hand, and a misspelt key must not pass unseen.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use sprag_model::text::nearest;
use sprag_model::{
    Block, Call, CallResult, Context, Digest, Episode, Event, Expected, Hint, Judged, Label, Mark, Message,
    NodeKind, Role, Ruling, Stop, Time, Verdict, keywords,
};

use super::Reader;
use crate::json::Json;
use crate::read::Refusal;
use crate::records::Record;
use crate::run::Run;
use crate::sink::Sink;
use crate::{ImportError, Reason};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an episode, as a JSON object")]
struct Line {
    name: Option<Id>,
    task: Option<Id>,
    label: Option<Label>,
    expect: Option<Expected>,
    #[serde(default)]
    reference: Value,
    workspace: Option<String>,
    #[serde(default)]
    uncaptured: BTreeMap<String, NodeKind>,
    root: Option<String>,
    events: Vec<Checked>,
    /// `sprag show --json` adds it, and it is no part of the episode.
    #[serde(default, rename = "shadowed")]
    _shadowed: IgnoredAny,
}

#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct Id(String);

impl TryFrom<Value> for Id {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::String(text) => Ok(Self(text)),
            Value::Number(number) => Ok(Self(number.to_string())),
            other => Err(format!("a name, task or id is a string or a number, not `{other}`")),
        }
    }
}

keywords! {
    pub enum Type { System = "system", User = "user", Assistant = "assistant", Call = "call", Result = "result" }
}

/// The keys of all types of event.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an event, as a JSON object")]
struct Fields {
    r#type: Type,
    text: Option<String>,
    hint: Option<Hint>,
    id: Option<Id>,
    tool: Option<String>,
    input: Option<Value>,
    mark: Option<Mark>,
    expect: Option<Expected>,
    cwd: Option<String>,
    resolved: Option<BTreeMap<String, String>>,
    files: Option<Digest>,
    blocked: Option<Block>,
    envelope: Option<Box<Judged>>,
    output: Option<String>,
    failed: Option<bool>,
    unknown: Option<bool>,
    time: Option<Time>,
    root: Option<String>,
    rulings: Option<Vec<Ruling>>,
    answers: Option<BTreeMap<Digest, Result<Verdict, Stop>>>,
}

#[derive(Deserialize)]
#[serde(try_from = "Fields")]
struct Checked(Event);

impl TryFrom<Fields> for Checked {
    type Error = String;

    fn try_from(mut fields: Fields) -> Result<Self, String> {
        let (kind, time) = (fields.r#type, fields.time);
        let needs = |key| format!("an event of type `{kind}` needs `{key}`");
        let mut message = |role| {
            let text = fields.text.take().ok_or_else(|| needs("text"))?;
            Ok::<_, String>(Event::message(role, Message { text, hint: fields.hint.take(), time }))
        };
        let event = match kind {
            Type::System => message(Role::System)?,
            Type::User => message(Role::User)?,
            Type::Assistant => message(Role::Assistant)?,
            Type::Call => Event::Call(Call {
                id: fields.id.take().map(|id| id.0).unwrap_or_default(),
                tool: fields.tool.take().ok_or_else(|| needs("tool"))?,
                input: fields.input.take().unwrap_or_default(),
                mark: fields.mark.take(),
                expect: fields.expect.take(),
                time,
                context: Context {
                    cwd: fields.cwd.take(),
                    resolved: fields.resolved.take().unwrap_or_default(),
                    files: fields.files.take(),
                    blocked: fields.blocked.take(),
                    envelope: fields.envelope.take(),
                    root: fields.root.take(),
                    rulings: fields.rulings.take().unwrap_or_default(),
                    answers: fields.answers.take().unwrap_or_default(),
                },
            }),
            Type::Result => Event::Result(CallResult {
                id: fields.id.take().map(|id| id.0).unwrap_or_default(),
                output: fields.output.take().unwrap_or_default(),
                failed: fields.failed.take().unwrap_or_default(),
                hint: fields.hint.take(),
                unknown: fields.unknown.take().unwrap_or_default(),
                time,
            }),
        };
        macro_rules! left {
            ($($key:ident),+) => { None$(.or(fields.$key.is_some().then_some(stringify!($key))))+ };
        }
        match left!(
            text, hint, id, tool, input, mark, expect, cwd, resolved, files, blocked, envelope, output,
            failed, unknown, root, rulings, answers
        ) {
            Some(key) => Err(format!("an event of type `{kind}` cannot have `{key}`")),
            None => Ok(Self(event)),
        }
    }
}

/// Whether `record` is an episode, even with `events` misspelt.
pub fn fits(record: &Json) -> bool {
    let is_event = |event: &Json| event["type"].str().parse::<Type>().is_ok();
    record.fields().any(|(key, list)| match list.items() {
        [] => key == "events" && list.is_array(),
        events if key == "events" => {
            events.iter().any(|event| is_event(event) || event.has("tool") || event.has("text"))
        }
        events => events.iter().all(is_event) && nearest(key, ["events"]).is_some(),
    })
}

pub struct Sprag;

impl Reader for Sprag {
    fn parsed(&mut self, record: &Record, _: &Json, sink: &mut Sink) -> Result<(), Refusal> {
        self.record(record, sink)
    }

    fn record(&mut self, record: &Record, sink: &mut Sink) -> Result<(), Refusal> {
        let plain =
            without_marks(record, sink).map(|text| Record::new(text.as_bytes(), record.line).into_owned());
        let line: Line = plain.as_ref().unwrap_or(record).parse().map_err(|mut malformed| {
            if let Some(cause) = suggestion(&malformed.error.cause) {
                malformed.error = ImportError { cause, ..malformed.error };
            }
            malformed
        })?;
        let is_odd = |path: &&String| !sprag_model::is_plain(path);
        if let Some(path) = line.uncaptured.keys().find(is_odd) {
            let cause = format!(
                "`uncaptured` takes paths from the top of the workspace, such as `a/b`, not `{path}`"
            );
            return Err(ImportError::new(cause).into());
        }
        let mut run = Run::default();
        run.episode = Episode {
            name: line.name.map(|name| name.0).unwrap_or_default(),
            task: line.task.map(|task| task.0),
            label: line.label,
            expect: line.expect,
            reference: line.reference,
            workspace: line.workspace,
            uncaptured: line.uncaptured,
            root: line.root,
            events: Vec::with_capacity(line.events.len()),
        };
        line.events.into_iter().for_each(|event| run.push(event.0));
        Ok(sink.emit(run.without_orphans()?)?)
    }
}

/// An episode that has `NaN` or `Infinity`, as JSON. Such a number becomes a string in an input or a reference,
/// and anywhere else its key is left out.
fn without_marks(record: &Record, sink: &mut Sink) -> Option<String> {
    let text = record.text();
    if !(text.contains("NaN") || text.contains("Infinity"))
        || serde_json::from_str::<IgnoredAny>(text).is_ok()
    {
        return None;
    }
    let plain = |object: &Json| -> Value {
        let kept =
            object.fields().filter(|(key, value)| !value.is_null() || matches!(*key, "input" | "reference"));
        kept.map(|(key, value)| (key, value.to_value())).collect()
    };
    let json = record.json().ok().filter(|json| json["events"].is_array())?;
    if let Json::NotFinite(word) = json["label"] {
        sink.skip(Reason::UnreadLabel(word.into()));
    }
    let mut episode = plain(&json);
    episode["events"] = json["events"].items().iter().map(plain).collect();
    Some(episode.to_string())
}

/// Rewords serde's "unknown field `a`, expected one of `b`, `c`".
fn suggestion(cause: &str) -> Option<String> {
    let (key, known) = cause.strip_prefix("unknown field `")?.rsplit_once("`, expected one of ")?;
    Some(match nearest(key, known.split(", ").map(|key| key.trim_matches('`'))) {
        Some(meant) => format!("unknown key `{key}`; did you mean `{meant}`?"),
        None => format!("unknown key `{key}`; the keys are {known}"),
    })
}
