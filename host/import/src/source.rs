//! Finds transcripts and opens them.

use std::fs::{self, File};
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use sprag_model::Episode;
use walkdir::{DirEntry, WalkDir};

use crate::beside::{self, Facts};
use crate::input::{Input, stem_of};
use crate::records::too_large;
use crate::sink::{Each, Sink};
use crate::{DiscoverError, Format, Gathered, ImportError, Options, Reason, Summary, Transcript, limits};

const STANDARD_INPUT: &str = "-";

/// One unit of import: it is read, and kept or refused, as a whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// A file, a Harbor trial folder, or `-` for standard input.
    pub path: PathBuf,
    /// The size, or 0 where it cannot be known in advance.
    pub bytes: u64,
    /// The user named it. Otherwise it was found in a folder, and need not be a transcript.
    pub named: bool,
}

/// The sources at `paths`, in order. Folders are searched in full, in the order of their file names.
pub fn discover(paths: &[PathBuf]) -> Result<Vec<Source>, DiscoverError> {
    let mut sources = Vec::new();
    for path in paths {
        if path == Path::new(STANDARD_INPUT) {
            sources.push(Source { path: path.clone(), bytes: 0, named: true });
            continue;
        }
        let metadata = fs::metadata(path).map_err(|cause| DiscoverError { path: path.clone(), cause })?;
        if metadata.is_dir() {
            search(path, &mut sources);
        } else {
            sources.push(Source { path: path.clone(), bytes: metadata.len(), named: true });
        }
    }
    Ok(sources)
}

/// Links to files are followed, and links to folders are not.
pub(crate) fn search(folder: &Path, sources: &mut Vec<Source>) {
    // A session's file, `a.jsonl`, comes before the folder of its subagents, `a`.
    let order = |entry: &DirEntry| {
        [entry.file_name().as_encoded_bytes(), if entry.file_type().is_dir() { b"/" } else { b"" }].concat()
    };
    let mut walk = WalkDir::new(folder).sort_by_key(order).into_iter();
    while let Some(entry) = walk.next() {
        let entry = match entry {
            Ok(entry) => entry,
            // Reading it reports the cause, and the other sources go ahead.
            Err(error) => {
                sources.push(Source { path: error.path().unwrap_or(folder).into(), bytes: 0, named: false });
                continue;
            }
        };
        let (path, named) = (entry.path(), entry.depth() == 0);
        if entry.file_type().is_dir() || named {
            if beside::is_trial(path) {
                let size = beside::transcripts(path, None).find_map(|file| fs::metadata(file).ok());
                sources.push(Source { path: path.into(), bytes: size.map_or(0, |file| file.len()), named });
                walk.skip_current_dir();
            } else if !named && [".git", "node_modules"].iter().any(|name| entry.file_name() == *name) {
                walk.skip_current_dir();
            }
        } else if let Some(file) = fs::metadata(path).ok().filter(|found| found.is_file())
            && entry.file_name() != beside::GRADE
        {
            sources.push(Source { path: path.into(), bytes: file.len(), named });
        }
    }
}

impl Source {
    /// Gives `each` one episode at a time, until it breaks. Without a `format`, it is recognised.
    pub fn read(
        &self,
        format: Option<Format>,
        each: &mut dyn FnMut(Episode) -> ControlFlow<()>,
    ) -> Result<Summary, ImportError> {
        self.read_with(&Options { format, ..Options::default() }, None, &mut |read| each(read.episode))
    }

    /// As [`read`](Self::read), with more options and with what is known of each episode's origin. If
    /// there is a place for them, a file's traces are `gathered` there and give no episodes yet.
    pub fn read_with(
        &self,
        options: &Options,
        gathered: Option<&mut Gathered>,
        each: &mut Each,
    ) -> Result<Summary, ImportError> {
        if self.path == Path::new(STANDARD_INPUT) {
            let input = Input::Pipe(Box::new(io::stdin().lock()));
            return self.contents(input, Sink::new("stdin", None, options, each));
        }
        if self.path.is_dir() && beside::is_trial(&self.path) {
            let trial = absolute(&self.path)?;
            return self.trial(&trial, beside::transcripts(&trial, options.format), options, each);
        }
        let beside = self.path.parent().unwrap_or(Path::new(""));
        let folder = absolute(&Path::new(".").join(beside))?;
        if let Some(trial) = beside::trial_of(&folder, &self.path) {
            return self.trial(trial, [self.path.clone()].into_iter(), options, each);
        }
        // A grade is that of one run, so it goes to the first episode of a file only if that is the last too.
        let mut facts = Facts::of_run(&folder, &options.scoring)?;
        let mut held = None;
        let gathered = gathered.filter(|_| facts.label.is_none());
        let summary = self.file(&self.path, &folder, options, gathered, &mut |mut read| {
            read.episode.workspace =
                read.episode.workspace.map(|path| beside.join(path).to_string_lossy().into_owned());
            if facts.label.is_some() && held.is_none() {
                held = Some(read);
                return ControlFlow::Continue(());
            }
            facts = Facts::default();
            held.take().into_iter().chain([read]).try_for_each(&mut *each)
        })?;
        if let Some(mut read) = held {
            facts.apply(&mut read.episode);
            let _ = each(read);
        }
        Ok(summary)
    }

