//! How results read as plain text: the decision first, then what lies behind it, then what to run next.

pub mod cases;
pub mod decision;
pub mod episode;
pub mod examples;
pub mod log;
pub mod module;
pub mod notice;
pub mod reruns;
pub mod review;
pub mod stats;
pub mod status;
pub mod suites;
pub mod tracked;
pub mod waiting;
pub mod witness;
pub mod workspace;
