//! Input past these limits is refused.

/// One file, standard input, or all that a zip archive unpacks to.
pub const FILE_BYTES: u64 = 16 << 30;

/// One line, one element of a file's outer array, one JSON document or one zip member. Of a larger tau2 or
/// Inspect document, each episode is a record.
pub const RECORD_BYTES: usize = 128 << 20;

/// The text of one episode.
pub const EPISODE_BYTES: usize = 256 << 20;

/// Arrays and objects inside one another, in a call's input or a reference.
pub const NESTING: usize = 100;

/// Members of one zip archive.
pub const ZIP_MEMBERS: usize = 1_000_000;

/// The distinct messages, calls and results in one file of traces, which are held until the file ends.
pub const TRACE_BYTES: usize = 2 << 30;
