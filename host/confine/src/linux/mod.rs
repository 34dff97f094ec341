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

pub use fence::{check_fences, fence_in, on_fenced_thread, run_on_copy};
pub use job::{Isolation, outgrows, restrict};
pub use layers::Layers;
pub use modes::KeptModes;
pub use namespaces::check_namespaces;
pub use os::{LOADER_FILES, NOWHERE, boot_id, path_of, path_through, stored_spelling};

use crate::unix::{before_exec, checked};
