//! Sprag's vocabulary: episodes, modules, verdicts and scores. Nothing here does I/O of its own.

mod artifact;
mod carried;
mod digest;
mod effects;
mod episode;
mod error;
mod guest;
mod heap;
mod module;
mod packed;
pub mod placeholder;
mod recording;
mod ruling;
mod score;
pub mod text;
mod time;
mod verdict;
mod view;
mod workspace;

pub use artifact::{Artifact, ArtifactError, Package, Runtime, is_plain};
pub use bytes::Bytes;
pub use carried::Carried;
pub use digest::{Digest, Hasher};
pub use episode::{
    Annotations, Call, CallResult, Context, Episode, Event, Expected, Hint, Judged, Label, Mark, Marks,
    Message, Role,
};
pub use error::{Hinted, HostError};
pub use guest::{Blobs, Fault, FaultKind, Guest, LoadError, Loader, Ran, Stop};
pub use heap::{Form, Heap};
pub use module::{Authority, Kind, Manifest, Module, NameError, check_name};
pub use packed::{Entry, PackError, Packed, Packer, Span};
pub use recording::{Prose, RecordedCall, Recording};
pub use ruling::{Objection, Ruling};
pub use score::{Fraction, Score, Scores};
pub use sprag_shell as shell;
pub use sprag_shell::Effects;
pub use time::Time;
pub use verdict::{Block, Level, MAX_REASON_CHARS, Verdict};
pub use view::{Blocked, SeenCall, SeenMessage, Status, View, Watch};
pub use workspace::*;
