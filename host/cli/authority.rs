//! Which command is whose. The table is read against what clap has parsed, so a command is taken here for
//! just what it would do if it ran.

use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{ArgMatches, Command};
use sprag_api::server::Line;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Whose {
    /// The proposer may run it, but for these options.
    Anyone(&'static [&'static str]),
    /// It runs in either role, and can do more than a proposer should unless the role says otherwise. An
    /// agent's shell may have either role, so the agent may not call it.
    ByRole,
    /// Anyone's, but with this option it is [`ByRole`](Self::ByRole).
    ByRoleWith(&'static str),
}

const ANYONE: Whose = Whose::Anyone(&[]);

/// A command that is not listed is the operator's.
const TABLE: &[(&[&str], Whose)] = &[
    (&["background"], Whose::ByRole),
    (&["build"], ANYONE),
    (&["completions"], ANYONE),
    (&["config", "get"], ANYONE),
    (&["demo"], ANYONE),
    (&["doctor"], ANYONE),
    (&["effects"], ANYONE),
    (&["envelope", "apply"], Whose::ByRole),
    (&["envelope", "check"], ANYONE),
    (&["envelope", "diff"], ANYONE),
    (&["episodes"], ANYONE),
    (&["forbid"], Whose::ByRoleWith("yes")),
    (&["guard"], Whose::Anyone(&["fix"])),
    (&["hook"], Whose::ByRole),
    (&["log"], ANYONE),
    (&["mcp", "files"], Whose::ByRole),
    (&["mcp", "gate"], ANYONE),
    (&["mcp", "proxy"], Whose::ByRole),
    (&["new"], ANYONE),
    (&["notices"], ANYONE),
    (&["propose"], ANYONE),
    (&["replay"], ANYONE),
    (&["show"], ANYONE),
    (&["stats"], ANYONE),
    (&["status"], ANYONE),
    (&["test"], ANYONE),
    // The digests of `--recompute` cover the held-out tasks.
    (&["verify"], Whose::Anyone(&["recompute", "sign"])),
    (&["whose"], ANYONE),
    (&["why"], ANYONE),
];

/// The commands that need no server, or talk to it themselves.
const LOCAL: [&str; 5] = ["effects", "hook", "mcp", "new", "whose"];

fn levels(top: &ArgMatches) -> impl Iterator<Item = (&str, &ArgMatches)> {
    std::iter::successors(top.subcommand(), |(_, level)| level.subcommand())
}

fn whose(names: &[impl AsRef<str>]) -> Option<Whose> {
    let names: Vec<_> = names.iter().map(AsRef::as_ref).collect();
    TABLE.iter().find(|(command, _)| names.starts_with(command)).map(|(_, whose)| *whose)
}

pub fn line(top: &ArgMatches) -> Line {
    let names: Vec<_> = levels(top).map(|(name, _)| name.to_owned()).collect();
    let paths = levels(top).flat_map(|(_, level)| {
        let ids = level.ids().filter(|id| *id != "store");
        ids.filter_map(|id| level.try_get_many::<PathBuf>(id.as_str()).ok()?).flatten().cloned()
    });
    let is_given = |level: &ArgMatches, id| level.value_source(id) == Some(ValueSource::CommandLine);
    let operators_part = match (whose(&names), levels(top).last()) {
        (Some(Whose::Anyone(options)), Some((name, level))) => {
            options.iter().find(|option| is_given(level, option)).map(|option| format!("{name} --{option}"))
        }
        (Some(_), _) => None,
        (None, _) => names.first().cloned(),
    };
    let is_local = names.first().is_some_and(|name| LOCAL.contains(&name.as_str()));
    Line { paths: paths.collect(), names_store: is_given(top, "store"), operators_part, is_local, names }
}

/// The name of what an agent may not call from its shell, among these arguments of `program`.
///
/// A word may stand for a variable whose value is not known, so arguments that do not parse here could
/// when they run. Those are allowed only for a command that is the proposer's whatever follows.
pub fn beyond_an_agent(program: Command, arguments: &[String]) -> Option<String> {
    let words = || std::iter::once("sprag").chain(arguments.iter().map(String::as_str));
    match program.clone().try_get_matches_from(words()).map_err(|error| error.kind()) {
        Ok(matches) => {
            let Line { names, operators_part, .. } = line(&matches);
            operators_part.or_else(|| match (whose(&names)?, levels(&matches).last()?) {
                (Whose::ByRole, _) => Some(names[0].clone()),
                (Whose::ByRoleWith(option), (name, level)) => {
                    level.get_flag(option).then(|| format!("{name} --{option}"))
                }
                (Whose::Anyone(_), _) => None,
            })
        }
        Err(
            ErrorKind::DisplayHelp
            | ErrorKind::DisplayVersion
            | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand,
        ) => None,
        Err(_) => {
            let partly = program.ignore_errors(true).try_get_matches_from(words()).unwrap_or_default();
            let names: Vec<_> = levels(&partly).map(|(name, _)| name).collect();
            (whose(&names) != Some(ANYONE))
                .then(|| names.first().map_or_else(|| arguments.join(" "), |name| (*name).to_owned()))
        }
    }
}

/// Whether the proposer may run a command that Sprag itself suggests, which has no option before its name.
pub fn is_proposers(suggested: &str) -> bool {
    whose(&suggested.split(' ').skip(1).collect::<Vec<_>>()).is_some()
}