    /// Reads the first of `transcripts` that holds a run, with its continuations, as one episode.
    fn trial(
        &self,
        trial: &Path,
        transcripts: impl Iterator<Item = PathBuf>,
        options: &Options,
        each: &mut Each,
    ) -> Result<Summary, ImportError> {
        let (name, facts) = Facts::of_trial(trial, &options.scoring)?;
        let found = Self { named: false, ..self.clone() };
        let mut summary = Summary::default();
        let (mut main, mut subagents) = (None::<Episode>, Vec::new());
        for transcript in transcripts {
            for path in [transcript.clone()].into_iter().chain(beside::continuations(&transcript)) {
                let mut episodes = Vec::new();
                let read = found.file(&path, trial, options, None, &mut |read| {
                    episodes.push(read.episode);
                    ControlFlow::Continue(())
                });
                summary.absorb(read.map_err(|error| beside::about(&path, error))?);
                let mut episodes = episodes.into_iter();
                match &mut main {
                    Some(main) => {
                        main.events.extend(episodes.next().into_iter().flat_map(|more| more.events))
                    }
                    None => main = episodes.next(),
                }
                subagents.extend(episodes);
            }
            if main.is_some() {
                break;
            }
        }
        let Some(mut main) = main else {
            summary.skip(Reason::NoMessages, None);
            return Ok(summary);
        };
        for subagent in &mut subagents {
            subagent.name = format!("{name}/{}", subagent.name.rsplit('/').next().unwrap_or_default());
            subagent.task.clone_from(&facts.task);
        }
        main.name = name;
        facts.apply(&mut main);
        summary.episodes = 1 + subagents.len() as u64;
        let read = |episode| Transcript { episode, is_reading: true, ..Transcript::default() };
        let _ = [main].into_iter().chain(subagents).map(read).try_for_each(each);
        Ok(summary)
    }

    fn file(
        &self,
        path: &Path,
        folder: &Path,
        options: &Options,
        gathered: Option<&mut Gathered>,
        each: &mut Each,
    ) -> Result<Summary, ImportError> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.len() > limits::FILE_BYTES {
            return Err(too_large());
        }
        let input = if metadata.is_file() { Input::File(file, path) } else { Input::Pipe(Box::new(file)) };
        let stem = stem_of(path);
        let mut sink = Sink::new(&stem, Some(folder), options, each);
        sink.gathered = gathered;
        self.contents(input, sink)
    }

    fn contents(&self, input: Input, mut sink: Sink) -> Result<Summary, ImportError> {
        let read = input.read(self.named, &mut sink);
        if sink.is_elsewhere() {
            return Ok(Summary::default());
        }
        match read? {
            Some(Reason::NotATranscript) if self.named => {
                let formats: Vec<_> = Format::ALL.iter().map(|format| format.as_str()).collect();
                let cause = format!(
                    "{} in a known format; `--format` takes {}",
                    Reason::NotATranscript,
                    formats.join(", ")
                );
                return Err(ImportError::new(cause));
            }
            Some(reason) if self.named => return Err(ImportError::new(reason)),
            Some(reason) => sink.skip(reason),
            None if sink.summary.episodes == 0 && sink.summary.format.is_some() && !sink.has_gathered => {
                sink.skip(Reason::NoMessages)
            }
            None => {}
        }
        Ok(sink.summary)
    }
}

/// A path whose folders have their own names, wherever the import is run from.
fn absolute(path: &Path) -> io::Result<PathBuf> {
    if path.iter().any(|part| part == "..") { fs::canonicalize(path) } else { std::path::absolute(path) }
}
