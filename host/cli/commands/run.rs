//! `run`: an agent, confined, with a server of its own.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context as _, Result};

use crate::context::Context;
use crate::ui::Exit;
use sprag_api::fence::{self, Confinement, hide_temporary_files};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: Options,
    /// The agent's command line
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(clap::Args)]
pub struct Options {
    /// Also keep the agent from reading or changing this, such as a signing key
    #[arg(long, value_name = "PATH")]
    hide: Vec<PathBuf>,
    /// Also keep the agent from changing this
    #[arg(long, value_name = "PATH")]
    read_only: Vec<PathBuf>,
    /// Judge and record, but block no call. The confinement stays
    #[arg(long)]
    shadow: bool,
    /// Use no user namespace, as on a system that has none
    #[arg(long)]
    landlock_only: bool,
}

impl Options {
    pub fn confine(&self, context: &Context) -> Result<Confinement> {
        let (hide, read_only) = (self.hide.clone(), self.read_only.clone());
        let options =
            fence::Options { hide, read_only, shadow: self.shadow, landlock_only: self.landlock_only };
        Confinement::start(context.operator()?, context.app()?, &options, context.parse)
    }
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let confinement = args.options.confine(context)?;
    hide_temporary_files()?;
    let mut agent = command(&args.command);
    confinement.apply(&mut agent)?;
    let status =
        confinement.server.block_on(sprag_serve::supervise(agent)).with_context(|| failure(&args.command))?;
    drop(confinement);
    std::process::exit(status.into())
}

/// `line` has at least the program.
pub fn command(line: &[OsString]) -> Command {
    let mut command = Command::new(&line[0]);
    command.args(&line[1..]);
    command
}

pub fn failure(line: &[OsString]) -> String {
    format!("cannot run `{}`", line[0].display())
}
