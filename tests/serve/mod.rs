//! `serve`, `run`, the MCP commands and the clients.

mod envelope;
mod files;
pub mod http;
mod peers;
mod proxy;
mod remote;
pub mod rig;
mod run;
mod server;
mod soak;
