//! Files that appear whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::{git, refusal};
use anyhow::{Context as _, Result, ensure};
use sprag_files::{Folder, LeftOut, Snapshot};
use tempfile::{NamedTempFile, TempDir};

/// Git is told to pass over such a file, too.
pub const OWNER_ONLY: u32 = 0o600;
/// As the umask has it.
pub const USUAL: u32 = 0o666;

const DRAFT_PREFIX: &str = ".sprag-draft-";

/// A file beside `path`, which takes its place once it is whole.
pub struct Draft<'a> {
    path: &'a Path,
    file: NamedTempFile,
}

impl<'a> Draft<'a> {
    pub fn new(path: &'a Path, mode: u32) -> Result<Self> {
        let begin = || {
            ensure!(path.metadata().map_or(true, |found| found.is_file()), "it is not a plain file");
            ensure!(
                !is_private_key(path),
                refusal!("it is a private key, which is never overwritten"; "give another name")
            );
            ensure!(folder_of(path).is_dir(), "its folder does not exist");
            if mode == OWNER_ONLY {
                keep_out_of_git(path);
            }
            let mut builder = tempfile::Builder::new();
            builder.prefix(DRAFT_PREFIX).permissions(Permissions::from_mode(mode));
            Ok(Self { path, file: builder.tempfile_in(folder_of(path))? })
        };
        begin().with_context(|| cannot_write(path))
    }

    pub fn finish(self, fill: impl FnOnce(&mut NamedTempFile) -> Result<()>) -> Result<()> {
        let Self { path, mut file } = self;
        let write = || {
            fill(&mut file)?;
            file.as_file().sync_all()?;
            file.persist(path)?;
            anyhow::Ok(File::open(folder_of(path))?.sync_all()?)
        };
        write().with_context(|| cannot_write(path))
    }
}

pub fn replace(path: &Path, mode: u32, fill: impl FnOnce(&mut NamedTempFile) -> Result<()>) -> Result<()> {
    Draft::new(path, mode)?.finish(fill)
}

/// A folder beside `path`, so that a rename can put it there.
pub fn draft_folder(path: &Path) -> std::io::Result<TempDir> {
    tempfile::Builder::new().prefix(DRAFT_PREFIX).tempdir_in(folder_of(path))
}

fn folder_of(path: &Path) -> PathBuf {
    Path::new(".").join(path).with_file_name("")
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write `{}`", path.display())
}

fn is_private_key(path: &Path) -> bool {
    let mut start = String::new();
    File::open(path)
        .and_then(|file| file.take(1024).read_to_string(&mut start))
        .is_ok_and(|_| start.contains("PRIVATE KEY-----"))
}

/// In a work tree, an agent's `git add -A` would publish the file. The list that prevents it is the clone's own.
fn keep_out_of_git(path: &Path) -> Option<()> {
    let said = git::line(&folder_of(path), &["rev-parse", "--show-prefix", "--git-path", "info/exclude"])?;
    let (prefix, list) = said.split_once('\n')?;
    let name = format!("/{prefix}{}", path.file_name()?.to_str().filter(|name| !name.contains('\n'))?);
    let escape = |c| "\\*?[ ".contains(c).then_some('\\').into_iter().chain([c]);
    let (pattern, list) = (name.chars().flat_map(escape).collect::<String>(), folder_of(path).join(list));
    if !fs::read_to_string(&list).is_ok_and(|listed| listed.lines().any(|line| line == pattern)) {
        fs::create_dir_all(list.parent()?).ok()?;
        let mut file = File::options().append(true).create(true).open(&list).ok()?;
        file.write_all(format!("\n{pattern}\n/{prefix}{DRAFT_PREFIX}*\n").as_bytes()).ok()?;
        tracing::info!("`{}` is private, so it is now listed in `.git/info/exclude`", path.display());
    }
    Some(())
}

/// Writes a file in one step, with the permissions that it had.
pub fn replace_file(path: &Path, content: &[u8]) -> Result<()> {
    let replace = || {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut fresh =
            tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
        if let Ok(old) = path.metadata() {
            fresh.as_file().set_permissions(old.permissions())?;
        }
        fresh.write_all(content)?;
        anyhow::Ok(fresh.persist(path).map(drop)?)
    };
    replace().with_context(|| format!("cannot write `{}`", path.display()))
}

/// A folder that is not there yet appears whole or not at all.
pub fn extract(snapshot: &Snapshot, folder: &Path) -> Result<Vec<LeftOut>> {
    let fill = |folder: &Path| anyhow::Ok(sprag_files::extract(snapshot, &Folder::open_ambient(folder)?)?);
    let write = || {
        if folder.exists() {
            return fill(folder);
        }
        folder.parent().map(std::fs::create_dir_all).transpose()?;
        let draft = draft_folder(folder)?;
        let left_out = fill(draft.path())?;
        std::fs::rename(&draft, folder)?;
        Ok(left_out)
    };
    write().with_context(|| format!("cannot extract into `{}`", folder.display()))
}
