//! Confinement on macOS: jobs run under [Seatbelt](crate::seatbelt), and what takes namespaces is refused.

mod job;
mod os;
mod refused;

pub use job::{Isolation, outgrows, restrict, run_on_copy};
pub use os::{LOADER_FILES, NOWHERE, boot_id, path_of, path_through, stored_spelling};
pub use refused::{KeptModes, Layers, check_fences, check_namespaces, fence_in, on_fenced_thread};
