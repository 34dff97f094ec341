//! Runs one command to its end, or kills it with all that it started.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions};

use crate::system::{self, Isolation};
use crate::{Error, Grants, Root};

/// How much of each output stream is kept.
const MAX_OUTPUT_BYTES: u64 = 1 << 20;
/// How often a job's memory is looked at, where the kernel does not limit it.
const WATCH_EVERY: Duration = Duration::from_millis(100);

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
    /// Its standard streams are replaced. Its environment is the caller's to clear, and
    /// on macOS a confined job gets only the variables that are set on it.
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
        supervise(command, outputs, limits).map_err(failed)
    }
}

fn supervise(mut command: Command, [stdout, stderr]: [File; 2], limits: Limits) -> io::Result<Finished> {
    command.process_group(0).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let ending = wait(command.spawn()?, limits)?;
    Ok(Finished { ending, stdout: text(stdout)?, stderr: text(stderr)? })
}

fn wait(mut child: Child, limits: Limits) -> io::Result<Ending> {
    let group = Pid::from_child(&child);
    let (ended, on_end) = mpsc::channel();
    let in_time = std::thread::scope(|scope| {
        // The child is left unreaped, so that its id still names its group when the group is killed.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        scope.spawn(move || {
            ended.send(rustix::io::retry_on_intr(|| process::waitid(WaitId::Pid(group), options)).is_ok())
        });
        let began = Instant::now();
        let in_time = loop {
            let left = limits.time.saturating_sub(began.elapsed());
            let is_over = on_end.recv_timeout(left.min(WATCH_EVERY)).is_ok()
                || system::outgrows(group, limits.memory_bytes);
            if is_over || left.is_zero() {
                break is_over;
            }
        };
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

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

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
    fn an_overrun_is_killed_with_its_children() {
        let folder = tempfile::tempdir().unwrap();
        let finished = shell("sleep 600 & echo $!; wait", folder.path(), Duration::from_secs(2));
        assert_eq!(finished.ending, Ending::TimedOut);
        let sleeper = finished.stdout.trim().parse::<u32>().unwrap().to_string();
        let gone = || {
            let state = Command::new("ps").args(["-o", "stat=", "-p", &sleeper]).output().unwrap().stdout;
            matches!(state.trim_ascii().first(), None | Some(b'Z'))
        };
        assert!((0..1000).any(|_| gone() || {
            std::thread::sleep(Duration::from_millis(10));
            false
        }));
    }
}
