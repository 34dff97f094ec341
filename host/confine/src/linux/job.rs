//! What happens to a [`Job`](crate::Job) between fork and exec: limits, namespaces and Landlock.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::process::Command;

use rustix::process::{self, Pid, Resource, Signal};
use seccompiler::BpfProgram;

use super::machine::ScratchMachine;
use super::mounts::Overlay;
use super::root::OwnRoot;
use super::{before_exec, landlock, seccomp};
use crate::unix::lower;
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

/// Whether a job's processes have passed their limit on memory. Here the kernel does not let them.
pub fn outgrows(_group: Pid, _bytes: u64) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::Job;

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
}
