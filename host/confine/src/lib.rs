//! Child processes that can reach only what they are granted, and what else differs between systems.
//!
//! The compiler, the wasm compile child and native checkers each run as a [`Job`]. An agent, which needs
//! far more, runs inside a [`Fence`]. A project's own tests run on a [`ScratchTree`].
//!
//! The files beside this one hold what is the same on every Unix. All else lies in one folder for each
//! system, and is reached through the names that `linux/mod.rs` and `macos/mod.rs` export.

mod agent;
mod copy;
mod error;
mod fence;
mod grants;
mod job;
mod root;
mod scratch;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
mod unix;

#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod system;
#[cfg(target_os = "macos")]
#[path = "macos/mod.rs"]
mod system;
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
compile_error!("Sprag runs on Linux and macOS only");

pub use agent::{
    as_agent, confine_like_agent, hidden_from_agent, is_hidden_from_agent, work_for, works_for_agent,
};
pub use copy::OnCopy;
pub use error::Error;
pub use fence::{Area, Fence, Fenced};
pub use grants::Grants;
pub use job::{Ending, Finished, Job, Limits};
pub use root::Root;
pub use scratch::{Access, Entry, ScratchTree};
pub use system::{
    KeptModes, NOWHERE, boot_id, check_fences, check_namespaces, path_of, path_through, stored_spelling,
};
pub use unix::{rename_new, shell_ending_with_us, start_in_background, swap_in};
