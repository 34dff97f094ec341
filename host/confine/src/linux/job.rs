//! What happens to a [`Job`](crate::Job) between fork and exec: limits, namespaces and Landlock.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::process::Command;

use rustix::process::{self, Resource, Rlimit, Signal};
use seccompiler::BpfProgram;

use super::machine::ScratchMachine;
use super::mounts::Overlay;
use super::root::OwnRoot;
use super::{before_exec, landlock, seccomp};
use crate::{Error, Grants, Limits, Root};

/// What sets a job apart from the machine, besides its grants.
pub enum Isolation {
    None,
    /// For a system without namespaces: a filter on system calls.
    Offline(BpfProgram),
    Root(OwnRoot),
    Scratch(ScratchMachine),
}

impl Isolation {
    pub fn offline() -> io::Result<Self> {
        seccomp::offline().map(Self::Offline)
    }

    /// `tree` is mounted at the root's working directory.
    pub fn in_root(root: &Root, tree: Option<Overlay>) -> io::Result<Self> {
        OwnRoot::new(root, tree).map(Self::Root)
    }

    fn enter(&self) -> io::Result<()> {
        match self {
            Self::None => Ok(()),
            Self::Offline(filter) => seccomp::enforce(filter),
            Self::Root(root) => root.enter(),
            Self::Scratch(machine) => machine.enter(),
        }
    }
}

pub fn restrict(
    command: &mut Command,
    grants: Option<Grants>,
    limits: Limits,
    isolation: Isolation,
    outputs: &[File],
) -> Result<(), Error> {
    let no_landlock = || Error::NoLandlock(command.get_program().to_string_lossy().into_owned());
    let ruleset = match grants {
        Some(mut grants) => {
            // Scripts open their outputs again, as `/dev/stdout` and `/dev/stderr`.
            grants
                .write
                .extend(outputs.iter().map(|file| format!("/proc/self/fd/{}", file.as_raw_fd()).into()));
            Some(landlock::only(&grants)?.ok_or_else(no_landlock)?)
        }
        None => None,
    };
    before_exec(command, move || {
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
        lower(Resource::Data, limits.memory_bytes)?;
        lower(Resource::Fsize, limits.file_bytes)?;
        lower(Resource::Core, 0)?;
        isolation.enter()?;
        ruleset.as_ref().map_or(Ok(()), landlock::enforce)
    });
    Ok(())
}

pub fn lower(resource: Resource, limit: u64) -> io::Result<()> {
    let limit = Some(process::getrlimit(resource).maximum.map_or(limit, |maximum| maximum.min(limit)));
    Ok(process::setrlimit(resource, Rlimit { current: limit, maximum: limit })?)
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::time::Duration;

    use super::*;
    use crate::{Ending, Finished, Job};

    fn shell(script: &str, folder: &Path, time: Duration) -> Finished {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).current_dir(folder);
        let grants = Grants::system().read("/bin").read("/usr/bin").write(folder);
        let limits = Limits { time, memory_bytes: 256 << 20, file_bytes: 1 << 20 };
        Job { command, grants: Some(grants), limits }.run().unwrap()
    }

    #[test]
    fn only_granted_files_can_be_reached() {
        let root = tempfile::tempdir().unwrap();
        let (inside, marker) = (root.path().join("inside"), root.path().join("marker"));
        std::fs::create_dir(&inside).unwrap();
        std::fs::write(&marker, "marker").unwrap();
        let finished =
            shell("echo ok > a; cat a ../marker; echo x > ../marker", &inside, Duration::from_secs(60));
        assert_eq!(finished.stdout, "ok\n");
        assert_eq!(std::fs::read_to_string(marker).unwrap(), "marker");
    }

    #[test]
    fn an_offline_job_without_namespaces_can_make_no_socket_or_session() {
        let mut command = Command::new("python3");
        let script = "import os, socket\nfor make in socket.socket, os.setsid:\n try: make()\n except PermissionError: print('refused')";
        command.args(["-c", &format!("import os; os.fork() and (os.wait(), os._exit(0))\n{script}")]);
        let limits = Limits { time: Duration::from_secs(60), memory_bytes: 1 << 30, file_bytes: 1 << 20 };
        assert_eq!(
            Job { command, grants: None, limits }.run_offline(None).unwrap().stdout,
            "refused\nrefused\n"
        );
    }

    #[test]
    fn without_landlock_a_job_with_grants_does_not_start() {
        let run = || {
            seccomp::enforce(&seccomp::refusing(&[libc::SYS_landlock_create_ruleset]).unwrap()).unwrap();
            let limits = Limits { time: Duration::from_secs(60), memory_bytes: 1 << 30, file_bytes: 1 << 20 };
            Job { command: Command::new("true"), grants: Some(Grants::system()), limits }.run()
        };
        assert!(matches!(std::thread::spawn(run).join().unwrap(), Err(Error::NoLandlock(_))));
    }

    #[test]
    fn an_overrun_is_killed_with_its_children() {
        let folder = tempfile::tempdir().unwrap();
        let finished = shell("sleep 600 & echo $!; wait", folder.path(), Duration::from_secs(2));
        assert_eq!(finished.ending, Ending::TimedOut);
        let stat = format!("/proc/{}/stat", finished.stdout.trim().parse::<u32>().unwrap());
        let gone = || std::fs::read_to_string(&stat).map_or(true, |stat| stat.contains(") Z"));
        assert!((0..1000).any(|_| gone() || {
            std::thread::sleep(Duration::from_millis(10));
            false
        }));
    }
}
