//! Finds the store and puts the parts together for a command.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use sprag_engine::{Candidate, Engine, Settings, Threads};
use sprag_model::Loader;
use sprag_sandbox::{Limits, Options, Sandbox, THREAD_STACK_BYTES};
use sprag_store::{Actor, Store};
use sprag_toolchain::{Source, Toolchain};

use crate::project::{self, Project};
use crate::ui::Ui;

pub struct Context {
    pub ui: Ui,
    /// The store that the user named.
    pub store: Option<PathBuf>,
}

/// What builds and runs modules. It needs no store.
pub struct Workshop {
    pub settings: Settings,
    pub loader: Arc<dyn Loader>,
    toolchain: Toolchain,
}

impl Context {
    fn store_folder(&self) -> Result<Option<PathBuf>> {
        match &self.store {
            Some(folder) => Ok(Some(folder.clone())),
            None => {
                Project::find(&std::env::current_dir()?)?.map(|project| project.store_folder()).transpose()
            }
        }
    }

    pub fn store(&self) -> Result<Store> {
        let unknown = || {
            format!(
                "no `{}` is in this folder or above it; run `sprag init`, or give `--store`",
                project::FILE_NAME
            )
        };
        Ok(Store::open(&self.store_folder()?.with_context(unknown)?)?)
    }

    /// For authoring, under the project's settings if there is a project.
    pub fn workshop(&self) -> Result<Workshop> {
        let store =
            self.store_folder()?.filter(|folder| Store::exists(folder)).map(|folder| Store::open(&folder));
        Workshop::new(
            store.map(|store| Settings::of(&store?)).transpose()?.unwrap_or_default(),
            NonZero::<usize>::MIN,
        )
    }

    pub fn engine(&self) -> Result<Engine> {
        Ok(self.engine_and_workshop(None)?.0)
    }

    pub fn engine_and_workshop(&self, jobs: Option<NonZero<usize>>) -> Result<(Engine, Workshop)> {
        let store = self.store()?;
        let count = jobs.map_or_else(std::thread::available_parallelism, Ok)?;
        let workshop = Workshop::new(Settings::of(&store)?, count)?;
        let engine = Engine {
            store,
            loader: workshop.loader.clone(),
            threads: Threads { count, stack_bytes: THREAD_STACK_BYTES },
            actor: Actor::Operator,
            on_progress: self.ui.progress(),
        };
        Ok((engine, workshop))
    }
}

impl Workshop {
    fn new(settings: Settings, threads: NonZero<usize>) -> Result<Self> {
        let cache = cache_folder()?;
        let options = Options {
            cache: cache.join("native"),
            compiler: std::env::current_exe()?,
            pool: Some(threads.get()),
            limits: Limits::default(),
        };
        let toolchain =
            Toolchain { allow_unconfined: settings.unconfined_builds, ..Toolchain::new(&cache.join("rust")) };
        Ok(Self { settings, loader: Arc::new(Sandbox::new(options)?), toolchain })
    }

    /// Builds and loads the module at `path`.
    pub fn candidate(&self, path: &Path, name: Option<&str>) -> Result<Candidate> {
        self.build(&Source::read(path)?, name)
    }

    pub fn build(&self, source: &Source, name: Option<&str>) -> Result<Candidate> {
        let artifact = self.toolchain.build(source)?;
        Ok(Candidate::load(&self.loader, name.unwrap_or(&source.name), artifact, source.built.is_none())?)
    }
}

/// Holds what can be made again: the built SDK, the interpreter and native code. All stores share it.
pub fn cache_folder() -> Result<PathBuf> {
    let named = std::env::var_os("SPRAG_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = named.or_else(|| Some(dirs::cache_dir()?.join("sprag")));
    Ok(std::path::absolute(
        folder.context("there is no home folder; set `SPRAG_CACHE` to a folder for built code")?,
    )?)
}
