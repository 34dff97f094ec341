//! Runs one command to its end, or kills it with all that it started.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::{self, Pid, Resource, Rlimit, Signal, WaitId, WaitIdOptions};

use crate::grants::enforce;
use crate::{Error, Grants};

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
    /// With none, only the limits apply.
    pub grants: Option<Grants>,
    pub limits: Limits,
}

impl Job {
    pub fn run(self) -> Result<Finished, Error> {
        let Self { mut command, grants, limits } = self;
        let program = command.get_program().to_string_lossy().into_owned();
        let ruleset = match grants {
            Some(grants) => Some(grants.ruleset()?.ok_or_else(|| Error::NoLandlock(program.clone()))?),
            None => None,
        };
        let in_child = move || {
            process::set_parent_process_death_signal(Some(Signal::KILL))?;
            lower(Resource::Data, limits.memory_bytes)?;
            lower(Resource::Fsize, limits.file_bytes)?;
            lower(Resource::Core, 0)?;
            ruleset.as_ref().map_or(Ok(()), enforce)
        };
        #[expect(unsafe_code, reason = "limits and Landlock must apply between fork and exec")]
        // SAFETY: the closure makes system calls only. It neither allocates nor takes a lock.
        unsafe {
            command.pre_exec(in_child);
        }
        supervise(command, limits.time).map_err(|source| Error::Run { program, source })
    }
}

fn lower(resource: Resource, limit: u64) -> io::Result<()> {
    let limit = Some(process::getrlimit(resource).maximum.map_or(limit, |maximum| maximum.min(limit)));
    Ok(process::setrlimit(resource, Rlimit { current: limit, maximum: limit })?)
}

fn supervise(mut command: Command, time: Duration) -> io::Result<Finished> {
    // Files rather than pipes: a process left behind cannot hold the output open.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.process_group(0).stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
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
        let stat = format!("/proc/{}/stat", finished.stdout.trim().parse::<u32>().unwrap());
        let gone = || std::fs::read_to_string(&stat).map_or(true, |stat| stat.contains(") Z"));
        assert!((0..1000).any(|_| gone() || {
            std::thread::sleep(Duration::from_millis(10));
            false
        }));
    }
}
