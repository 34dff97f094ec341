//! Every command line in the docs goes through the real parser.

use std::path::Path;

use clap::Parser;
use clap::error::ErrorKind;

use crate::commands::Cli;

/// Each `sprag` command in a line of shell, as its words.
fn commands(line: &str) -> Vec<Vec<String>> {
    let words = shlex::split(line.trim_end_matches('\\')).unwrap_or_default();
    let commands = words.split(|word| ["|", ">", "<", ">>", "&&", "&"].contains(&word.as_str()));
    let from_sprag =
        |words: &[String]| Some(words[words.iter().position(|word| word == "sprag")?..].to_vec());
    commands.filter_map(from_sprag).filter(|words| words.len() > 1).collect()
}

/// A sentence may name a command without its arguments, or with placeholders for them.
fn parses(words: &[String], in_prose: bool) -> bool {
    let has_placeholder =
        words.iter().any(|word| word.contains('…') || word.bytes().all(|it| it.is_ascii_uppercase()));
    match Cli::try_parse_from(words).map_err(|error| error.kind()) {
        Ok(_) | Err(ErrorKind::DisplayHelp | ErrorKind::DisplayVersion) => true,
        Err(
            ErrorKind::MissingRequiredArgument
            | ErrorKind::MissingSubcommand
            | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand,
        ) => in_prose,
        Err(ErrorKind::InvalidValue | ErrorKind::ValueValidation) => {
            in_prose && (has_placeholder || words.last().is_some_and(|word| word.starts_with("--")))
        }
        Err(_) => false,
    }
}

/// The commands of a page, and whether each stands in prose.
fn in_page(text: &str) -> Vec<(Vec<String>, bool)> {
    let mut found = Vec::new();
    for (number, part) in text.split("```").enumerate() {
        let in_prose = number % 2 == 0;
        let lines: Vec<_> = match part.split_once('\n') {
            _ if in_prose => {
                part.split('`').skip(1).step_by(2).filter(|code| code.starts_with("sprag ")).collect()
            }
            Some(("sh", lines)) => lines.lines().collect(),
            _ => part.lines().filter_map(|line| line.strip_prefix("$ ")).collect(),
        };
        let bare = |line: &str| if in_prose { line.replace(['[', ']'], "") } else { line.to_owned() };
        found.extend(lines.into_iter().flat_map(|line| commands(&bare(line))).map(|words| (words, in_prose)));
    }
    found
}

#[test]
fn every_command_in_the_docs_parses() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    // The reference is written by the parser itself.
    let docs =
        docs.filter(|path| path.extension().is_some_and(|it| it == "md") && !path.ends_with("commands.md"));
    let (mut wrong, mut seen) = (Vec::new(), 0);
    for path in docs.chain(["README.md", "host/app/skills/sprag/SKILL.md"].map(|path| root.join(path))) {
        for (words, in_prose) in in_page(&std::fs::read_to_string(&path).unwrap()) {
            seen += 1;
            wrong.extend(
                (!parses(&words, in_prose)).then(|| format!("{}: {}", path.display(), words.join(" "))),
            );
        }
    }
    assert_eq!(wrong, [""; 0]);
    assert!(seen > 100, "only {seen} commands were found");
}

#[test]
fn a_wrong_command_is_found() {
    let page = "Run `sprag retire` or `sprag guard --fast`.\n```sh\nls | sprag retire a > b  # why?\n```";
    let parsed: Vec<_> = in_page(page).iter().map(|(words, in_prose)| parses(words, *in_prose)).collect();
    assert_eq!(parsed, [true, false, false]);
}
