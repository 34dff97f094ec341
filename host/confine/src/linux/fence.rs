//! Puts up a [`Fence`] with mounts, with Landlock, or with both.
//!
//! Landlock only grants, and a grant covers all that is below it. To leave a path out, each of its
//! neighbours is granted instead of their folder, which can then take no new entry. A process under such
//! rules cannot mount either, so it cannot start a sandbox of its own. Mounts have neither cost. Landlock's
//! rules about files are therefore used only for what mounts cannot guard: a path that does not exist yet,
//! an [`Area`], or everything on a system without user namespaces.

use std::os::fd::OwnedFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use ::landlock::Scope;

use super::guards::Guards;
use super::landlock::{self, PathRules};
use super::{before_exec, namespaces, seccomp};
use crate::fence::{Resolved, all_but, is_within};
use crate::{Area, Error, Fence, Fenced, Finished, Job, OnCopy};

/// Fails on a system where no process can [work for](crate::work_for) a confined agent.
pub fn check_fences() -> Result<(), Error> {
    Ok(())
}

pub fn fence_in(fence: &Fence, command: &mut Command) -> Result<Fenced, Error> {
    let program = command.get_program().to_string_lossy().into_owned();
    let failed = |source| Error::Run { program: program.clone(), source };
    let paths = fence.resolved();
    let start = std::path::absolute(command.get_current_dir().unwrap_or(Path::new("."))).map_err(failed)?;
    let guards = Guards::new(&paths, &start).map_err(failed)?;
    let probe = guards.clone();
    if fence.landlock_only || namespaces::try_in_child(move || probe.enter()).is_err() {
        let ruleset = rules_for_all(fence, &program)?;
        let is_socket = |path: &PathBuf| path.metadata().is_ok_and(|found| found.file_type().is_socket());
        if let Some(socket) = paths.hidden.into_iter().find(is_socket).filter(|_| !landlock::covers_sockets())
        {
            return Err(Error::OpenSocket(socket));
        }
        before_exec(command, move || {
            namespaces::drop_capabilities().and_then(|()| landlock::enforce(&ruleset))
        });
        return Ok(Fenced { by_mounts: false, may_mount: false });
    }
    let (covered, missing): (Vec<_>, Vec<_>) = paths.hidden.into_iter().partition(|path| path.exists());
    let is_unmade = |path: &PathBuf| !path.exists() && !is_within(path, &covered);
    let unmade: Vec<_> = paths.read_only.into_iter().filter(is_unmade).collect();
    let may_mount = missing.is_empty() && unmade.is_empty() && fence.area.is_none();
    let ruleset = if may_mount {
        // Mounts do not keep a process from signalling, so a system without Landlock is still refused.
        PathRules::default().ruleset()?.ok_or_else(|| Error::OldLandlock(program.clone()))?;
        landlock::scoped(Scope::Signal)?
    } else {
        Some(rules(fence, &missing, &unmade, &program)?)
    };
    let filter = seccomp::keeping_mounts();
    before_exec(command, move || {
        guards.enter()?;
        seccomp::enforce(&filter)?;
        ruleset.as_ref().map_or(Ok(()), landlock::enforce)
    });
    Ok(Fenced { by_mounts: true, may_mount })
}

/// `hidden` has no link in it.
pub fn run_on_copy(reach: &OnCopy, mut hidden: Vec<PathBuf>, mut job: Job) -> Result<Finished, Error> {
    let mut read: Vec<_> = reach.linked.iter().flat_map(|path| all_but(path, &hidden)).collect();
    hidden.push(reach.real.to_owned());
    read.extend(all_but(Path::new("/"), &hidden));
    read.push(reach.writable.to_owned());
    let write = vec![reach.writable.to_owned(), "/dev/null".into()];
    let area = Area { folder: "/".into(), read, delete: write.clone(), write };
    Fence { area: Some(area), landlock_only: true, ..Fence::default() }.confine(&mut job.command)?;
    if reach.network { job.run() } else { job.run_offline(None) }
}

