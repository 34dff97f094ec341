//! What came of reading a source.

use std::path::PathBuf;
use std::{fmt, io};

use sprag_model::text::{clip, inert};

use crate::Format;

/// What a source held besides its episodes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// `None` for a file that is empty or is no transcript.
    pub format: Option<Format>,
    pub episodes: u64,
    /// One entry for each reason, in the order in which they first arose.
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skipped {
    pub reason: Reason,
    /// Where it first arose, unless it concerns the whole file.
    pub line: Option<u64>,
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, thiserror::Error)]
pub enum Reason {
    #[error("the file is empty")]
    Empty,
    #[error("the file is not a transcript")]
    NotATranscript,
    #[error("the file is in the format `{0}`, which was not asked for")]
    OtherFormat(Format),
    #[error("the file is an archive; unpack it first")]
    Archive,
    #[error("{0}")]
    Unreadable(String),
    #[error("the transcript has no message")]
    NoMessages,
    #[error("the last record is cut off")]
    CutOff,
    #[error("a line that is not JSON")]
    NotJson,
    #[error("a record of the unknown type `{0}`")]
    UnknownRecord(String),
    #[error("a record of no known shape")]
    Untyped,
    #[error("a result whose call is not in the transcript")]
    Orphan,
    #[error("bytes that are not UTF-8")]
    InvalidText,
    #[error("a tool call in a form that Sprag does not know")]
    UnreadCall,
    #[error("a tool call whose arguments were not recorded")]
    NoArguments,
    #[error("`{0}` is not a label; write `pass` or `fail`, or a number with `--threshold`")]
    UnreadLabel(String),
    #[error("{0}; choose with `--score NAME`, `--threshold` and `--lower-is-better`")]
    UnclearScores(String),
}

impl Reason {
    /// Whether what was skipped may have held episodes, calls or labels.
    pub fn is_loss(&self) -> bool {
        matches!(
            self,
            Self::CutOff | Self::Archive | Self::Unreadable(_) | Self::UnreadCall | Self::UnreadLabel(_)
        )
    }
}

impl Summary {
    /// Unknown types beyond this many reasons are counted together.
    const MAX_REASONS: usize = 50;

    /// Adds what another file of the same source held.
    pub(crate) fn absorb(&mut self, other: Self) {
        if other.episodes > 0 {
            self.format = other.format;
        }
        self.skipped.extend(other.skipped.into_iter().filter(|skipped| skipped.reason != Reason::NoMessages));
    }

    pub(crate) fn skip(&mut self, reason: Reason, line: Option<u64>) {
        let listed = self.skipped.iter().any(|skipped| skipped.reason == reason);
        let reason = match reason {
            Reason::UnknownRecord(_) if !listed && self.skipped.len() >= Self::MAX_REASONS => {
                Reason::UnknownRecord("…".into())
            }
            Reason::UnreadLabel(_) | Reason::UnclearScores(_)
                if !listed && self.skipped.len() >= Self::MAX_REASONS =>
            {
                Reason::UnreadLabel("…".into())
            }
            reason => reason,
        };
        match self.skipped.iter_mut().find(|skipped| skipped.reason == reason) {
            Some(skipped) => skipped.count += 1,
            None => self.skipped.push(Skipped { reason, line, count: 1 }),
        }
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.line, self.count) {
            (Some(line), 1) => write!(f, "line {line}: {}", self.reason),
            (Some(line), count) => write!(f, "line {line} and {} more: {}", count - 1, self.reason),
            (None, 1) => write!(f, "{}", self.reason),
            (None, count) => write!(f, "{} ({count} times)", self.reason),
        }
    }
}

/// Why a source was refused. Episodes that it has already given should be dropped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{cause}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct ImportError {
    pub line: Option<u64>,
    pub cause: String,
}

impl ImportError {
    pub(crate) fn new(cause: impl fmt::Display) -> Self {
        Self { line: None, cause: shown(&cause.to_string(), 400) }
    }

    /// Supplies the line, unless it is known already.
    pub(crate) fn at(self, line: u64) -> Self {
        Self { line: self.line.or(Some(line)), ..self }
    }
}

impl From<io::Error> for ImportError {
    fn from(error: io::Error) -> Self {
        Self::new(format_args!("cannot be read: {error}"))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot read `{}`: {cause}", path.display())]
pub struct DiscoverError {
    pub path: PathBuf,
    pub cause: io::Error,
}

/// Text from a transcript, made fit for a one-line message.
pub(crate) fn shown(text: &str, limit: usize) -> String {
    inert(&clip(text, limit)).replace('\n', "\\n")
}
