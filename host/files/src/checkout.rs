//! Where a folder lies in a git repository. It reads git's own small files, and runs no program.

use std::fs;
use std::path::{Path, PathBuf};

/// One work tree of a repository: the main checkout, or one made by `git worktree add`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkout {
    pub top: PathBuf,
    /// The git folder that all work trees of the repository share, with every link followed.
    pub repository: PathBuf,
}

impl Checkout {
    /// The checkouts that hold the absolute path `folder`, nearest first.
    pub fn around(folder: &Path) -> impl Iterator<Item = Self> {
        folder.ancestors().filter_map(Self::at)
    }

    fn at(top: &Path) -> Option<Self> {
        let marker = top.join(".git");
        let repository = if marker.metadata().ok()?.is_dir() {
            marker
        } else {
            let own = top.join(line(&marker)?.strip_prefix("gitdir: ")?);
            // Git notes each linked work tree in the repository, so a `.git` file alone does not make one.
            let noted = line(&own.join("gitdir")).and_then(|noted| own.join(noted).canonicalize().ok());
            let shared = line(&own.join("commondir"))
                .filter(|_| noted.is_some() && noted == marker.canonicalize().ok());
            own.join(shared.unwrap_or_default())
        };
        Some(Self { top: top.to_owned(), repository: repository.canonicalize().ok()? })
    }

    /// The folder of `other` that matches `folder`, which lies in this checkout.
    pub fn counterpart(&self, folder: &Path, other: &Path) -> Option<PathBuf> {
        Some(other.join(folder.strip_prefix(&self.top).ok()?).components().collect())
    }
}

/// The folder of the main checkout that matches `folder`, if that lies in a linked work tree.
pub fn main_checkout(folder: &Path) -> Option<PathBuf> {
    let checkout = Checkout::around(folder).next()?;
    let main = checkout.repository.parent().filter(|_| checkout.repository.ends_with(".git"))?;
    let is_linked = checkout.top.canonicalize().is_ok_and(|top| top != main);
    checkout.counterpart(folder, main).filter(|_| is_linked)
}

/// The content of a one-line file. A pipe in its place would block the reader.
fn line(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= 8 << 10)?;
    Some(fs::read_to_string(path).ok()?.trim_end().to_owned())
}
