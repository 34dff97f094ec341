//! What the ignore files keep out of a snapshot: those in the folder, and those of the repository around it.

use std::io::Read;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};
use sprag_model::text::decoded;
use sprag_model::{HostError, NodeKind};

use crate::disk::Listed;
use crate::{Checkout, Folder, Limits, join};

/// A later file overrides an earlier one, and a deeper folder overrides both.
pub(crate) const IGNORE_FILES: [&str; 3] = [".gitignore", ".ignore", ".spragignore"];

/// The patterns that hold at one point of a walk.
pub(crate) struct Ignores {
    /// For each folder above the walked one, from the top: the way down from it, and its patterns.
    outer: Vec<(PathBuf, Gitignore)>,
    /// For each folder from the walked one to the current one: the length of its path, and its patterns.
    inner: Vec<(usize, Gitignore)>,
}

impl Ignores {
    /// A folder that its repository ignores whole is no part of it, so only its own files count there.
    /// Otherwise a home folder that is a repository and ignores `*` would empty every snapshot.
    pub fn around(folder: &Folder) -> Result<Self, HostError> {
        let mut ignores = Self { outer: Vec::new(), inner: Vec::new() };
        let Some(path) = &folder.path else { return Ok(ignores) };
        let Some(Checkout { top, repository }) = Checkout::around(path).next() else {
            return Ok(ignores);
        };
        let excludes = gitconfig_excludes_path().into_iter().chain([repository.join("info/exclude")]);
        ignores.outer.push((PathBuf::new(), patterns_in(excludes)?));
        let mut above = top.clone();
        for name in path.components().skip(top.components().count()) {
            ignores.outer.push((PathBuf::new(), patterns_in(IGNORE_FILES.map(|file| above.join(file)))?));
            if ignores.is_ignored(&name.as_os_str().to_string_lossy(), NodeKind::Dir) {
                ignores.outer.clear();
                break;
            }
            ignores.outer.iter_mut().map(|(way, _)| way).chain([&mut above]).for_each(|way| way.push(name));
        }
        Ok(ignores)
    }

    /// How many folders have been entered and not left.
    pub fn depth(&self) -> usize {
        self.inner.len()
    }

    pub fn enter(&mut self, folder: &Folder, path: &str, listing: &[Listed]) -> Result<(), HostError> {
        let is_listed =
            |name: &&str| listing.iter().any(|listed| listed.name == *name && listed.kind == NodeKind::File);
        let files = IGNORE_FILES.into_iter().filter(is_listed).map(|name| join(path, name));
        let read = |path: String| {
            let content = folder.read(&path, Limits::default().file_bytes)?;
            content.map(|content| content.bytes).map_err(|why| unusable(Path::new(&path), why))
        };
        self.inner.push((path.len(), patterns(files.filter(|path| !folder.lacks(path)).map(read))?));
        Ok(())
    }

    pub fn leave(&mut self) {
        self.inner.pop();
    }

    /// `path` lies in the folder that was entered last.
    pub fn is_ignored(&self, path: &str, kind: NodeKind) -> bool {
        let is_dir = kind == NodeKind::Dir;
        let inner =
            self.inner.iter().map(|(start, it)| it.matched(path[*start..].trim_start_matches('/'), is_dir));
        let outer = self.outer.iter().map(|(way, it)| it.matched(way.join(path), is_dir));
        let verdict = outer.chain(inner).rfind(|verdict| !verdict.is_none());
        crate::split(path).1 == ".git" || verdict.is_some_and(|verdict| verdict.is_ignore())
    }
}

/// The path of every entry of `folder` that is `wanted` and not ignored, parents first. None if there are more than
/// `limits` allow, which is found out without opening any file but the ignore files.
pub(crate) fn unignored(
    folder: &Folder,
    limits: Limits,
    wanted: &dyn Fn(&str) -> bool,
) -> Result<Option<Vec<String>>, HostError> {
    let mut walk = Listing { folder, limits, wanted, ignores: Ignores::around(folder)?, found: Vec::new() };
    Ok(walk.fits("")?.then_some(walk.found))
}

struct Listing<'a> {
    folder: &'a Folder,
    limits: Limits,
    wanted: &'a dyn Fn(&str) -> bool,
    ignores: Ignores,
    found: Vec<String>,
}

impl Listing<'_> {
    fn fits(&mut self, path: &str) -> Result<bool, HostError> {
        let Ok(listing) = self.folder.list(path)? else { return Ok(true) };
        self.ignores.enter(self.folder, path, &listing)?;
        for Listed { name, kind, .. } in listing.into_iter().filter(|listed| listed.is_utf8) {
            let path = join(path, &name);
            if !(self.wanted)(&path) || self.ignores.is_ignored(&path, kind) {
                continue;
            }
            self.found.push(path.clone());
            let enters = kind == NodeKind::Dir && self.ignores.depth() <= self.limits.depth;
            if self.found.len() as u64 > self.limits.entries || (enters && !self.fits(&path)?) {
                return Ok(false);
            }
        }
        self.ignores.leave();
        Ok(true)
    }
}

/// Going on without an ignore file would store the very files that it names.
fn unusable(path: &Path, why: impl std::error::Error + Send + Sync + 'static) -> HostError {
    HostError::caused(format!("cannot use `{}`", path.display()), why)
}

fn patterns_in(files: impl IntoIterator<Item = PathBuf>) -> Result<Gitignore, HostError> {
    let present = files.into_iter().filter(|file| file.is_file());
    patterns(present.map(|file| std::fs::read(&file).map_err(|why| unusable(&file, why))))
}

fn patterns(files: impl Iterator<Item = Result<Vec<u8>, HostError>>) -> Result<Gitignore, HostError> {
    let mut patterns = GitignoreBuilder::new(".");
    for content in files {
        let mut text = Vec::new();
        decoded(content?.as_slice()).read_to_end(&mut text).map_err(HostError::other)?;
        for line in String::from_utf8_lossy(&text).lines() {
            // As in git, a malformed pattern matches nothing.
            _ = patterns.add_line(None, line);
        }
    }
    patterns.build().map_err(|error| HostError::caused("cannot use an ignore file", error))
}
