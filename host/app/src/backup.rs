//! Copying a store to one file, and making a store of such a file.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use sprag_engine::Operator;
use sprag_store::{Restoring, Store};

use crate::refusal;
use crate::{App, Options, Project, output};

/// Returns the size of the file.
pub fn back_up(store: &Store, file: &Path) -> Result<u64> {
    let beside = std::path::absolute(file)?.with_file_name("").canonicalize().ok();
    ensure!(
        beside != Some(store.folder().canonicalize()?),
        refusal!("a backup cannot lie in the store's own folder"; "name another")
    );
    output::replace(file, output::OWNER_ONLY, |out| Ok(store.back_up(out.path())?))?;
    Ok(file.metadata()?.len())
}

pub struct Restored {
    pub episodes: u64,
    pub generation: u64,
    /// Where the store that was there now lies.
    pub set_aside: Option<PathBuf>,
}

/// The backup is checked first, and must be of `project` if there is one.
pub fn restore(
    _: Operator,
    file: &Path,
    folder: &Path,
    replace: bool,
    project: Option<Project>,
    options: Options,
) -> Result<Restored> {
    let restoring = Restoring::begin(File::open(file)?, folder, replace)?;
    let engine = App::on(Store::open(restoring.staged())?, options.clone())?.engine;
    let found = engine.verify(None)?;
    if let Some(problem) = found.problems.first() {
        bail!(refusal!("the backup is damaged: {problem}"; "try an earlier one"));
    }
    let (theirs, generation) = (engine.project()?, engine.active()?.number);
    drop(engine);
    if let Some(Project { id, .. }) = project {
        ensure!(
            id == theirs,
            refusal!("it is of project {theirs}, and this is {id}"; "name a folder for it with `--store`")
        );
    }
    let set_aside = restoring.finish()?;
    App::on(Store::open(folder)?, options)?.keep_runtime();
    Ok(Restored { episodes: found.episodes, generation, set_aside })
}
