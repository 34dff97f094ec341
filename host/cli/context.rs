//! Finds the store and puts the parts together for a command.

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use sprag_engine::{Engine, Settings, Threads};
use sprag_sandbox::THREAD_STACK_BYTES;
use sprag_store::{Actor, Store};

use crate::project::{self, Project};
use crate::ui::Ui;
use crate::workshop::Workshop;

pub struct Context {
    pub ui: Ui,
    /// The store that the user named.
    pub store: Option<PathBuf>,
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
        Workshop::new(store.map(|store| Settings::of(&store?)).transpose()?.unwrap_or_default(), None)
    }

    pub fn engine(&self) -> Result<Engine> {
        Ok(self.engine_and_workshop(None)?.0)
    }

    pub fn engine_and_workshop(&self, jobs: Option<NonZero<usize>>) -> Result<(Engine, Workshop)> {
        let store = self.store()?;
        let count = jobs.map_or_else(std::thread::available_parallelism, Ok)?;
        let workshop = Workshop::new(Settings::of(&store)?, Some(count))?;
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
