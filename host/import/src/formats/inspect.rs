//! Inspect's logs: one JSON document, or an `.eval` archive with a member for each sample.

use std::collections::HashMap;
use std::io::{Read, Seek};

use serde_json::Value;
use sprag_model::{Event, Label};
use zip::ZipArchive;

use super::{Format, Reader, chat};
use crate::json::Json;
use crate::read::Refusal;
use crate::records::{Record, too_large, too_long};
use crate::run::Run;
use crate::sink::Sink;
use crate::{ImportError, Reason, Scoring, limits};

/// Stands for a long string that is kept once, under `attachments`.
const ATTACHMENT: &str = "attachment://";

pub fn fits(record: &Json) -> bool {
    record["eval"].has("task") && (record.has("samples") || record.has("status"))
}

#[derive(Default)]
pub struct Inspect {
    task: String,
}

impl Reader for Inspect {
    fn parsed(&mut self, _: &Record, json: &Json, sink: &mut Sink) -> Result<(), Refusal> {
        if json.has("messages") {
            return Ok(sample(json, &self.task, sink)?);
        }
        self.task = json["eval"]["task"].str().into();
        Ok(json["samples"].items().iter().try_for_each(|each| sample(each, &self.task, sink))?)
    }
}

/// Reads a zip archive. Returns whether it is a log.
pub fn archive(input: impl Read + Seek, sink: &mut Sink) -> Result<bool, ImportError> {
    let mut archive = ZipArchive::new(input).map_err(broken)?;
    // A run that is still going has no header yet.
    let Some(header) =
        archive.index_for_name("header.json").or(archive.index_for_name("_journal/start.json"))
    else {
        return Ok(false);
    };
    if archive.len() > limits::ZIP_MEMBERS {
        let limit = limits::ZIP_MEMBERS;
        return Err(ImportError::new(format_args!("the archive has more than the limit of {limit} members")));
    }
    if archive.decompressed_size().is_some_and(|size| size > limits::FILE_BYTES.into()) {
        return Err(too_large());
    }
    let is_sample = |name: &[u8]| name.starts_with(b"samples/") && name.ends_with(b".json");
    let samples: Vec<_> =
        (0..).zip(archive.file_names_raw()).filter(|(_, name)| is_sample(name)).map(|(at, _)| at).collect();
    sink.summary.format = Some(Format::Inspect);
    let mut task = String::new();
    member(&mut archive, header, |header| {
        task = header["eval"]["task"].str().into();
        Ok(())
    })?;
    for index in samples {
        if !sink.stopped() {
            member(&mut archive, index, |json| sample(json, &task, sink))?;
        }
    }
    Ok(true)
}

fn broken(error: impl std::fmt::Display) -> ImportError {
    ImportError::new(format_args!("the archive is damaged: {error}"))
}

fn member(
    archive: &mut ZipArchive<impl Read + Seek>,
    index: usize,
    take: impl FnOnce(&Json) -> Result<(), ImportError>,
) -> Result<(), ImportError> {
    let name = archive.name_for_index(index).and_then(Result::ok).unwrap_or_default().into_owned();
    let read = || {
        let member = archive.by_index(index).map_err(broken)?;
        let (size, mut bytes) = (member.size(), Vec::new());
        if size > limits::RECORD_BYTES as u64 {
            return Err(too_long());
        }
        member.take(size + 1).read_to_end(&mut bytes).map_err(broken)?;
        if bytes.len() as u64 > size {
            return Err(broken("a member is larger than it claims"));
        }
        take(&Record::new(&bytes, 1).json().map_err(|malformed| malformed.error)?)
    };
    read().map_err(|error| ImportError::new(format_args!("member `{name}`: {error}")))
}

fn sample(sample: &Json, task: &str, sink: &mut Sink) -> Result<(), ImportError> {
    let mut run = Run::default();
    for message in sample["messages"].items() {
        if !chat::message(&mut run, message) {
            sink.unknown(message["role"].str(), message);
        }
    }
    let mut attached = Attachments { all: sample["attachments"].fields().collect(), bytes: 0 };
    // Messages have no time. The events of the log have one for each call.
    let tool_events = sample["events"].items().iter().filter(|event| event["event"].str() == "tool");
    let tool_events: HashMap<_, _> = tool_events.map(|event| (event["id"].str(), event)).collect();
    let time = |id: &str, key: &str| tool_events.get(id).and_then(|event| event[key].time());
    for event in &mut run.episode.events {
        match event {
            Event::System(message) | Event::User(message) | Event::Assistant(message) => {
                attached.text(&mut message.text)
            }
            Event::Call(call) => {
                call.time = time(&call.id, "timestamp");
                attached.value(&mut call.input)
            }
            Event::Result(result) => {
                result.time = time(&result.id, "completed");
                attached.text(&mut result.output)
            }
        }
    }
    run.grow(attached.bytes);
    let (id, epoch) =
        (sample["id"].id().unwrap_or_default(), sample["epoch"].id().unwrap_or_else(|| "1".into()));
    run.episode.name = sink.unique(format!("{}/{id}.{epoch}", sink.stem));
    run.episode.task = Some(format!("{task}/{id}"));
    if sample["target"].is_set() {
        run.episode.reference = sample["target"].to_value();
    }
    // Scorers that disagree, or that do not judge right and wrong, leave the episode unlabelled.
    let (scoring, scores) = (&sink.options.scoring, sample["scores"].fields());
    let scores: Vec<_> =
        scores.chain(sample.get("score").filter(|it| it.is_object()).map(|it| ("score", it))).collect();
    let picked = scores.iter().filter(|(name, _)| scoring.picks(name));
    let mut labels = picked.filter_map(|(_, score)| label(&score["value"], scoring));
    run.episode.label = labels.next().filter(|&first| labels.all(|label| label == first));
    if run.episode.label.is_none() && !scores.is_empty() {
        sink.skip(Reason::UnclearScores("a sample's scores disagree, or do not say right or wrong".into()));
    }
    sink.emit(run)
}

fn label(score: &Json, scoring: &Scoring) -> Option<Label> {
    let reward = match score {
        Json::Bool(truth) => f64::from(*truth),
        Json::Text(text) => match &*text.to_lowercase() {
            "c" | "yes" | "true" => 1.0,
            "i" | "p" | "n" | "no" | "false" => 0.0,
            _ => score.as_f64()?,
        },
        _ => score.as_f64()?,
    };
    (scoring.threshold.is_some() || (0.0..=1.0).contains(&reward)).then(|| scoring.of_reward(reward))
}

struct Attachments<'a> {
    all: HashMap<&'a str, &'a Json<'a>>,
    /// How much has been put in. One attachment can be named any number of times.
    bytes: usize,
}

impl Attachments<'_> {
    /// The parts of a message have been joined into lines, and each may be a reference.
    fn text(&mut self, text: &mut String) {
        if text.contains(ATTACHMENT) {
            let lines = text.split('\n').map(|line| {
                let attached = line.strip_prefix(ATTACHMENT).and_then(|key| self.all.get(key)?.as_str());
                self.bytes += attached.map_or(0, str::len);
                attached.filter(|_| self.bytes <= limits::EPISODE_BYTES).unwrap_or(line)
            });
            *text = lines.collect::<Vec<_>>().join("\n");
        }
    }

    fn value(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.value(field)),
            _ => {}
        }
    }
}
