//! Finds the session to which a subagent belongs.
//!
//! Cursor and Copilot CLI give a subagent a session id of its own, and none of its events names the parent.
//! Recorded by itself, it would start with a fresh envelope budget and no history. So a call that starts a
//! subagent leaves a file, and the next unknown session that makes a call in that workspace takes the
//! file, by renaming it after itself.

use std::fs::{self, DirBuilder, DirEntry, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use sprag_hosts::{Event, Host, Payload};
use sprag_live::if_present;
use sprag_model::Digest;

/// A subagent that has made no call by then is taken to have ended without one.
const FIRST_CALL_WITHIN: Duration = Duration::from_secs(10 * 60);
const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);

/// Holds a file for each subagent that has made a call. Its content is the episode's name.
fn known(store: &Path) -> PathBuf {
    store.join("subagents")
}

/// Holds a file for each subagent of this host and workspace that has yet to make one.
fn expected(store: &Path, host: Host, workspace: Option<&Path>) -> PathBuf {
    known(store).join(format!(
        "{host}-{}",
        Digest::of(workspace.unwrap_or(Path::new("")).as_os_str().as_encoded_bytes()).short()
    ))
}

/// Notes that the call with this id starts a subagent of `episode`.
pub fn expect(store: &Path, host: Host, episode: &str, call: &str, workspace: Option<&Path>) -> Result<()> {
    let folder = expected(store, host, workspace);
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    unexpired(&known(store), KEPT_FOR)?;
    let _lock = lock(&folder)?;
    Ok(fs::write(folder.join(Digest::of(format!("{episode}\n{call}")).hex()), episode)?)
}

/// The episode of the session that started this payload's sender, if that is a subagent.
pub fn parent_of(store: &Path, payload: &Payload, workspace: Option<&Path>) -> Result<Option<String>> {
    if payload.host.subagent_tool().is_none() {
        return Ok(None);
    }
    let own_name = payload.host.episode_name(&payload.session, None);
    let (own_file, folder) =
        (known(store).join(Digest::of(&own_name).hex()), expected(store, payload.host, workspace));
    // Two hooks may report a subagent's first call at once, and only one of them may take a file.
    let lock = if_present(lock(&folder))?;
    if lock.is_some()
        && matches!(payload.event, Event::Call(..))
        && !own_file.exists()
        && let Some(oldest) = unexpired(&folder, FIRST_CALL_WITHIN)?.pop()
        && !sprag_live::has_journal(store, &own_name)
    {
        fs::rename(oldest, &own_file)?;
    }
    Ok(if_present(fs::read_to_string(own_file))?)
}

fn lock(folder: &Path) -> io::Result<File> {
    let opened = File::open(folder)?;
    opened.lock().map(|()| opened)
}

/// Deletes the files in `folder` that are older than `limit`, and returns the others, the newest first.
fn unexpired(folder: &Path, limit: Duration) -> io::Result<Vec<PathBuf>> {
    let aged = |entry: io::Result<DirEntry>| {
        let entry = entry.ok()?;
        let written = entry.metadata().ok().filter(fs::Metadata::is_file)?.modified().ok()?;
        Some((written.elapsed().unwrap_or_default(), entry.path()))
    };
    let mut files: Vec<_> = folder.read_dir()?.filter_map(aged).collect();
    files.sort();
    files.extract_if(.., |(age, _)| *age > limit).for_each(|(_, file)| _ = fs::remove_file(file));
    Ok(files.into_iter().map(|(_, file)| file).collect())
}
