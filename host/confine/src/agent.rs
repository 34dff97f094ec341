//! Keeps a process that works for a confined agent from being a way round the confinement.

use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::{Error, Fence, system};

struct Fences {
    for_programs: Fence,
    for_threads: Fence,
    readable: Box<dyn Fn(&Path) -> bool + Send + Sync>,
}

static FENCES: OnceLock<Fences> = OnceLock::new();

/// Says that this process works for an agent inside `fence`. From then on, a [`Job`](crate::Job) without
/// grants runs inside it too. As with any confinement, it cannot be undone, and only the first call counts.
pub fn work_for(fence: Fence, workspace: &Path) {
    // Without mounts, which a thread cannot have, a read-only path closes the folders above it to new
    // entries. The threads must be able to put files back at the top of the workspace.
    let mut for_threads = fence.clone();
    for_threads.read_only.retain(|path| !path.starts_with(workspace));
    _ = FENCES.set(Fences { readable: Box::new(fence.readable()), for_programs: fence, for_threads });
}

/// The fence of the agent that this process works for.
pub(crate) fn fence() -> Option<&'static Fence> {
    FENCES.get().map(|fences| &fences.for_programs)
}

pub fn works_for_agent() -> bool {
    fence().is_some()
}

/// The paths that the agent for which this process works may not read, for a process that is to work for it too.
pub fn hidden_from_agent() -> Vec<PathBuf> {
    fence().map(Fence::unreadable).unwrap_or_default()
}

/// Whether this process works for an agent that may not read the open file.
pub fn is_hidden_from_agent(file: impl AsFd) -> bool {
    FENCES.get().is_some_and(|fences| !system::path_of(file).is_ok_and(|path| (fences.readable)(&path)))
}

/// For a program that the agent can influence. It does nothing unless this process works for one.
pub fn confine_like_agent(command: &mut Command) -> Result<(), Error> {
    fence().map_or(Ok(()), |fence| fence.confine(command).map(drop))
}

/// For work on paths in which the agent can put links. If this process works for an agent, it is done on
/// a thread that can reach nothing that is hidden from that agent.
pub fn as_agent<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Error> {
    match FENCES.get() {
        Some(fences) => system::on_fenced_thread(&fences.for_threads, work),
        None => Ok(work()),
    }
}
