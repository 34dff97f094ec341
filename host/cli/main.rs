//! The `sprag` command. It parses, calls the application in `sprag_api`, and prints.

mod authority;
mod commands;
mod context;
mod help;
mod keyboard;
#[cfg(test)]
mod manual;
mod page;
mod registry;
mod starters;
mod ui;
mod values;
mod view;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use crate::commands::Cli;
use crate::context::Context;
use crate::ui::Ui;

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_some_and(|first| first == sprag_sandbox::COMPILE_COMMAND) {
        return sprag_sandbox::compile_child(arguments);
    }
    sprag_api::suite::work_if_asked();
    commands::hook::run_if_asked();
    let matches = help::grouped(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let store = cli.store.or_else(|| sprag_hosts::environment::get("SPRAG_STORE").map(Into::into));
    let context = Context { ui: Ui::new(cli.json), store, role: None, parse: commands::parse };
    let arguments = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let status = cli.command.execute(&context, authority::line(&matches), arguments.collect());
    status.unwrap_or_else(|error| context.ui.fail(&error) as u8).into()
}
