//! What a program that embeds Sprag uses.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use sprag_live::Mode;
use sprag_serve::{Client, LocalService};
use sprag_store::Actor;

use crate::{App, Episode, Error, Options, Report, live};

/// A store, and the workspace of the agent that it governs. It acts as the proposer, and may be shared
/// between threads.
pub struct Sprag {
    service: Arc<LocalService>,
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
        Ok(Self { service: Arc::new(LocalService::new(live, real(workspace)?, Mode::Enforce)), command })
    }

    /// Begins the episode `name`, or joins it. Each call is judged by the set that is active at the time.
    pub fn episode(&self, name: &str) -> Episode {
        Episode::new(self.service.clone(), name)
    }

    /// The gate's decision on the module at `path`, with nothing recorded or promoted. It must improve
    /// each episode in `fixes`.
    pub fn replay(&self, path: &Path, fixes: &[String]) -> Result<Report> {
        let app = self.app()?;
        app.replay(&app.workshop.candidate(path, None)?, fixes)
    }

    /// Builds, replays, decides, records and promotes, as `sprag propose` does.
    pub fn propose(&self, path: &Path, fixes: &[String]) -> Result<Report> {
        let app = self.app()?;
        Ok(app.propose(&app.workshop.candidate(path, None)?, fixes)?.report)
    }

    fn app(&self) -> Result<App> {
        let (command, workspace) = (Some(self.command.clone()), Some(self.service.workspace.clone()));
        App::open(self.service.live.store(), Options { command, workspace, ..Options::new(Actor::Proposer) })
    }
}

/// Begins or joins the episode `name` on the server at `socket`. `sprag run` names its socket in
/// `SPRAG_SOCKET`. No guest runs in this process.
pub fn connect(socket: &Path, name: &str) -> Result<Episode, Error> {
    Ok(Episode::new(Arc::new(Client::connect(socket)?.0), name))
}
