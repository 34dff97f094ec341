//! One file for each command.

mod build;
mod config;
mod demo;
mod episodes;
mod guard;
mod import;
mod init;
mod label;
mod log;
mod promote;
mod propose;
mod retire;
mod rollback;
mod show;
mod status;
mod test;
mod verify;

use anyhow::Result;

use crate::Exit;
use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    /// See the gate at work on a small synthetic corpus, in a temporary store
    Demo(demo::Args),
    /// Make a store for the project in this folder
    Init,
    /// Show the active set and the corpus
    Status,
    /// Read or change a setting
    #[command(subcommand)]
    Config(config::Action),

    /// Add recorded agent runs to the corpus
    Import(import::Args),
    /// List the episodes
    Episodes(episodes::Args),
    /// Show an episode or a module
    Show(show::Args),
    /// Label an episode, or mark its calls
    Label(label::Args),

    /// Build a module into one file
    Build(build::Args),
    /// Run a module on its examples, in the sandbox
    Test(test::Args),
    /// Give the gate's decision, with nothing recorded or promoted
    Replay(propose::ReplayArgs),
    /// Build, replay, decide, record and promote
    Propose(propose::Args),

    /// Put a module in force, whatever the gate says
    Promote(promote::Args),
    /// Take a module out of force
    Retire(retire::Args),
    /// Restore an earlier active set
    Rollback(rollback::Args),

    /// Re-test the whole active set on today's corpus
    Guard(guard::Args),
    /// Show every change to the store
    Log(log::Args),
    /// Check the store against its log
    Verify(verify::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Demo(args) => demo::run(context, &args),
            Self::Init => init::run(context),
            Self::Status => status::run(context),
            Self::Config(action) => config::run(context, &action),
            Self::Import(args) => import::run(context, &args),
            Self::Episodes(args) => episodes::run(context, &args),
            Self::Show(args) => show::run(context, &args),
            Self::Label(args) => label::run(context, args),
            Self::Build(args) => build::run(context, &args),
            Self::Test(args) => test::run(context, &args),
            Self::Replay(args) => propose::replay(context, &args),
            Self::Propose(args) => propose::run(context, &args),
            Self::Promote(args) => promote::run(context, &args),
            Self::Retire(args) => retire::run(context, &args),
            Self::Rollback(args) => rollback::run(context, &args),
            Self::Guard(args) => guard::run(context, &args),
            Self::Log(args) => log::run(context, &args),
            Self::Verify(args) => verify::run(context, &args),
        }
    }
}

/// The reason for an override goes into the log, so it may not be blank.
fn reason(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("say why, for the log") } else { Ok(text.to_owned()) }
}
