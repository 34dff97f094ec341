//! Where readers put episodes and note what they skip.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use sprag_model::{Episode, Label};

use crate::formats::unread::calls_within;
use crate::json::Json;
use crate::run::Run;
use crate::summary::shown;
use crate::{Format, Gathered, ImportError, Reason, Scoring, Summary};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Without one, it is recognised.
    pub format: Option<Format>,
    pub scoring: Scoring,
    /// If there are any, a session that began in none of these folders is left out.
    pub within: Vec<PathBuf>,
    /// The store is to replace what an earlier release read differently.
    pub replaces: bool,
}

/// An episode, with what its source says of its origin.
#[derive(Debug, Default)]
pub struct Transcript {
    pub episode: Episode,
    /// It was read from another program's record, and not from Sprag's own format.
    pub is_reading: bool,
    /// It is named after the id of a session or a trace, and not after its file.
    pub has_own_id: bool,
    /// It is a coding agent's session, which may have been forked from another without saying so.
    pub is_session: bool,
    /// The names of the runs whose history it may begin with.
    pub parents: Vec<String>,
    /// The names that release 0.1 may have given it.
    pub former_names: Vec<String>,
}

pub type Each<'a> = dyn FnMut(Transcript) -> ControlFlow<()> + 'a;

pub struct Sink<'a> {
    /// The file's name without its extension.
    pub stem: &'a str,
    /// The absolute path of the file's folder.
    pub folder: Option<&'a Path>,
    pub options: &'a Options,
    pub summary: Summary,
    /// The line of the record that is being read.
    pub line: Option<u64>,
    /// Where traces go that may go on in another file, and whether this file's have gone there.
    pub gathered: Option<&'a mut Gathered>,
    pub has_gathered: bool,
    each: &'a mut dyn FnMut(Transcript) -> ControlFlow<()>,
    stopped: bool,
    is_elsewhere: bool,
    names: HashMap<String, u64>,
}

impl<'a> Sink<'a> {
    pub fn new(
        stem: &'a str,
        folder: Option<&'a Path>,
        options: &'a Options,
        each: &'a mut dyn FnMut(Transcript) -> ControlFlow<()>,
    ) -> Self {
        let (summary, names) = (Summary::default(), HashMap::new());
        Self {
            stem,
            folder,
            options,
            summary,
            line: None,
            gathered: None,
            has_gathered: false,
            each,
            stopped: false,
            is_elsewhere: false,
            names,
        }
    }

    pub fn stopped(&self) -> bool {
        self.stopped || self.is_elsewhere
    }

    /// Whether the file has turned out to be a session of another project.
    pub fn is_elsewhere(&self) -> bool {
        self.is_elsewhere && self.summary.episodes == 0
    }

    /// Whether a session that began in `root` is wanted.
    pub fn wants(&self, root: &str) -> bool {
        let within = &self.options.within;
        within.is_empty() || within.iter().any(|folder| Path::new(root).starts_with(folder))
    }

    pub fn skip(&mut self, reason: Reason) {
        self.summary.skip(reason, self.line);
    }

    /// Notes a `record` of an unknown `kind`, and the calls that are lost with it.
    pub fn unknown(&mut self, kind: &str, record: &Json) {
        self.skip(if kind.is_empty() { Reason::Untyped } else { Reason::UnknownRecord(shown(kind, 60)) });
        (0..calls_within(record)).for_each(|_| self.skip(Reason::UnreadCall));
    }

    /// The label that was `read`. One that was not understood is noted.
    pub fn label(&mut self, read: Result<Option<Label>, Reason>) -> Option<Label> {
        read.map_err(|reason| self.skip(reason)).ok().flatten()
    }

    /// `name`, or `name-2` and so on if the source has used it before.
    pub fn unique(&mut self, name: String) -> String {
        let uses = self.names.entry(name.clone()).or_default();
        *uses += 1;
        if *uses == 1 { name } else { format!("{name}-{uses}") }
    }

    /// Notes what `run` left out, and refuses it if it has grown past a limit.
    pub fn check(&mut self, run: &mut Run) -> Result<(), ImportError> {
        run.orphans.drain(..).for_each(|_| self.skip(Reason::Orphan));
        (0..std::mem::take(&mut run.unread_calls)).for_each(|_| self.skip(Reason::UnreadCall));
        self.is_elsewhere |= run.episode.root.as_deref().is_some_and(|root| !self.wants(root));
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
        let format = self.summary.format;
        // Gemini and Cursor may record no folder, but they keep each project's sessions apart.
        self.is_elsewhere |= run.episode.root.is_none()
            && !self.options.within.is_empty()
            && !matches!(format, Some(Format::GeminiCli | Format::Cursor));
        if self.stopped() {
            return Ok(());
        }
        self.summary.episodes += 1;
        if run.episode.name.trim().is_empty() {
            run.episode.name = format!("{}/{}", self.stem, self.summary.episodes);
        }
        let read = Transcript {
            episode: run.episode,
            is_reading: format != Some(Format::Sprag),
            has_own_id: format.is_some_and(Format::has_own_ids),
            is_session: matches!(format, Some(Format::ClaudeCode | Format::Opencode | Format::CopilotCli)),
            parents: run.parents,
            former_names: run.former_names,
        };
        self.stopped = (self.each)(read).is_break();
        Ok(())
    }
}
