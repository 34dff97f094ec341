//! What every command is given: its output, its store and whom it acts for.

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use sprag_api::hook::is_agents_command;
use sprag_api::refusal;
use sprag_api::server::Parse;
use sprag_api::{App, Options, Project, Workshop, project};
use sprag_engine::{Engine, Operator, Settings};
use sprag_hosts::environment;
use sprag_store::{Actor, Store};

use crate::ui::Ui;

pub struct Context {
    pub ui: Ui,
    /// The store that the user named.
    pub store: Option<PathBuf>,
    /// Set where the role does not depend on the environment.
    pub role: Option<Actor>,
    /// Reads a command line as the program does. A server needs that to vet what it is sent.
    pub parse: Parse,
}

impl Context {
    /// For a command that an MCP tool runs: it acts as the proposer, and its output is kept.
    pub fn for_tool(&self) -> Self {
        Self {
            ui: Ui::capturing(),
            store: self.store.clone(),
            role: Some(Actor::Proposer),
            parse: self.parse,
        }
    }

    /// Whom this process acts for. `SPRAG_ROLE` says so. Otherwise it is the proposer in the shell of an agent that
    /// Sprag judges, and the operator anywhere else.
    pub fn actor(&self) -> Result<Actor> {
        match (self.role, environment::get("SPRAG_ROLE")) {
            (Some(role), _) => Ok(role),
            (None, Some(role)) => {
                role.to_string_lossy().parse().map_err(anyhow::Error::msg).context("`SPRAG_ROLE`")
            }
            (None, None) if is_agents_command(|| self.store_folder().ok()?) => Ok(Actor::Proposer),
            (None, None) => Ok(Actor::Operator),
        }
    }

    pub fn operator(&self) -> Result<Operator> {
        Operator::of(self.actor()?)
            .with_context(|| refusal!("that is for the operator"; "ask the operator to run it"))
    }

    fn store_folder(&self) -> Result<Option<PathBuf>> {
        match &self.store {
            Some(folder) => Ok(Some(folder.clone())),
            None => {
                Project::find(&std::env::current_dir()?)?.map(|project| project.store_folder()).transpose()
            }
        }
    }

    /// The store's absolute path. It need not be there.
    pub fn known_store_folder(&self) -> Result<PathBuf> {
        let unknown = || refusal!("no `{}` is in this folder or above it", project::FILE_NAME; "run `sprag init`, or give `--store`");
        Ok(std::path::absolute(self.store_folder()?.with_context(unknown)?)?)
    }

    /// For authoring, under the project's settings if there is a project.
    pub fn workshop(&self) -> Result<Workshop> {
        let store =
            self.store_folder()?.filter(|folder| Store::exists(folder)).map(|folder| Store::open(&folder));
        let settings = store.map(|store| Settings::of(&store?)).transpose()?.unwrap_or_default();
        Workshop::new(settings, NonZero::<usize>::MIN)
    }

    pub fn options(&self) -> Result<Options> {
        Ok(Options { on_progress: self.ui.progress(), ..Options::new(self.actor()?) })
    }

    pub fn app(&self) -> Result<App> {
        self.app_with(None)
    }

    pub fn app_with(&self, jobs: Option<NonZero<usize>>) -> Result<App> {
        App::open(&self.known_store_folder()?, Options { jobs, ..self.options()? })
    }

    pub fn engine(&self) -> Result<Engine> {
        Ok(self.app()?.engine)
    }
}
