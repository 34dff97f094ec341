//! Sprag as a library, for an agent that is written in Rust.
//!
//! ```no_run
//! use serde_json::json;
//! use sprag_api::{Role, Sprag};
//!
//! # fn refund(_: &serde_json::Value) -> String { String::new() }
//! let sprag = Sprag::open("store".as_ref(), ".".as_ref())?;
//! let episode = sprag.episode("support/17");
//! episode.message(Role::User, "Refund my order.")?;
//!
//! let input = json!({"order": 17, "amount": 20});
//! match episode.judge("1", "refund", input.clone(), false)? {
//!     None => episode.result("1", refund(&input), false)?,
//!     Some(block) => println!("tell the model: {}", block.message()),
//! }
//! episode.close()?;
//!
//! let report = sprag.propose("refund-once.py".as_ref(), &["support/17".into()])?;
//! println!("{}", report.decision);
//! # anyhow::Ok(())
//! ```
//!
//! Every method blocks, and may run guests on the calling thread, which needs [`THREAD_STACK_BYTES`] of
//! stack. Never call one from an async task. Under `sprag run`, where the store is out of reach, begin
//! episodes with [`connect`].
//!
//! The crate is also Sprag's application layer. Each use case is written here once, around [`App`], and the
//! command, the server, the MCP gate and [`Sprag`] all call it. Those modules may change in any release.

pub mod advice;
mod app;
pub mod backup;
pub mod ci;
pub mod demo;
pub mod envelope;
mod episodes;
mod error;
pub mod fence;
mod folders;
pub mod forbid;
pub mod gc;
mod git;
pub mod heal;
pub mod hook;
pub mod import;
pub mod install;
pub mod keys;
mod library;
pub mod output;
pub mod project;
mod propose;
pub mod recompute;
pub mod review;
pub mod server;
pub mod setup;
pub mod ship;
pub mod starters;
pub mod stats;
pub mod status;
pub mod suite;
pub mod texts;
pub mod track;
pub mod why;
pub mod words;
mod workshop;

pub use sprag_engine::{CaseReport, Report};
pub use sprag_gate::{Decision, Outcome};
pub use sprag_model::{Authority, Block, Level, Role};
pub use sprag_sandbox::THREAD_STACK_BYTES;
pub use sprag_serve::{Episode, Error, Stopped};

pub use crate::app::{App, Options, open_store};
pub use crate::error::{Failure, FailureKind, Refusal, explain};
pub use crate::library::{Sprag, connect};
pub use crate::project::Project;
pub use crate::propose::{Proposed, name_and_version};
pub use crate::workshop::{Workshop, cache_folder, live};
