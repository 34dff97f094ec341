//! Running modules on episodes: one call, one episode, or the whole corpus.

pub(crate) mod envelope;
pub(crate) mod panel;
pub(crate) mod redaction;
pub(crate) mod scene;
pub(crate) mod survey;
pub(crate) mod sweep;
