//! Each agent host, through sample payloads.

mod captures;
mod doctor;
mod everywhere;
mod objections;
mod quirks;
mod setup;
pub mod stand_in;
