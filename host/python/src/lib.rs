//! Python for Sprag: the interpreter component, and the conventions of checker scripts.

mod build;
pub mod cache;
pub mod handles;
mod header;
pub mod installed;
mod interpreter;
mod link;
pub mod packages;
pub mod paths;
mod pip;
pub mod reward;
mod sources;

pub use header::{Header, HeaderError};
pub use interpreter::Interpreter;
pub use sources::runner_files;
