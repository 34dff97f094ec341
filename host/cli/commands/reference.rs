//! What is generated from the definitions of the commands: completions and the list of commands.

use std::io::Write;

use anyhow::Result;
use clap::Command;
use clap_complete::Shell;

fn shown(command: &Command) -> impl Iterator<Item = &Command> {
    command.get_subcommands().filter(|command| !command.is_hide_set() && command.get_name() != "help")
}

pub fn completions(all: Command, shell: Shell, out: &mut dyn Write) -> Result<()> {
    // The generators would offer hidden commands too, and they panic if they cannot write.
    let mut script = Vec::new();
    let offered = Command::new("sprag").version(env!("CARGO_PKG_VERSION")).args(all.get_arguments());
    clap_complete::generate(shell, &mut offered.subcommands(shown(&all)), "sprag", &mut script);
    Ok(out.write_all(&script)?)
}

/// An index only: the options are left to `--help`, which cannot fall out of step with the program.
pub fn markdown(mut all: Command, out: &mut dyn Write) -> Result<()> {
    all.build();
    writeln!(out, "# Commands\n\n`sprag help COMMAND` lists a command's options.\n")?;
    shown(&all).try_for_each(|command| entry(command, "", out))
}

fn entry(command: &Command, indent: &str, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{indent}- `{}`: {}.", command.get_name(), command.get_about().unwrap_or_default())?;
    shown(command).try_for_each(|inner| entry(inner, "  ", out))
}
