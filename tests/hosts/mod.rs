//! Each agent host, through sample payloads.

mod captures;
mod doctor;
mod everywhere;
mod objections;
mod quirks;
pub mod stand_in;