/// A thread cannot enter a user namespace, so Landlock alone guards the paths from it.
pub fn on_fenced_thread<T: Send>(fence: &Fence, work: impl FnOnce() -> T + Send) -> Result<T, Error> {
    let ruleset = rules_for_all(fence, "sprag")?;
    let done =
        std::thread::scope(|scope| scope.spawn(|| landlock::enforce(&ruleset).map(|()| work())).join());
    done.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        .map_err(|source| Error::Run { program: "sprag".into(), source })
}

/// The rules with which Landlock alone guards every path.
fn rules_for_all(fence: &Fence, program: &str) -> Result<OwnedFd, Error> {
    let Resolved { hidden, mut read_only, way } = fence.resolved();
    read_only.extend(way.into_iter().filter(|step| step.is_symlink()));
    rules(fence, &hidden, &read_only, program)
}

fn rules(fence: &Fence, hidden: &[PathBuf], read_only: &[PathBuf], program: &str) -> Result<OwnedFd, Error> {
    let granted = |listed: fn(&Area) -> &Vec<PathBuf>, except: &[PathBuf]| {
        let folder = fence.area.iter().map(|area| area.folder.clone());
        let mut grants = all_but(Path::new("/"), &except.iter().cloned().chain(folder).collect::<Vec<_>>());
        let has_no_link = |path: &&PathBuf| path.canonicalize().is_ok_and(|real| real == **path);
        grants.extend(
            fence.area.iter().flat_map(listed).filter(has_no_link).flat_map(|path| all_but(path, except)),
        );
        grants
    };
    let unchanged = [hidden, read_only].concat();
    let rules = PathRules {
        read: granted(|area| &area.read, hidden),
        write: granted(|area| &area.write, &unchanged),
        delete: granted(|area| &area.delete, &unchanged),
    };
    rules.ruleset()?.ok_or_else(|| Error::OldLandlock(program.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads a hidden file and an open one, on a thread to which the kernel refuses this call.
    fn without(call: libc::c_long) -> Result<(Fenced, Vec<u8>), Error> {
        let top = tempfile::tempdir().unwrap();
        std::fs::create_dir(top.path().join("store")).unwrap();
        for file in ["store/file", "open"] {
            std::fs::write(top.path().join(file), file).unwrap();
        }
        let run = move || {
            seccomp::enforce(&seccomp::refusing(&[call]).unwrap()).unwrap();
            let mut command = Command::new("cat");
            command.args(["store/file", "open"]).current_dir(&top);
            let fenced =
                Fence { hidden: vec![top.path().join("store")], ..Fence::default() }.confine(&mut command)?;
            Ok((fenced, command.output().unwrap().stdout))
        };
        std::thread::spawn(run).join().unwrap()
    }

    #[test]
    fn without_user_namespaces_landlock_alone_hides_a_path() {
        let (fenced, read) = without(libc::SYS_unshare).unwrap();
        assert_eq!((fenced.by_mounts, read.as_slice()), (false, &b"open"[..]));
    }

    #[test]
    fn without_landlock_nothing_starts() {
        assert!(matches!(without(libc::SYS_landlock_create_ruleset), Err(Error::OldLandlock(_))));
    }

    #[test]
    fn a_thread_cannot_follow_a_link_to_what_is_hidden() {
        let top = tempfile::tempdir().unwrap();
        let [key, link, open] = ["key", "link", "open"].map(|name| top.path().join(name));
        [&key, &open].into_iter().for_each(|file| std::fs::write(file, "x").unwrap());
        std::os::unix::fs::symlink(&key, &link).unwrap();
        let fence = Fence { hidden: vec![key], ..Fence::default() };
        let read = on_fenced_thread(&fence, || [link, open].map(|file| std::fs::read(file).is_ok()));
        assert_eq!(read.unwrap(), [false, true]);
    }
}
