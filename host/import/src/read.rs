//! Drives a format's reader over the records of one stream.

use std::collections::HashMap;
use std::io::Read;
use std::ops::ControlFlow;

use sprag_model::Episode;
use sprag_model::text::decoded;

use crate::formats::Reader;
use crate::records::{Malformed, Record, Records};
use crate::run::Run;
use crate::summary::shown;
use crate::{Format, ImportError, Reason, Summary};

/// How many records may come before the first that tells the format.
const LOOKAHEAD: usize = 200;

pub type Each<'a> = dyn FnMut(Episode) -> ControlFlow<()> + 'a;

/// Where readers put episodes and note what they skip.
pub struct Sink<'a> {
    /// The file's name without its extension.
    pub stem: &'a str,
    pub summary: Summary,
    /// The line of the record that is being read.
    line: Option<u64>,
    each: &'a mut Each<'a>,
    stopped: bool,
    names: HashMap<String, u64>,
}

impl<'a> Sink<'a> {
    pub fn new(stem: &'a str, each: &'a mut Each<'a>) -> Self {
        Self { stem, summary: Summary::default(), line: None, each, stopped: false, names: HashMap::new() }
    }

    pub fn stopped(&self) -> bool {
        self.stopped
    }

    pub fn skip(&mut self, reason: Reason) {
        self.summary.skip(reason, self.line);
    }

    pub fn unknown(&mut self, kind: &str) {
        self.skip(Reason::UnknownRecord(shown(kind, 60)));
    }

    /// `name`, or `name-2` and so on if the source has used it before.
    pub fn unique(&mut self, name: String) -> String {
        let uses = self.names.entry(name.clone()).or_default();
        *uses += 1;
        if *uses == 1 { name } else { format!("{name}-{uses}") }
    }

    /// Notes the results that `run` left out, and refuses it if it has grown past a limit.
    pub fn check(&mut self, run: &mut Run) -> Result<(), ImportError> {
        run.orphans.drain(..).for_each(|_| self.skip(Reason::Orphan));
        run.within_limits()
    }

    /// Hands over an episode. One without a name is named by its place in the file.
    pub fn emit(&mut self, mut run: Run) -> Result<(), ImportError> {
        self.check(&mut run)?;
        if !self.stopped {
            self.summary.episodes += 1;
            if run.episode.name.trim().is_empty() {
                run.episode.name = format!("{}/{}", self.stem, self.summary.episodes);
            }
            self.stopped = (self.each)(run.episode).is_break();
        }
        Ok(())
    }
}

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

/// Reads all of `input`. If no format fits, the summary has none, and the result says what is amiss.
pub fn stream(
    input: impl Read,
    format: Option<Format>,
    sink: &mut Sink,
) -> Result<Option<ImportError>, ImportError> {
    let mut records = Records::new(decoded(input));
    let mut head = Vec::new();
    let (mut recognised, mut amiss) = (None, None);
    while recognised.is_none() && head.len() < LOOKAHEAD {
        let record = match records.next() {
            Ok(Some(record)) => record.into_owned(),
            Ok(None) => break,
            Err(error) => return Ok(Some(error)),
        };
        match record.json() {
            _ if format.is_some() => recognised = format,
            Ok(json) => recognised = Format::of(&json),
            Err(malformed) => amiss = amiss.or(Some(malformed.error)),
        }
        head.push(record);
    }
    if head.is_empty() {
        sink.skip(Reason::Empty);
        return Ok(None);
    }
    let Some(format) = recognised else {
        let formats = Format::ALL.iter().map(|format| format.as_str()).collect::<Vec<_>>().join(", ");
        let unknown = format!("not a transcript in a known format; `--format` takes {formats}");
        return Ok(Some(amiss.unwrap_or_else(|| ImportError::new(unknown))));
    };
    sink.summary.format = Some(format);
    let mut reader = format.reader();
    for record in head {
        feed(&mut *reader, format, &record, sink)?;
    }
    while !sink.stopped
        && let Some(record) = records.next()?
    {
        feed(&mut *reader, format, &record, sink)?;
    }
    sink.line = None;
    reader.finish(sink)?;
    if sink.summary.episodes == 0 {
        sink.skip(Reason::NoMessages);
    }
    Ok(None)
}

fn feed(
    reader: &mut dyn Reader,
    format: Format,
    record: &Record,
    sink: &mut Sink,
) -> Result<(), ImportError> {
    sink.line = Some(record.line);
    match reader.record(record, sink) {
        Ok(()) if record.lossy => sink.skip(Reason::InvalidText),
        Ok(()) => {}
        Err(Refusal::Invalid(error)) => return Err(error.at(record.line)),
        Err(Refusal::Malformed(bad)) if bad.unfinished && record.at_end => sink.skip(Reason::CutOff),
        Err(Refusal::Malformed(bad)) if format.is_strict() || bad.is_too_deep() => return Err(bad.error),
        Err(Refusal::Malformed(_)) => sink.skip(Reason::NotJson),
    }
    Ok(())
}

/// Reads Sprag's own format from memory. Nothing may be cut off, and `workspace` stays as written.
pub fn read_episodes(bytes: &[u8], stem: &str) -> Result<Vec<Episode>, ImportError> {
    let mut episodes = Vec::new();
    let mut keep = |episode| {
        episodes.push(episode);
        ControlFlow::Continue(())
    };
    let mut sink = Sink::new(stem, &mut keep);
    let amiss = stream(bytes, Some(Format::Sprag), &mut sink)?;
    let cut = sink.summary.skipped.iter().find(|skipped| skipped.reason == Reason::CutOff);
    let cut = cut.map(|cut| ImportError { line: cut.line, cause: cut.reason.to_string() });
    amiss.or(cut).map_or(Ok(episodes), Err)
}
