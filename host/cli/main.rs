//! The `sprag` command. Only this crate opens ambient paths or reads the environment.

mod commands;
mod context;
mod page;
mod project;
mod starters;
mod ui;
mod view;
mod workshop;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Parser;
use sprag_store::Actor;

use crate::commands::Command;
use crate::context::Context;
use crate::ui::Ui;

/// An admission gate for AI agents that edit their own rules, skills and checkers.
///
/// The agent proposes, the gate decides, and what worked yesterday still works.
#[derive(Parser)]
#[command(version, after_help = "Exit status: 0 done or admitted, 1 error, 2 usage, 3 rejected, 4 pending.")]
struct Cli {
    /// The store's folder, instead of the one that sprag.toml names
    #[arg(long, global = true, env = "SPRAG_STORE", value_name = "DIR", help_heading = "Global options")]
    store: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

/// How a command ended, other than by an error.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Done = 0,
    Failed = 1,
    Rejected = 3,
    Pending = 4,
}

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_some_and(|first| first == sprag_sandbox::COMPILE_COMMAND) {
        return sprag_sandbox::compile_child(arguments);
    }
    Command::answer_if_hook();
    let cli = Cli::parse();
    let context = Context { ui: Ui::new(cli.json), store: cli.store };
    run(cli.command, &context).unwrap_or_else(|error| context.ui.fail(&error) as u8).into()
}

fn run(command: Command, context: &Context) -> Result<u8> {
    let arguments: Vec<_> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    check_role(&command, &arguments)?;
    match Command::delegate(context, arguments)? {
        Some(status) => Ok(status),
        None => Ok(command.run(context)? as u8),
    }
}

fn check_role(command: &Command, arguments: &[String]) -> Result<()> {
    if command.is_hook() || command.is_mcp() || context::actor()? == Actor::Operator {
        return Ok(());
    }
    match sprag_live::role::operator_command(arguments.iter().map(String::as_str)) {
        Some(name) => bail!(
            "`sprag {name}` is for the operator, and `SPRAG_ROLE` is `proposer`; ask the operator to run it"
        ),
        None => Ok(()),
    }
}
