//! Turns what a user typed into patterns, with the same parser that reads an agent's calls.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use serde_json::json;
use sprag_model::shell::{self, Command, Effects, Opacity, Place};

use super::patterns::{Flag, Line, Patterns, Words};
use crate::refusal;
use crate::words::{excerpt, quoted};

const MAX_PATTERN_BYTES: usize = 1000;
/// Each `**` multiplies the work of matching by the depth of a path.
const MAX_ANY_FOLDERS: usize = 3;

/// Programs, or programs with a subcommand, and words that mean the same to them.
const SYNONYMS: &[(&[&str], &[&str])] = &[
    (&["git", "rm", "cp", "mv", "ln", "npm"], &["-f", "--force"]),
    (&["rm", "cp"], &["-r", "-R", "--recursive"]),
    (&["chmod", "chown"], &["-R", "--recursive"]),
    (&["git commit"], &["-n", "--no-verify"]),
    (&["git commit"], &["-a", "--all"]),
    (&["git add"], &["-A", "--all"]),
    (&["git push", "git branch", "git tag"], &["-d", "--delete"]),
    (&["npm", "pnpm", "bun"], &["-g", "--global"]),
    (&["npm"], &["install", "i", "add"]),
    (&["pnpm", "bun"], &["install", "i"]),
    (&["pip"], &["-U", "--upgrade"]),
    (&["kubectl", "helm"], &["-n", "--namespace"]),
    (&["curl"], &["-X", "--request"]),
    (&["curl"], &["-k", "--insecure"]),
    (&["sed"], &["-i", "--in-place"]),
];

/// What is to be forbidden, in the user's words.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub command: Option<String>,
    /// Globs, as in a `.gitignore` at the top of the workspace.
    pub writes: Vec<String>,
    pub reads: Vec<String>,
    pub tools: Vec<String>,
    pub unless_after: Option<String>,
    /// Whether a person may let a matching call through.
    pub ask: bool,
    /// What the agent should do instead.
    pub say: Option<String>,
    /// By default the rule is named after what it forbids.
    pub name: Option<String>,
}

impl Request {
    /// The command line that makes this request, ready for a shell.
    pub fn command_line(&self) -> String {
        let options = [
            ("write", &self.writes[..]),
            ("read", &self.reads),
            ("tool", &self.tools),
            ("unless-after", self.unless_after.as_slice()),
            ("say", self.say.as_slice()),
            ("name", self.name.as_slice()),
        ];
        let mut words = vec!["sprag forbid".to_owned()];
        words.extend(self.command.iter().map(quoted));
        for (option, values) in options {
            words.extend(values.iter().map(|value| format!("--{option} {}", quoted(value))));
        }
        words.extend(self.ask.then(|| "--ask".into()));
        words.join(" ")
    }

    pub(super) fn patterns(&self, workspace: &Path) -> Result<Patterns> {
        let lists = [self.command.as_slice(), &self.writes, &self.reads, &self.tools];
        ensure!(
            lists.iter().any(|list| !list.is_empty()),
            refusal!("nothing is named to forbid"; "give a command, such as 'pip install', or `--write GLOB`")
        );
        for text in lists.into_iter().flatten().chain(&self.unless_after) {
            ensure!(
                !text.trim().is_empty() && text.len() <= MAX_PATTERN_BYTES,
                refusal!("a pattern is empty, or longer than 1,000 bytes"; "give the few words that matter")
            );
        }
        let globs = |typed: &[String]| typed.iter().map(|it| glob(it, workspace)).collect::<Result<_>>();
        Ok(Patterns {
            command: self.command.as_deref().map(line).transpose()?,
            writes: globs(&self.writes)?,
            reads: globs(&self.reads)?,
            tools: self.tools.iter().map(|tool| tool.trim().to_owned()).collect(),
            unless_after: self.unless_after.as_deref().map(line).transpose()?,
            ask: self.ask,
            say: self.say.as_deref().unwrap_or_default().trim().to_owned(),
        })
    }
}

