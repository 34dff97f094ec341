//! Drives a format's reader over the records of one stream.

use std::collections::HashMap;
use std::io::Read;
use std::ops::ControlFlow;
use std::path::Path;

use sprag_model::Episode;
use sprag_model::text::decoded;

use crate::formats::Reader;
use crate::records::{Malformed, Record, Records};
use crate::run::Run;
use crate::summary::shown;
use crate::{Format, ImportError, Reason, Summary};

/// How many records may come before the first that tells the format.
const LOOKAHEAD: usize = 200;
const LOOKAHEAD_BYTES: usize = 4 << 20;

pub type Each<'a> = dyn FnMut(Episode) -> ControlFlow<()> + 'a;

/// Where readers put episodes and note what they skip.
pub struct Sink<'a> {
    /// The file's name without its extension.
    pub stem: &'a str,
    /// The real path of the file's folder.
    pub folder: Option<&'a Path>,
    pub summary: Summary,
    /// The line of the record that is being read.
    line: Option<u64>,
    each: &'a mut Each<'a>,
    stopped: bool,
    names: HashMap<String, u64>,
}

impl<'a> Sink<'a> {
    pub fn new(stem: &'a str, folder: Option<&'a Path>, each: &'a mut Each<'a>) -> Self {
        Self {
            stem,
            folder,
            summary: Summary::default(),
            line: None,
            each,
            stopped: false,
            names: HashMap::new(),
        }
    }

    pub fn stopped(&self) -> bool {
        self.stopped
    }

    pub fn skip(&mut self, reason: Reason) {
        self.summary.skip(reason, self.line);
    }

    pub fn unknown(&mut self, kind: &str) {
        self.skip(if kind.is_empty() { Reason::Untyped } else { Reason::UnknownRecord(shown(kind, 60)) });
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

    /// Hands over a run in which anything happened, under a name that the file has not used yet.
    pub fn emit_unless_empty(&mut self, mut run: Run) -> Result<(), ImportError> {
        if run.episode.events.is_empty() {
            return self.check(&mut run);
        }
        if !run.episode.name.is_empty() {
            run.episode.name = self.unique(run.episode.name);
        }
        self.emit(run)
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

/// Reads all of `input`, or returns why it is no transcript to read.
///
/// `wanted` is the format of a file that the user `named`. Of a file in a folder it is only a condition.
pub fn stream(
    input: impl Read,
    wanted: Option<Format>,
    named: bool,
    sink: &mut Sink,
) -> Result<Option<Reason>, ImportError> {
    let unreadable =
        |error: ImportError| if named { Err(error) } else { Ok(Some(Reason::Unreadable(error.to_string()))) };
    let mut records = Records::new(decoded(input));
    let (mut head, mut bytes) = (Vec::new(), 0);
    let (mut recognised, mut amiss) = (None, None);
    while recognised.is_none() && head.len() < LOOKAHEAD && bytes < LOOKAHEAD_BYTES {
        let record = match records.next() {
            Ok(Some(record)) => record.into_owned(),
            Ok(None) => break,
            Err(error) => return unreadable(error),
        };
        recognised = wanted.filter(|_| named).or_else(|| match record.json() {
            Ok(json) => Format::of(&json),
            Err(malformed) => {
                if head.is_empty() && record.text().starts_with(['{', '[']) {
                    amiss = Some(malformed.error);
                }
                None
            }
        });
        bytes += record.text().len();
        head.push(record);
    }
    let format = match (recognised, wanted) {
        _ if head.is_empty() => {
            sink.skip(Reason::Empty);
            return Ok(None);
        }
        (Some(found), Some(wanted)) if found != wanted => return Ok(Some(Reason::OtherFormat(found))),
        (Some(format), _) => format,
        (None, _) => return amiss.map_or(Ok(Some(Reason::NotATranscript)), unreadable),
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
    let mut sink = Sink::new(stem, None, &mut keep);
    stream(bytes, Some(Format::Sprag), true, &mut sink)?;
    match sink.summary.skipped.iter().find(|skipped| skipped.reason == Reason::CutOff) {
        Some(cut) => Err(ImportError { line: cut.line, cause: cut.reason.to_string() }),
        None => Ok(episodes),
    }
}
