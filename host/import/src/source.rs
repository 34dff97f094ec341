//! Finds transcripts and opens them.

use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use sprag_model::Episode;
use walkdir::WalkDir;

use crate::read::{Sink, stream};
use crate::records::too_large;
use crate::{DiscoverError, Format, ImportError, Reason, Summary, limits};

const STANDARD_INPUT: &str = "-";

/// One unit of import: it is read, and kept or refused, as a whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// The path as the user would write it, or `-` for standard input.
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
        if !metadata.is_dir() {
            sources.push(Source { path: path.clone(), bytes: metadata.len(), named: true });
            continue;
        }
        for entry in WalkDir::new(path).sort_by_file_name() {
            let entry = entry.map_err(|error| DiscoverError { path: path.clone(), cause: error.into() })?;
            if let Some(file) = fs::metadata(entry.path()).ok().filter(|found| found.is_file()) {
                sources.push(Source { path: entry.into_path(), bytes: file.len(), named: false });
            }
        }
    }
    Ok(sources)
}

impl Source {
    /// Gives `each` one episode at a time, until it breaks. Without a `format`, it is recognised.
    pub fn read(
        &self,
        format: Option<Format>,
        each: &mut dyn FnMut(Episode) -> ControlFlow<()>,
    ) -> Result<Summary, ImportError> {
        if self.bytes > limits::FILE_BYTES {
            return Err(too_large());
        }
        let (input, stem): (Box<dyn Read>, _) = match self.path == Path::new(STANDARD_INPUT) {
            true => (Box::new(io::stdin().lock()), "stdin".into()),
            false => (
                Box::new(File::open(&self.path)?),
                self.path.file_stem().unwrap_or_default().to_string_lossy(),
            ),
        };
        let folder = self.path.parent().unwrap_or(Path::new(""));
        let mut placed = |mut episode: Episode| {
            episode.workspace =
                episode.workspace.map(|path| folder.join(path).to_string_lossy().into_owned());
            each(episode)
        };
        let mut sink = Sink::new(&stem, &mut placed);
        match stream(input, format, &mut sink)? {
            Some(error) if self.named => return Err(error),
            Some(_) => sink.skip(Reason::NotATranscript),
            None => {}
        }
        Ok(sink.summary)
    }
}