fn line(typed: &str) -> Result<Line> {
    let text = typed.trim_start_matches('\u{feff}').trim();
    let effects = shell::analyse("Bash", &json!({ "command": text }), Place::default());
    let shown = excerpt(text, 80);
    // `curl | sh` is opaque as a call, since it hides what the shell runs. As a pattern it is plain.
    let is_read = effects.opacity.is_none_or(|cause| cause == Opacity::Hidden);
    ensure!(
        is_read && effects.commands.first().is_some_and(|first| !first.program.contains('$')),
        refusal!("`{shown}` does not name a program in plain shell"; "write the start of a command, such as 'git push --force'")
    );
    let is_quoted = |sign| effects.commands.iter().flat_map(|it| &it.args).any(|arg| arg.contains(sign));
    if ['<', '>'].into_iter().any(|sign| text.contains(sign) && !is_quoted(sign)) {
        bail!(
            refusal!("`{shown}` has a redirection, which is no part of a command"; "name the file with `--write` or `--read`")
        );
    }
    let commands = effects.commands.iter().map(|command| words(command, &effects)).collect();
    Ok(Line { text: text.to_owned(), commands })
}

fn words(command: &Command, effects: &Effects) -> Words {
    let is_file = |word: &str| effects.reads.iter().chain(&effects.writes).any(|path| path.text == word);
    let is_name = |word: &&str| word.chars().all(|c| c.is_ascii_lowercase() || c == '-') && !is_file(word);
    let subcommand = command.subcommand().filter(is_name);
    let scopes = [command.program.clone(), format!("{} {}", command.program, subcommand.unwrap_or_default())];
    let spellings = |word: &str| -> Vec<String> {
        let applies = |programs: &[&str]| scopes.iter().any(|scope| programs.contains(&scope.as_str()));
        let listed = SYNONYMS.iter().find(|(programs, words)| applies(programs) && words.contains(&word));
        listed.map_or(&[word][..], |(_, words)| *words).iter().map(|&word| word.to_owned()).collect()
    };
    // Of a program that is not known, `-ab` gives `-ab`, `-a` and `-b`. The letters alone also match `-ba`.
    let is_split = |flag: &str| {
        flag.len() > 2 && flag.chars().skip(1).all(|letter| command.has_flag(&[&format!("-{letter}")]))
    };
    let option = |flag: &String| Flag {
        spellings: spellings(flag),
        value: command.values.iter().rfind(|(name, _)| name == flag).map(|(_, value)| value.clone()),
    };
    Words {
        program: command.program.clone(),
        subcommand: subcommand.map(spellings).unwrap_or_default(),
        operands: command.operands().skip(usize::from(subcommand.is_some())).map(str::to_owned).collect(),
        options: command.flags.iter().filter(|flag| !is_split(flag)).map(option).collect(),
        piped: !command.fed_by.is_empty(),
    }
}

/// A name with no `/` before its end is meant in any folder.
fn glob(typed: &str, workspace: &Path) -> Result<String> {
    let (typed, shown) = (typed.trim(), excerpt(typed, 80));
    ensure!(
        !(typed.starts_with('!') || (typed.contains('{') && typed.contains(','))),
        refusal!("`{shown}` has `!` or braces, and only `*`, `?` and `**` are wildcards"; "give the option once for each glob")
    );
    ensure!(
        typed.split('/').all(|part| part != ".."),
        refusal!("`{shown}` has `..`"; "write it from the top of the project, from `/` or from `~`")
    );
    ensure!(
        typed.matches("**").count() <= MAX_ANY_FOLDERS,
        refusal!("`{shown}` has more than three `**`"; "leave some out")
    );
    let inside = Path::new(typed).strip_prefix(workspace).ok().and_then(Path::to_str);
    let path = inside.unwrap_or(typed).trim_start_matches("./").trim_end_matches('/');
    Ok(match path {
        "" if typed.starts_with('/') && inside.is_none() => "/".to_owned(),
        "" | "." => "**".to_owned(),
        _ if inside.is_some() || typed.trim_end_matches('/').contains('/') || matches!(path, "~" | "**") => {
            path.to_owned()
        }
        _ => format!("**/{path}"),
    })
}
