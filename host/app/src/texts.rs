//! A folder of the text modules in force, for a worker's agent to read.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use sprag_model::Kind;
use sprag_store::Store;
use tempfile::TempDir;

use crate::output::draft_folder;
use crate::refusal;

/// Marks a folder that may be replaced whole.
const MARK: &str = ".sprag-texts";

pub struct Texts {
    folder: PathBuf,
    draft: TempDir,
}

impl Texts {
    /// Finds out whether the folder can be used, and changes nothing.
    pub fn prepare(folder: &Path) -> Result<Self> {
        let prepare = || {
            let folder = folder.canonicalize().or_else(|_| std::path::absolute(folder))?;
            let is_ours =
                !folder.exists() || folder.join(MARK).exists() || fs::read_dir(&folder)?.next().is_none();
            ensure!(
                is_ours,
                refusal!("it holds other files, and it is replaced whole"; "name a new or empty folder")
            );
            Ok(Self { draft: draft_folder(&folder)?, folder })
        };
        prepare().with_context(|| format!("cannot keep texts in `{}`", folder.display()))
    }

    /// Each module gets a folder of its name.
    pub fn write(self, store: &Store) -> Result<()> {
        let new = self.draft.path();
        let write = || {
            fs::write(new.join(MARK), "`sprag pull` replaces this folder whole. Edits here are lost.\n")?;
            for module in store.active()?.set.modules.iter().filter(|module| module.kind() == Kind::Text) {
                for (path, content) in &store.artifact(module.digest)?.package().files {
                    let path = new.join(&module.name).join(path);
                    fs::create_dir_all(path.with_file_name(""))?;
                    fs::write(path, content)?;
                }
            }
            // An agent that reads meanwhile finds the old texts or the new ones, and never none.
            let how = if self.folder.exists() { RenameFlags::EXCHANGE } else { RenameFlags::empty() };
            anyhow::Ok(renameat_with(CWD, new, CWD, &self.folder, how)?)
        };
        write().with_context(|| {
            refusal!("the generation is in force, but `{}` does not have its texts", self.folder.display(); "pull again")
        })
    }
}
