//! The recorded episodes: bringing them in, labelling them, and who may see which.

pub(crate) mod import;
pub(crate) mod label;
pub(crate) mod redaction;
mod sources;
mod upkeep;
pub(crate) mod visible;
