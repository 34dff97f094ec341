//! A store, opened for one actor, with all that is needed to work on it.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use sprag_engine::{Engine, OnProgress, Settings, Threads};
use sprag_sandbox::THREAD_STACK_BYTES;
use sprag_store::{Actor, Store};

use crate::track::ProjectAgent;
use crate::{Workshop, project};

pub struct App {
    pub engine: Engine,
    pub workshop: Workshop,
    /// The folder in which tracked files lie.
    pub workspace: PathBuf,
}

#[derive(Clone)]
pub struct Options {
    pub actor: Actor,
    /// How many threads run modules. All cores by default.
    pub jobs: Option<NonZero<usize>>,
    pub on_progress: OnProgress,
    /// The `sprag` command, which compiles modules in a child process. This program by default.
    pub command: Option<PathBuf>,
    /// The project around the working directory by default.
    pub workspace: Option<PathBuf>,
    /// An agent is waiting for the answer, so no toolchain is installed or built.
    pub in_hook: bool,
}

impl Options {
    pub fn new(actor: Actor) -> Self {
        Self {
            actor,
            jobs: None,
            on_progress: Arc::new(drop),
            command: None,
            workspace: None,
            in_hook: false,
        }
    }
}

impl App {
    pub fn open(store: &Path, options: Options) -> Result<Self> {
        Self::on(open_store(store)?, options)
    }

    pub fn on(store: Store, options: Options) -> Result<Self> {
        let count = options.jobs.map_or_else(std::thread::available_parallelism, Ok)?;
        let command = options.command.map_or_else(std::env::current_exe, Ok)?;
        let workspace = options.workspace.map_or_else(project::workspace_here, Ok)?;
        let workshop = match options.in_hook {
            true => Workshop::in_hook(Settings::of(&store)?, count, command, store.folder())?,
            false => Workshop::for_store(Settings::of(&store)?, count, command, store.folder())?,
        };
        let threads = Threads { count, stack_bytes: THREAD_STACK_BYTES };
        let engine = Engine::new(store, workshop.loader.clone(), threads, options.actor, options.on_progress);
        let agent =
            ProjectAgent { store: std::path::absolute(engine.folder())?, workspace: workspace.clone() };
        Ok(Self { engine: engine.with_agent(Arc::new(agent)), workshop, workspace })
    }

    /// For the records that Sprag keeps whoever acts, such as trials and tracked files. What is shown to
    /// the actor comes from the engine's corpus instead, which leaves out held-out tasks.
    pub(crate) fn records(&self) -> Result<Store> {
        Ok(Store::open(self.engine.folder())?)
    }
}

/// Opens the store, and first brings into its corpus the live runs that have finished.
pub fn open_store(folder: &Path) -> Result<Store> {
    let store = Store::open(folder)?;
    if let Err(error) = sprag_live::file_finished(&store) {
        tracing::warn!("finished live runs are kept, but not yet in the corpus: {error}");
    }
    Ok(store)
}
