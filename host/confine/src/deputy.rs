//! Keeps a process that works for a confined agent from being a way round the confinement.

use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use crate::grants::enforce;
use crate::{Error, Fence};

/// The agent's fence, and the one for threads.
static FENCES: OnceLock<(Fence, Fence)> = OnceLock::new();

/// Says that this process works for an agent inside `fence`. From then on, a [`Job`](crate::Job) without
/// grants runs inside it too. As with any confinement, it cannot be undone, and only the first call counts.
pub fn work_for(fence: Fence, workspace: &Path) {
    // A thread has no veil, and with Landlock alone these would close the top of the workspace to it.
    let mut for_threads = fence.clone();
    for_threads.read_only.retain(|path| !path.starts_with(workspace));
    _ = FENCES.set((fence, for_threads));
}

/// For a program that the agent can influence. It does nothing unless this process works for one.
pub fn confine_like_agent(command: &mut Command) -> Result<(), Error> {
    FENCES.get().map_or(Ok(()), |(fence, _)| fence.confine(command).map(drop))
}

/// For work on paths in which the agent can put links. If this process works for an agent, it is done on
/// a thread that can reach nothing that is hidden from that agent.
pub fn as_agent<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Error> {
    let Some((_, fence)) = FENCES.get() else { return Ok(work()) };
    let ruleset = fence.unveiled("sprag")?;
    let done = std::thread::scope(|scope| scope.spawn(|| enforce(&ruleset).map(|()| work())).join());
    done.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        .map_err(|source| Error::Run { program: "sprag".into(), source })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_cannot_follow_a_link_to_what_is_hidden() {
        let top = tempfile::tempdir().unwrap();
        let [key, link, open] = ["key", "link", "open"].map(|name| top.path().join(name));
        [&key, &open].into_iter().for_each(|file| std::fs::write(file, "x").unwrap());
        std::os::unix::fs::symlink(&key, &link).unwrap();
        let ruleset = Fence { hidden: vec![key], ..Fence::default() }.unveiled("test").unwrap();
        let read = move || enforce(&ruleset).map(|()| [link, open].map(|file| std::fs::read(file).is_ok()));
        assert_eq!(std::thread::spawn(read).join().unwrap().unwrap(), [false, true]);
    }
}
