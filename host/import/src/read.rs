//! Drives a format's reader over the records of one stream.

use std::io::Read;
use std::ops::ControlFlow;

use sprag_model::Episode;
use sprag_model::text::decoded;

use crate::formats::{Reader, is_divisible};
use crate::json::Json;
use crate::records::{Malformed, Record, Records};
use crate::sink::Sink;
use crate::{Format, ImportError, Options, Reason, Transcript};

/// How many records may come before the first that tells the format.
const LOOKAHEAD: usize = 200;
const LOOKAHEAD_BYTES: usize = 4 << 20;

/// Why a reader could not take a record.
pub enum Refusal {
    Malformed(Malformed),
    Invalid(ImportError),
}

impl From<Malformed> for Refusal {
    fn from(malformed: Malformed) -> Self {
        Self::Malformed(malformed)
    }
}

impl From<ImportError> for Refusal {
    fn from(error: ImportError) -> Self {
        Self::Invalid(error)
    }
}

/// Reads all of `input`, or returns why it is no transcript to read.
///
/// The format that was asked for is that of a file that the user `named`. Of a file in a folder it is only a
/// condition.
pub fn stream(input: impl Read, named: bool, sink: &mut Sink) -> Result<Option<Reason>, ImportError> {
    let wanted = sink.options.format;
    let unreadable =
        |error: ImportError| if named { Err(error) } else { Ok(Some(Reason::Unreadable(error.to_string()))) };
    let mut records = Records::new(decoded(input), is_divisible);
    let (mut head, mut bytes, mut amiss) = (Vec::<Record>::new(), 0, None);
    let mut reading = loop {
        let record = match records.next() {
            Ok(Some(record)) if head.len() < LOOKAHEAD && bytes < LOOKAHEAD_BYTES => record,
            Ok(None) if head.is_empty() => {
                sink.skip(Reason::Empty);
                return Ok(None);
            }
            Ok(_) => return amiss.map_or(Ok(Some(Reason::NotATranscript)), unreadable),
            Err(error) => return unreadable(error),
        };
        let json = record.json();
        if let Some(format) = wanted.filter(|_| named).or_else(|| Format::of(json.as_ref().ok()?)) {
            if wanted.is_some_and(|wanted| !wanted.is_like(format)) {
                return Ok(Some(Reason::OtherFormat(format)));
            }
            sink.summary.format = Some(format);
            let mut reading = Reading { format, reader: format.reader() };
            head.iter().try_for_each(|earlier| reading.feed(earlier, None, sink))?;
            reading.feed(&record, json.ok(), sink)?;
            break reading;
        }
        if head.is_empty() && record.text().starts_with(['{', '[']) {
            amiss = json.as_ref().err().map(|malformed| malformed.error.clone());
        }
        drop(json);
        bytes += record.text().len();
        head.push(record.into_owned());
    };
    while !sink.stopped()
        && let Some(record) = records.next()?
    {
        reading.feed(&record, None, sink)?;
    }
    sink.line = None;
    reading.reader.finish(sink)?;
    Ok(None)
}

struct Reading {
    format: Format,
    reader: Box<dyn Reader>,
}

impl Reading {
    /// `json` is the record, if it has been parsed already.
    fn feed(&mut self, record: &Record, json: Option<Json>, sink: &mut Sink) -> Result<(), ImportError> {
        sink.line = Some(record.line);
        let read = match json {
            Some(json) => self.reader.parsed(record, &json, sink),
            None => self.reader.record(record, sink),
        };
        match read {
            Ok(()) if record.lossy => sink.skip(Reason::InvalidText),
            Ok(()) => {}
            Err(Refusal::Invalid(error)) => return Err(error.at(record.line)),
            Err(Refusal::Malformed(bad)) if bad.unfinished && record.at_end => sink.skip(Reason::CutOff),
            Err(Refusal::Malformed(bad)) if self.format.is_strict() || bad.is_too_deep() => {
                return Err(bad.error);
            }
            Err(Refusal::Malformed(_)) => sink.skip(Reason::NotJson),
        }
        Ok(())
    }
}

/// Reads Sprag's own format from memory. Nothing may be cut off, and `workspace` stays as written.
pub fn read_episodes(bytes: &[u8], stem: &str) -> Result<Vec<Episode>, ImportError> {
    let mut episodes = Vec::new();
    let mut keep = |read: Transcript| {
        episodes.push(read.episode);
        ControlFlow::Continue(())
    };
    let options = Options { format: Some(Format::Sprag), ..Options::default() };
    let mut sink = Sink::new(stem, None, &options, &mut keep);
    stream(bytes, true, &mut sink)?;
    match sink.summary.skipped.iter().find(|skipped| skipped.reason == Reason::CutOff) {
        Some(cut) => Err(ImportError { line: cut.line, cause: cut.reason.to_string() }),
        None => Ok(episodes),
    }
}
