//! What a tool call runs, reads and writes. Nothing here does I/O or runs anything.
//!
//! Work is bounded by counting, never by a clock, so every machine gives the same answer. What the
//! text does not say, or what lies past a limit, is reported as unknown and never left out.

mod budget;
mod effects;
mod options;
mod patch;
mod path;
mod place;
mod programs;
mod syntax;
mod tools;
mod walk;
mod word;

pub use effects::{Command, Effects, Opacity};
pub use path::{Location, Path, Touch};
pub use place::{HOME, Place};
pub use tools::{analyse, is_known, is_shell};

#[cfg(test)]
mod tests;
