//! A folder of the text modules in force, for a worker's agent to read.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use sprag_model::Kind;
use sprag_store::Store;
use tempfile::TempDir;

/// Marks a folder that may be replaced whole.
const MARK: &str = ".sprag-texts";

pub struct Texts {
    folder: PathBuf,
    /// Beside the folder, so that a rename can join them.
    work: TempDir,
}

impl Texts {
    /// Finds out whether the folder can be used, and changes nothing.
    pub fn prepare(folder: &Path) -> Result<Self> {
        let prepare = || {
            let folder = folder.canonicalize().or_else(|_| std::path::absolute(folder))?;
            let is_ours =
                !folder.exists() || folder.join(MARK).exists() || fs::read_dir(&folder)?.next().is_none();
            ensure!(is_ours, "it holds other files, and it is replaced whole; name a new or empty folder");
            let work = tempfile::Builder::new().prefix(".sprag-").tempdir_in(folder.with_file_name(""))?;
            Ok(Self { folder, work })
        };
        prepare().with_context(|| format!("cannot keep texts in `{}`", folder.display()))
    }

    /// Each module gets a folder of its name.
    pub fn write(self, store: &Store) -> Result<()> {
        let (new, old) = (self.work.path().join("new"), self.work.path().join("old"));
        let write = || {
            fs::create_dir(&new)?;
            fs::write(new.join(MARK), "`sprag pull` replaces this folder whole. Edits here are lost.\n")?;
            for module in store.active()?.set.modules.iter().filter(|module| module.kind() == Kind::Text) {
                for (path, content) in &store.artifact(module.digest)?.package().files {
                    let path = new.join(&module.name).join(path);
                    fs::create_dir_all(path.with_file_name(""))?;
                    fs::write(path, content)?;
                }
            }
            if self.folder.exists() {
                fs::rename(&self.folder, old)?;
            }
            anyhow::Ok(fs::rename(new, &self.folder)?)
        };
        write().with_context(|| {
            format!(
                "the generation is in force, but `{}` does not have its texts; pull again",
                self.folder.display()
            )
        })
    }
}
