//! Hooks, recording and tracked files. The payloads follow each host's documented schema.

pub mod agent;
mod envelope;
mod failures;
mod hosts;
mod install;
mod protection;
mod recording;
mod replay;
mod resident;
