//! Runs one of the proposer's commands for a client, in a scratch folder that holds the files it sent.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::parcel::gather;
use crate::{Error, Item, Outcome, Parcel, Result, is_plain, shell_status};

/// A command that may be run.
pub struct Vetted {
    /// It starts in the scratch folder, unless it has a working directory.
    pub command: Command,
    /// Every path that its arguments name.
    pub paths: Vec<PathBuf>,
}

pub trait Commands: Send + Sync {
    /// An error for a command that the proposer may not run.
    fn vet(&self, args: &[String]) -> Result<Vetted>;

    /// Where scratch folders go. No client may be able to write there.
    fn scratch(&self) -> PathBuf;
}

/// The command is killed if this is dropped.
pub(crate) async fn run(commands: &dyn Commands, args: &[String], files: Parcel) -> Result<Outcome> {
    let Vetted { mut command, paths } = commands.vet(args)?;
    let links = files.iter().filter(|(_, item)| matches!(item, Item::Link(_))).map(|(path, _)| path);
    if let Some(path) = paths.iter().chain(files.keys()).filter(|path| !is_plain(path)).chain(links).next() {
        return Err(Error::Refused(format!(
            "the server opens no path of its own, such as `{}`; send the file, under a relative name",
            path.display()
        )));
    }
    std::fs::create_dir_all(commands.scratch())?;
    let scratch = tempfile::tempdir_in(commands.scratch())?;
    let folder = scratch.path().to_owned();
    if command.get_current_dir().is_none() || !paths.is_empty() {
        command.current_dir(&folder);
    }
    let before = aside(move || {
        files.iter().try_for_each(|(path, item)| item.write(&folder.join(path)))?;
        let mut parents = paths.iter().filter_map(|path| path.parent());
        parents.try_for_each(|parent| std::fs::create_dir_all(folder.join(parent).components().as_path()))?;
        gather(&folder)
    })
    .await?;
    let output =
        tokio::process::Command::from(command).stdin(Stdio::null()).kill_on_drop(true).output().await?;
    let mut files = aside(move || gather(scratch.path())).await?;
    files.retain(|path, item| before.get(path) != Some(item));
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
    Ok(Outcome { status: shell_status(output.status), stdout, stderr, files })
}

async fn aside(work: impl FnOnce() -> std::io::Result<Parcel> + Send + 'static) -> Result<Parcel> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(std::io::Error::from)??)
}
