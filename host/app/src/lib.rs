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

pub mod forbid;
pub mod hook;
pub mod install;
pub mod suite;
pub mod track;
mod workshop;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use sprag_engine::{Candidate, Engine, Settings, Threads};
pub use sprag_engine::{CaseReport, Report};
pub use sprag_gate::{Decision, Outcome};
use sprag_live::Mode;
pub use sprag_model::{Block, Level, Role};
pub use sprag_sandbox::THREAD_STACK_BYTES;
use sprag_serve::{Client, Desk};
pub use sprag_serve::{Episode, Error, Stopped};
use sprag_store::{Actor, Store};

pub use crate::workshop::{Workshop, cache_folder, live};

/// A store, and the workspace of the agent that it governs. It acts as the proposer, and may be shared
/// between threads.
pub struct Sprag {
    desk: Arc<Desk>,
    command: PathBuf,
}

impl Sprag {
    /// `store` is the folder that `sprag status` names. The `sprag` command of the same release must be
    /// on the `PATH`, since modules are compiled in a confined child process.
    pub fn open(store: &Path, workspace: &Path) -> Result<Self> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let command =
            std::env::split_paths(&path).map(|folder| folder.join("sprag")).find(|file| file.is_file());
        Self::with_command(store, workspace, &command.context("the `sprag` command is not on the `PATH`")?)
    }

    /// As [`open`](Self::open), with the path of the `sprag` command.
    pub fn with_command(store: &Path, workspace: &Path, command: &Path) -> Result<Self> {
        let real =
            |path: &Path| path.canonicalize().with_context(|| format!("cannot use `{}`", path.display()));
        let (command, threads) = (real(command)?, std::thread::available_parallelism()?);
        let live = live(std::path::absolute(store)?, command.clone(), Some(threads), [])?;
        live.in_force()?;
        Ok(Self { desk: Arc::new(Desk { live, workspace: real(workspace)?, mode: Mode::Enforce }), command })
    }

    /// Begins the episode `name`, or joins it. Each call is judged by the set that is active at the time.
    pub fn episode(&self, name: &str) -> Episode {
        Episode::new(self.desk.clone(), name)
    }

    /// The gate's decision on the module at `path`, with nothing recorded or promoted. It must improve
    /// each episode in `fixes`.
    pub fn replay(&self, path: &Path, fixes: &[String]) -> Result<Report> {
        let (engine, candidate) = self.prepare(path)?;
        Ok(engine.replay(&candidate, fixes)?)
    }

    /// Builds, replays, decides, records and promotes.
    pub fn propose(&self, path: &Path, fixes: &[String]) -> Result<Report> {
        let (engine, candidate) = self.prepare(path)?;
        Ok(engine.propose(&candidate, fixes)?)
    }

    fn prepare(&self, path: &Path) -> Result<(Engine, Candidate)> {
        let (store, count) = (Store::open(self.desk.live.store())?, std::thread::available_parallelism()?);
        sprag_live::file_finished(&store)?;
        let workshop = Workshop::with_compiler(Settings::of(&store)?, count, self.command.clone())?;
        let (candidate, threads) =
            (workshop.candidate(path, None)?, Threads { count, stack_bytes: THREAD_STACK_BYTES });
        let on_progress = Arc::new(|_| ());
        Ok((
            Engine { store, loader: workshop.loader, threads, actor: Actor::Proposer, on_progress },
            candidate,
        ))
    }
}

/// Begins or joins the episode `name` on the server at `socket`. `sprag run` names its socket in
/// `SPRAG_SOCKET`. No guest runs in this process.
pub fn connect(socket: &Path, name: &str) -> Result<Episode, Error> {
    Ok(Episode::new(Arc::new(Client::connect(socket)?.0), name))
}
