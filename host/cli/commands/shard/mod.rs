//! The commands that let other machines do a part of the work, and those that packages are made with.

mod parcels;
mod prebuild;
mod reference;
mod spread;

use std::path::PathBuf;

use anyhow::Result;

use crate::Exit;
use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Spread a replay over machines, or gather their episodes
    #[command(subcommand)]
    Shard(spread::Action),
    /// Print the completion script for a shell
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
    /// Print the command reference, in Markdown
    #[command(hide = true)]
    Reference,
    /// Build the interpreter, the starters and the demo's modules for a package
    #[command(hide = true)]
    Prebuild {
        /// The folder whose `bin` will hold this program
        prefix: PathBuf,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Shard(action) => action.run(context),
            Self::Completions { shell } => context.ui.stream(|out| reference::completions(shell, out)),
            Self::Reference => context.ui.stream(|out| reference::markdown(out)),
            Self::Prebuild { prefix } => prebuild::run(&prefix),
        }
        .map(|()| Exit::Done)
    }
}
