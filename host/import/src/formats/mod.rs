//! The transcript formats, and how each is recognised.

mod chat;
mod content;
mod sprag;
mod tau_bench;

use sprag_model::keywords;

use crate::ImportError;
use crate::json::Json;
use crate::read::{Refusal, Sink};
use crate::records::Record;

keywords! {
    pub enum Format {
        Sprag = "sprag",
        TauBench = "tau-bench",
    }
}

/// Turns the records of one file into episodes.
pub(crate) trait Reader {
    fn record(&mut self, record: &Record, sink: &mut Sink) -> Result<(), Refusal>;

    /// Hands over what is still open at the end of the file.
    fn finish(&mut self, _sink: &mut Sink) -> Result<(), ImportError> {
        Ok(())
    }
}

impl Format {
    /// The format that `record` belongs to, if it shows.
    pub(crate) fn of(record: &Json) -> Option<Self> {
        if record.has("traj") {
            return Some(Self::TauBench);
        }
        sprag::fits(record).then_some(Self::Sprag)
    }

    pub(crate) fn reader(self) -> Box<dyn Reader> {
        match self {
            Self::Sprag => Box::new(sprag::Sprag),
            Self::TauBench => Box::new(tau_bench::TauBench),
        }
    }

    /// Whether a malformed record refuses the whole file.
    pub(crate) fn is_strict(self) -> bool {
        matches!(self, Self::Sprag | Self::TauBench)
    }
}
