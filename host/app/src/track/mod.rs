//! Turns an agent's edits to tracked files into decisions, and leaves everyone else's alone.
//!
//! Each change on disk is attributed to the call that spanned it. An edit that a person approves as it is made is
//! accepted. Any other stays on disk until its session stops, so it may take several steps. It is then put back,
//! and is written to its place again if the gate, fresh runs or the operator admit it.

mod accept;
mod agent;
mod attribute;
mod background;
mod commits;
mod deliver;
mod disk;
mod events;
mod fingerprint;
mod history;
mod ledger;
mod lines;
mod operator;
mod places;
mod reach;
mod recover;
mod start;
mod submit;
mod tree;
mod weigh;

pub(crate) use agent::ProjectAgent;
pub use background::{Background, EditUnderWay, work};
pub use events::{after_call, begin_turn, end, hear_user, judge, stop, unwatch};
pub use ledger::news;
pub(crate) use lines::merge_file;
pub use operator::{Action, State, TrackedModule};
pub(crate) use reach::has_unlisted_writes;
pub use recover::{Recovered, RecoveredEdit};
pub use start::forget as forget_starts;
