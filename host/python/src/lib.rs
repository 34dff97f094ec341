//! Python for Sprag: the interpreter component, and the conventions of checker scripts.

mod header;
pub mod reward;

pub use header::{Header, HeaderError};
