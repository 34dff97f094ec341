//! Sprag's story, played with the real commands as child processes, each act in a store of its own.

pub mod coder;
pub mod publisher;
mod session;
mod story;

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;

pub use self::story::{Act, Deed, Step, acts};

impl Act {
    /// Makes its store. `folder` holds the demo's files.
    pub fn prepare(&self, folder: &Path) -> Result<()> {
        let settings = self.settings.iter().map(|[key, value]| vec!["config", "set", key, value]);
        for line in [vec!["init"]].into_iter().chain(settings) {
            let (status, printed) = sprag(&folder.join(self.folder), &line, false)?;
            anyhow::ensure!(status == Some(0), "`sprag {}` failed\n{printed}", line.join(" "));
        }
        Ok(())
    }
}

/// Runs a command in the act in `folder`, and gives its exit status and what it printed.
pub fn sprag(folder: &Path, arguments: &[impl AsRef<str>], in_colour: bool) -> Result<(Option<i32>, String)> {
    let mut command = command(folder)?;
    command.args(arguments.iter().map(AsRef::as_ref)).stderr(Stdio::inherit());
    let output = command.env("CLICOLOR_FORCE", if in_colour { "1" } else { "0" }).output()?;
    Ok((output.status.code(), String::from_utf8(output.stdout)?))
}

fn command(folder: &Path) -> Result<Command> {
    in_store(Command::new(std::env::current_exe()?), folder)
}

/// With the store of the act in `folder`, and nothing of an agent that may be running the demo.
fn in_store(mut command: Command, folder: &Path) -> Result<Command> {
    let store = std::path::absolute(folder.join(".store"))?;
    for variable in ["SPRAG_ROLE", "SPRAG_SOCKET", "SPRAG_ARM", "CLAUDE_PROJECT_DIR"] {
        sprag_hosts::environment::remove(&mut command, variable);
    }
    command.current_dir(folder).env("XDG_DATA_HOME", store.with_file_name(".data")).env("SPRAG_STORE", store);
    Ok(command)
}
