//! Confinement on Linux: Landlock, seccomp, namespaces and mounts.
//!
//! What this file exports is all that the rest of the crate asks of a system.

mod fence;
mod guards;
mod job;
mod landlock;
mod layers;
mod machine;
mod modes;
mod mounts;
mod namespaces;
mod os;
mod root;
mod seccomp;

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

pub use fence::{fence_in, on_fenced_thread};
pub use job::{Isolation, restrict};
pub use layers::Layers;
pub use modes::KeptModes;
pub use namespaces::check_namespaces;
pub use os::{
    LOADER_FILES, NOWHERE, PROCESSES_FOLDER, boot_id, lay_out_devices, path_of, path_through, rename_new,
    shell_ending_with_us, start_in_background, swap_in,
};

/// Has `step` run in the child, between fork and exec. Another thread may have held a lock at the fork,
/// so a step makes system calls only: it neither allocates nor locks.
#[expect(unsafe_code, reason = "limits, namespaces and Landlock must apply between fork and exec")]
fn before_exec(command: &mut Command, step: impl Fn() -> io::Result<()> + Send + Sync + 'static) {
    // SAFETY: this function is private to the folder, whose steps all keep to the rule above.
    unsafe { command.pre_exec(step) };
}

/// The result of a C library call that returns a negative number on failure.
fn checked<T: Default + PartialOrd>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}
