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
use sprag_api::hook::{RESIDENT_COMMAND, reside};

use crate::commands::Cli;
use crate::context::Context;
use crate::ui::Ui;

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    match arguments.next().as_ref().and_then(|first| first.to_str()) {
        Some("hook") => _ = commands::hook::run_if_plain(arguments),
        Some(sprag_sandbox::COMPILE_COMMAND) => return sprag_sandbox::compile_child(arguments),
        Some(RESIDENT_COMMAND) => {
            let ended = arguments.next().map(|store| reside(store.into()));
            return ExitCode::from(u8::from(!matches!(ended, Some(Ok(())))));
        }
        _ => sprag_api::suite::work_if_asked(),
    }
    // Only help shows the grouped list, and clap reports help as an error.
    let matches =
        Cli::command().try_get_matches().unwrap_or_else(|_| help::grouped(Cli::command()).get_matches());
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let store = cli.store.or_else(|| sprag_hosts::environment::get("SPRAG_STORE").map(Into::into));
    let context = Context { ui: Ui::new(cli.json), store, role: None, parse: commands::parse };
    let arguments = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let status = cli.command.execute(&context, authority::line(&matches), arguments.collect());
    status.unwrap_or_else(|error| context.ui.fail(&error) as u8).into()
}
