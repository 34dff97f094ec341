//! A throw-away view of a real work tree.
//!
//! Making one copies nothing, so it costs the same in any size of repository. It shows the real tree as
//! that is at each moment, ignored files included, except where something in the view was changed.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, ErrorKind, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cap_std::fs::Dir;

use crate::system::Layers;
use crate::{Error, Fence, Finished, Job, Root, agent, check_namespaces};

/// What is to be at a path of the view.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    File {
        content: Vec<u8>,
        executable: bool,
    },
    Link(PathBuf),
    /// Nothing. A folder there goes with all that is in it.
    Absent,
}

/// What a command on a view gets, besides the view and a read-only machine.
#[derive(Clone, Debug, Default)]
pub struct Access {
    /// Without it, the command has a loopback interface of its own and no other.
    pub network: bool,
    /// Real folders in which the command's changes last. They may lie in hidden ones.
    pub writable: Vec<PathBuf>,
    /// Folders in which its changes are thrown away after the run, as in the home and temporary folders.
    pub scratch: Vec<PathBuf>,
    /// Its standard input.
    pub input: Vec<u8>,
}

/// Changes last from one run to the next, until this is dropped. Use it for one thing at a time.
pub struct ScratchTree {
    layers: Layers,
    hidden: Vec<PathBuf>,
}

impl ScratchTree {
    /// No command on the view can read what is `hidden`, inside the tree or outside it, nor what is hidden
    /// from an agent that this process [works for](crate::work_for).
    pub fn of(tree: &Path, hidden: &[PathBuf]) -> Result<Self, Error> {
        let failed = |source| Error::Scratch { tree: tree.to_owned(), source };
        let real = tree.canonicalize().map_err(failed)?;
        let given = hidden.iter().map(std::path::absolute).collect::<io::Result<_>>().map_err(failed)?;
        let given = Fence { hidden: given, ..Fence::default() };
        let hidden =
            BTreeSet::from_iter([&given].into_iter().chain(agent::fence()).flat_map(Fence::unreadable));
        let mut hidden = Vec::from_iter(hidden);
        hidden.dedup_by(|inner, outer| inner.starts_with(outer));
        let layers = Layers::over(&real)?;
        for path in hidden.iter().filter(|path| path.exists() && **path != real) {
            path.strip_prefix(&real).map_or(Ok(()), |inside| layers.leave_out(inside)).map_err(failed)?;
        }
        if hidden.contains(&real) {
            return Err(failed(ErrorKind::PermissionDenied.into()));
        }
        Ok(Self { layers, hidden })
    }

    /// The real tree's path, at which a command finds the view.
    pub fn path(&self) -> &Path {
        self.layers.tree()
    }

    /// Lays entries over the view, in order. Their paths are relative, and no link on the way is followed.
    pub fn put<P: AsRef<Path>>(
        &mut self,
        entries: impl IntoIterator<Item = (P, Entry)>,
    ) -> Result<(), Error> {
        let top = Dir::from_std_file(self.open()?);
        entries.into_iter().try_for_each(|(path, entry)| {
            put(&top, path.as_ref(), &entry)
                .map_err(|source| Error::Scratch { tree: self.path().join(path), source })
        })
    }

    /// The top folder of the view as it is now. Close it before the view is used again.
    pub fn open(&self) -> Result<File, Error> {
        self.layers.open().map_err(|source| self.explain(source))
    }

    /// Runs `job` with the view in the real tree's place, and in it unless the command names another folder.
    /// The rest of the machine is at its usual paths, and nothing that the job does there lasts. It has no
    /// grants. No process of its outlives the run, or this process.
    pub fn run(&mut self, mut job: Job, access: &Access) -> Result<Finished, Error> {
        let start = self.path().join(job.command.get_current_dir().unwrap_or(Path::new("")));
        // The folder may exist in the view alone, so it is entered only once the view is there.
        job.command.current_dir("/");
        for name in agent::fence().iter().flat_map(|fence| &fence.secrets) {
            job.command.env_remove(name);
        }
        let input = || {
            let mut file = tempfile::tempfile()?;
            file.write_all(&access.input).and_then(|()| file.rewind()).map(|()| file)
        };
        let input = input().map_err(|source| self.explain(source))?;
        let isolation = self.layers.in_machine(access, &self.hidden, &start);
        Job { grants: None, ..job }.start(isolation, input.into()).map_err(|error| self.explain_run(error))
    }

    /// As [`Job::run_offline`], with the view at the root's working directory.
    pub fn run_in_root(&mut self, job: Job, root: &Root) -> Result<Finished, Error> {
        job.start(self.layers.in_root(root), std::process::Stdio::null())
            .map_err(|error| self.explain_run(error))
    }

    /// A child reports only an error number, so the cause is looked for afterwards.
    fn explain(&self, source: io::Error) -> Error {
        check_namespaces().err().unwrap_or_else(|| Error::Scratch { tree: self.path().to_owned(), source })
    }

    fn explain_run(&self, error: Error) -> Error {
        self.open().err().unwrap_or(error)
    }
}

fn put(top: &Dir, path: &Path, entry: &Entry) -> io::Result<()> {
    let name = path.file_name().ok_or(ErrorKind::InvalidInput)?;
    let mut folder = top.try_clone()?;
    for step in path.parent().into_iter().flatten() {
        if !folder.symlink_metadata(step).is_ok_and(|found| found.is_dir()) {
            if *entry == Entry::Absent {
                return Ok(());
            }
            _ = folder.remove_file(step);
            folder.create_dir(step)?;
        }
        folder = folder.open_dir(step)?;
    }
    let old = folder.symlink_metadata(name).ok();
    match &old {
        Some(old) if old.is_dir() => folder.remove_dir_all(name)?,
        Some(_) => folder.remove_file(name)?,
        None => {}
    }
    match entry {
        Entry::File { content, executable } => {
            let mut file = folder.create(name)?.into_std();
            file.write_all(content)?;
            file.set_permissions(PermissionsExt::from_mode(if *executable { 0o755 } else { 0o644 }))?;
            // Python takes its compiled copy of a file as current if the size and the whole second are the same.
            let replaced =
                old.and_then(|old| old.modified().ok()).map(|time| time.into_std() + Duration::from_secs(1));
            file.set_modified(replaced.into_iter().fold(SystemTime::now(), Ord::max))
        }
        Entry::Link(target) => folder.symlink_contents(target, name),
        Entry::Absent => Ok(()),
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests;
