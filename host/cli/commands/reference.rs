//! What is generated from the definitions of the commands: completions and the reference.

use std::io::Write;

use anyhow::Result;
use clap::{Arg, Command};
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

pub fn markdown(mut all: Command, out: &mut dyn Write) -> Result<()> {
    all.build();
    writeln!(out, "# Commands\n\n`.ci/reference` generates this page from the program's own help.\n")?;
    writeln!(out, "{}\n\nEvery command takes these options:", all.get_after_help().unwrap_or_default())?;
    arguments(all.get_arguments().filter(|argument| argument.is_global_set()), out)?;
    writeln!(out, "\n| Command | Does |\n|---|---|")?;
    for command in shown(&all) {
        let (name, about) = (command.get_name(), command.get_about().unwrap_or_default());
        writeln!(out, "| [`{name}`](#sprag-{name}) | {} |", cell(about))?;
    }
    shown(&all).try_for_each(|command| section(command, "##", out))
}

fn section(command: &Command, level: &str, out: &mut dyn Write) -> Result<()> {
    let about = command.get_long_about().or(command.get_about()).unwrap_or_default().to_string();
    let usage = command.clone().render_usage().to_string();
    let usage: Vec<_> = usage.trim_start_matches("Usage:").lines().map(str::trim).collect();
    writeln!(
        out,
        "\n{level} {}\n\n{}.",
        command.get_bin_name().unwrap_or_default(),
        about.trim_end_matches('.')
    )?;
    writeln!(out, "\n```text\n{}\n```", usage.join("\n"))?;
    let is_own =
        |argument: &&Arg| !argument.is_global_set() && !argument.is_hide_set() && argument.get_id() != "help";
    arguments(command.get_arguments().filter(is_own), out)?;
    shown(command).try_for_each(|inner| section(inner, "###", out))
}

fn arguments<'a>(arguments: impl Iterator<Item = &'a Arg>, out: &mut dyn Write) -> Result<()> {
    for (index, argument) in arguments.enumerate() {
        if index == 0 {
            writeln!(out, "\n| Argument | Meaning |\n|---|---|")?;
        }
        let short = argument.get_short().map(|short| format!("`-{short}`, ")).unwrap_or_default();
        let mut meaning = Vec::from_iter(argument.get_long_help().or(argument.get_help()).map(cell));
        let values: Vec<_> =
            argument.get_possible_values().iter().map(|it| format!("`{}`", it.get_name())).collect();
        if argument.get_action().takes_values() {
            meaning.extend((!values.is_empty()).then(|| format!("One of {}", values.join(", "))));
            meaning.extend(
                argument.get_default_values().iter().map(|it| format!("Default: `{}`", it.display())),
            );
        }
        meaning.extend(argument.get_env().map(|name| format!("Variable: `{}`", name.display())));
        writeln!(out, "| {short}`{}` | {} |", cell(argument), meaning.join(". "))?;
    }
    Ok(())
}

fn cell(text: impl ToString) -> String {
    text.to_string().replace('|', "\\|").split_whitespace().collect::<Vec<_>>().join(" ")
}
