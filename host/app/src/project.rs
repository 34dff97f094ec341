//! `sprag.toml`: the small file in a project that says which store is its own.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};
use sprag_engine::Operator;
use sprag_model::text::decoded;
use sprag_store::Store;

use crate::output;
use crate::refusal;

pub const FILE_NAME: &str = "sprag.toml";
const PREAMBLE: &str =
    "# Names this project's Sprag store. Settings are kept in the store: see `sprag config get`.\n";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Project {
    #[serde(rename = "project")]
    pub id: String,
    /// Where the store is, if not in the user's data folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub store: Option<PathBuf>,
    /// The folder that holds the file.
    #[serde(skip)]
    pub root: PathBuf,
}

impl Project {
    /// The project that `folder` lies in.
    pub fn find(folder: &Path) -> Result<Option<Self>> {
        folder.ancestors().find_map(|root| Self::at(root).transpose()).transpose()
    }

    pub fn at(root: &Path) -> Result<Option<Self>> {
        let path = root.join(FILE_NAME);
        if !path.is_file() {
            return Ok(None);
        }
        let read = || {
            let project: Self = toml::from_str(&io::read_to_string(decoded(File::open(&path)?))?)?;
            let plain = !project.id.is_empty() && project.id.bytes().all(|byte| byte.is_ascii_hexdigit());
            ensure!(plain, "`project` must be the hexadecimal id that `sprag init` wrote");
            Ok(Some(Self { id: project.id.to_ascii_lowercase(), root: root.to_owned(), ..project }))
        };
        read().with_context(|| format!("cannot read `{}`", path.display()))
    }

    pub fn write(&self) -> Result<()> {
        let text = format!("{PREAMBLE}{}", toml::to_string(self)?);
        output::replace(&self.root.join(FILE_NAME), output::USUAL, |out| Ok(out.write_all(text.as_bytes())?))
    }

    /// By default a store lies outside the workspace, beyond an agent's `git clean` or `git add`.
    pub fn store_folder(&self) -> Result<PathBuf> {
        match &self.store {
            Some(store) => Ok(self.root.join(store)),
            None => {
                let data = crate::folders::data()
                    .with_context(|| refusal!("there is no home folder"; "name a store with `--store`"))?;
                Ok(data.join("stores").join(&self.id))
            }
        }
    }
}

/// The workspace of an agent that starts in `folder`: the project around it, or else the folder itself.
pub fn workspace(folder: &Path) -> PathBuf {
    Project::find(folder).ok().flatten().map_or_else(|| folder.to_owned(), |project| project.root)
}

pub fn workspace_here() -> io::Result<PathBuf> {
    Ok(workspace(&std::env::current_dir()?))
}

#[derive(Serialize)]
pub struct Initialised {
    pub project: String,
    pub store: PathBuf,
    /// Whether the store is new.
    pub created: bool,
    #[serde(skip)]
    pub wrote_file: bool,
}

/// Gives the folder `root` a store, in the folder `named` if there is one. It can be repeated, and in a fresh
/// clone it makes an empty store for the project that is named there.
pub fn init(_: Operator, root: PathBuf, named: Option<PathBuf>) -> Result<Initialised> {
    // Two at once would make two stores, of which the file names one. Not every file system can lock a folder.
    let _turn = std::fs::File::open(&root).and_then(|folder| folder.lock().map(|()| folder));
    let existing = Project::at(&root)?;
    let wrote_file = existing.is_none();
    let mut project = match existing {
        Some(project) => project,
        None => Project { id: Store::new_project()?, store: named.clone(), root },
    };
    let store = named.map_or_else(|| project.store_folder(), Ok)?;
    let created = !Store::exists(&store);
    project.id = Store::create(&store, &project.id)?.project()?;
    if wrote_file {
        project.write()?;
    }
    Ok(Initialised { project: project.id, store, created, wrote_file })
}
