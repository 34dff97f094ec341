//! Runs one command to its end, or kills it with all that it started.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions};

use crate::system::{self, Isolation};
use crate::{Error, Grants, Root};

/// How much of each output stream is kept.
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    /// Writable memory of each process.
    pub memory_bytes: u64,
    /// The size of any one file that it writes.
    pub file_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
}

#[derive(Debug)]
pub struct Finished {
    pub ending: Ending,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        matches!(self.ending, Ending::Exited(status) if status.success())
    }
}

pub struct Job {
    /// Its standard streams are replaced. Its environment is the caller's to clear.
    pub command: Command,
    /// With none, only the limits apply, and any fence that this process [works for](crate::work_for).
    pub grants: Option<Grants>,
    pub limits: Limits,
}

impl Job {
    pub fn run(mut self) -> Result<Finished, Error> {
        if self.grants.is_none() {
            crate::confine_like_agent(&mut self.command)?;
        }
        self.start(Ok(Isolation::None), Stdio::null())
    }

    /// Runs it with no socket to the outside and no way to outlive its time, on any kernel. With a
    /// `root` that takes user namespaces, and fails where they are turned off.
    pub fn run_offline(self, root: Option<&Root>) -> Result<Finished, Error> {
        self.start(root.map_or_else(Isolation::offline, |root| Isolation::in_root(root, None)), Stdio::null())
    }

    pub(crate) fn start(self, isolation: io::Result<Isolation>, input: Stdio) -> Result<Finished, Error> {
        let Self { mut command, grants, limits } = self;
        let program = command.get_program().to_string_lossy().into_owned();
        let failed = |source| Error::Run { program: program.clone(), source };
        // Files rather than pipes: a process left behind cannot hold the output open.
        let outputs = [tempfile::tempfile().map_err(failed)?, tempfile::tempfile().map_err(failed)?];
        system::restrict(&mut command, grants, limits, isolation.map_err(failed)?, &outputs)?;
        command.stdin(input);
        supervise(command, outputs, limits.time).map_err(failed)
    }
}

fn supervise(mut command: Command, [stdout, stderr]: [File; 2], time: Duration) -> io::Result<Finished> {
    command.process_group(0).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let ending = wait(command.spawn()?, time)?;
    Ok(Finished { ending, stdout: text(stdout)?, stderr: text(stderr)? })
}

fn wait(mut child: Child, time: Duration) -> io::Result<Ending> {
    let group = Pid::from_child(&child);
    let (ended, on_end) = mpsc::channel();
    let in_time = std::thread::scope(|scope| {
        // The child is left unreaped, so that its id still names its group when the group is killed.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        scope.spawn(move || {
            ended.send(rustix::io::retry_on_intr(|| process::waitid(WaitId::Pid(group), options)).is_ok())
        });
        let in_time = on_end.recv_timeout(time).is_ok();
        // Either fails only if there is nothing left to kill.
        _ = process::kill_process_group(group, Signal::KILL);
        _ = child.kill();
        in_time
    });
    let status = child.wait()?;
    Ok(if in_time { Ending::Exited(status) } else { Ending::TimedOut })
}

fn text(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
