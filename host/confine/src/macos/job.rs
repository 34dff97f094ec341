//! Starts a [`Job`] under Seatbelt and its limits.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use rustix::process::{Pid, Resource};

use super::refused::no_namespaces;
use crate::seatbelt::Profile;
use crate::unix::{before_exec, checked, lower};
use crate::{Error, Finished, Grants, Job, Limits, OnCopy, Root};

/// What sets a job apart from the machine, besides its grants.
pub enum Isolation {
    None,
    Offline,
    OnCopy(Profile),
}

impl Isolation {
    pub fn offline() -> io::Result<Self> {
        Ok(Self::Offline)
    }

    pub fn in_root(_: &Root, _tree: Option<()>) -> io::Result<Self> {
        Err(io::Error::other(no_namespaces()))
    }
}

/// Why Seatbelt does not start, as inside another sandbox. The launcher's failure would otherwise look like
/// that of the job's program, and so like a verdict.
static OBSTACLE: LazyLock<Option<String>> = LazyLock::new(|| {
    match Profile::only(&Grants::system().read("/usr/bin")).around(&Command::new("/usr/bin/true")).output() {
        Ok(said) if said.status.success() => None,
        Ok(said) => Some(format!("{} ({})", String::from_utf8_lossy(&said.stderr).trim(), said.status)),
        Err(cause) => Some(cause.to_string()),
    }
});

pub fn restrict(
    command: &mut Command,
    grants: Option<Grants>,
    limits: Limits,
    isolation: Isolation,
    _outputs: &[File],
) -> Result<(), Error> {
    let profile = match (grants, isolation) {
        (Some(grants), _) => Some(Profile::only(&grants)),
        (None, Isolation::OnCopy(profile)) => Some(profile),
        (None, Isolation::Offline) => Some(Profile::only(&Grants::default().write("/"))),
        (None, Isolation::None) => None,
    };
    if let Some(profile) = profile {
        if let Some(said) = OBSTACLE.clone() {
            return Err(Error::NoSeatbelt { program: command.get_program().display().to_string(), said });
        }
        *command = profile.around(command);
    }
    before_exec(command, move || {
        lower(Resource::Fsize, limits.file_bytes).and_then(|()| lower(Resource::Core, 0))
    });
    Ok(())
}

pub fn run_on_copy(reach: &OnCopy, hidden: Vec<PathBuf>, job: Job) -> Result<Finished, Error> {
    job.start(Ok(Isolation::OnCopy(Profile::on_copy(reach, &hidden))), Stdio::null())
}

/// Whether a process of `group` uses over `bytes` of memory. This kernel has no limit that counts mapped memory.
#[expect(unsafe_code, reason = "two calls of libproc")]
pub fn outgrows(group: Pid, bytes: u64) -> bool {
    let mut members: [libc::pid_t; 1024] = [0; _];
    let room = size_of_val(&members) as libc::c_int;
    // SAFETY: the call writes at most `room` bytes.
    unsafe { libc::proc_listpgrppids(group.as_raw_pid(), members.as_mut_ptr().cast(), room) };
    members.into_iter().take_while(|&member| member != 0).any(|member| {
        // SAFETY: all zeros is a valid record, and it is of the version that is asked for.
        unsafe {
            let mut usage: libc::rusage_info_v2 = std::mem::zeroed();
            checked(libc::proc_pid_rusage(member, libc::RUSAGE_INFO_V2, (&raw mut usage).cast())).is_ok()
                && usage.ri_phys_footprint > bytes
        }
    })
}
