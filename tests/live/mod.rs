//! Hooks, recording and tracked files. The payloads follow each host's documented schema.

mod agent;
mod failures;
mod hosts;
mod install;
mod protection;
mod recording;
mod replay;
mod tracking;
