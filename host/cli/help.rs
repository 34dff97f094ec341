//! The list of commands in `sprag --help`, grouped by what a reader wants to do.

use std::fmt::Write;

use clap::Command;

/// Those that are described come first. The rest are only named, so that all fits on one screen.
const EVERYDAY: [&str; 9] =
    ["setup", "status", "review", "forbid", "track", "propose", "stats", "report", "demo"];
const GROUPS: [(&str, &[&str]); 7] = [
    ("Sessions", &["import", "episodes", "show", "label", "why", "notices", "forget"]),
    ("Writing modules", &["new", "build", "test", "replay"]),
    ("What is in force", &["promote", "retire", "rollback", "envelope", "guard", "log"]),
    ("Live agents", &["install", "uninstall", "doctor", "pause", "resume", "hook", "run", "serve", "mcp"]),
    ("Evaluations", &["heal", "trial", "compare", "sweep", "shard"]),
    ("Teams", &["ci", "key", "export", "push", "pull"]),
    ("The store", &["init", "config", "verify", "backup", "restore", "gc", "completions"]),
];

pub fn grouped(program: Command) -> Command {
    let (heading, literal) = (program.get_styles().get_header(), program.get_styles().get_literal());
    let mut list = format!("{heading}Everyday commands:{heading:#}\n");
    for command in EVERYDAY.iter().filter_map(|name| program.find_subcommand(name)) {
        let (name, about) = (command.get_name(), command.get_about().unwrap_or_default());
        _ = writeln!(list, "  {literal}{name:9}{literal:#}{about}");
    }
    _ = writeln!(list, "\n{heading}Other commands{heading:#} (`sprag help COMMAND` explains one):");
    for (title, names) in GROUPS {
        _ = writeln!(list, "  {title:18}{literal}{}{literal:#}", names.join(", "));
    }
    let options = format!("{heading}Options:{heading:#}\n{{options}}");
    program.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{list}\n{options}{{after-help}}"
    ))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_is_listed_once() {
        let program = crate::commands::Cli::command();
        let shown = program.get_subcommands().filter(|command| !command.is_hide_set());
        let mut shown: Vec<_> = shown.map(Command::get_name).collect();
        let mut listed: Vec<_> =
            EVERYDAY.iter().chain(GROUPS.iter().flat_map(|group| group.1)).copied().collect();
        shown.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, shown);
    }
}
