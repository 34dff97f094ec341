//! Readers for agent transcripts.
//!
//! [`discover`] turns paths into [`Source`]s, and [`Source::read`] streams the episodes of one. A file is
//! cut into records, the first of which tell its [`Format`]; that format's reader builds the episodes.

mod beside;
mod brackets;
mod folders;
mod formats;
mod input;
mod json;
mod labels;
pub mod limits;
mod read;
mod records;
mod run;
mod scores;
mod sink;
mod source;
mod summary;
mod traces;

pub use folders::project_sources;
pub use formats::Format;
pub use labels::{LabelRow, read_labels, read_scores};
pub use read::read_episodes;
pub use scores::Scoring;
pub use sink::{Options, Transcript};
pub use source::{Source, discover};
pub use sprag_hosts::Host;
pub use sprag_redact as redact;
pub use summary::{DiscoverError, ImportError, Reason, Skipped, Summary};
pub use traces::{Conversations, Gathered};
