//! Puts back the permissions of guarded paths. Landlock cannot forbid `chmod`, and an agent that made its
//! own settings file unreadable would start next time without its hooks.

use std::fs::{self, Metadata};
use std::io::{self, PipeWriter};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::thread::JoinHandle;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

/// It watches until it is dropped.
pub struct KeptModes(Option<(PipeWriter, JoinHandle<()>)>);

impl KeptModes {
    /// A folder must come before what is in it.
    pub(crate) fn of(paths: impl IntoIterator<Item = PathBuf>) -> io::Result<Self> {
        let own = |metadata: &Metadata| {
            !metadata.is_symlink() && metadata.uid() == rustix::process::geteuid().as_raw()
        };
        let kept: Vec<_> = paths
            .into_iter()
            .filter_map(|path| Some((path.symlink_metadata().ok().filter(own)?, path)))
            .collect();
        let changes = inotify::init(CreateFlags::CLOEXEC)?;
        for (_, path) in &kept {
            inotify::add_watch(&changes, path, WatchFlags::ATTRIB)?;
        }
        let (ended, end) = io::pipe()?;
        let watch = move || {
            loop {
                let mut waiting = [PollFd::new(&ended, PollFlags::IN), PollFd::new(&changes, PollFlags::IN)];
                _ = poll(&mut waiting, None);
                let [has_ended, has_changed] = waiting.map(|one| !one.revents().is_empty());
                if has_changed {
                    _ = rustix::io::read(&changes, &mut [0; 4096]);
                }
                for (was, path) in &kept {
                    if path
                        .symlink_metadata()
                        .is_ok_and(|now| now.ino() == was.ino() && now.mode() != was.mode())
                    {
                        _ = fs::set_permissions(path, was.permissions());
                    }
                }
                if has_ended {
                    break;
                }
            }
        };
        Ok(Self(Some((end, std::thread::Builder::new().spawn(watch)?))))
    }
}

impl Drop for KeptModes {
    fn drop(&mut self) {
        if let Some((end, watcher)) = self.0.take() {
            drop(end);
            _ = watcher.join();
        }
    }
}
