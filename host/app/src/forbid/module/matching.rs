//! Compares patterns with the commands and paths that Sprag has parsed from a call.

use sprag_sdk::{Call, Command, Location, Path};

use super::patterns::{Flag, Line, Words};

/// For each place where the call runs `line`, the index of that line's last command.
pub fn runs(call: &Call, line: &Line) -> impl Iterator<Item = usize> {
    (0..call.commands().len()).filter(move |&at| ends_at(call, &line.commands, &call.commands()[at]))
}

fn ends_at(call: &Call, line: &[Words], command: &Command) -> bool {
    let Some((last, before)) = line.split_last() else { return false };
    let earlier = || match last.piped {
        true => call.feeding(command),
        false => {
            let mut pairs = call.commands().windows(2);
            Vec::from_iter(pairs.find(|pair| std::ptr::eq(&pair[1], command)).map(|pair| &pair[0]))
        }
    };
    has_words(command, last) && (before.is_empty() || earlier().iter().any(|it| ends_at(call, before, it)))
}

fn has_words(command: &Command, words: &Words) -> bool {
    // `pip` is also `pip3` and `pip3.12`.
    let programs =
        [command.program(), command.program().trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')];
    // `python3` is also `python3.12`, and `mkfs` also `mkfs.ext4`.
    let is_variant = command.program().strip_prefix(&words.program).is_some_and(|rest| rest.starts_with('.'));
    let has_operand = |pattern: &String| command.operands().any(|it| wildcard(plain(pattern), plain(it)));
    let has_option = |Flag { spellings, value }: &Flag| {
        let names: Vec<_> = spellings.iter().map(String::as_str).collect();
        match value {
            // Sprag takes the value of an option that it does not know for an operand, unless `=` joins them.
            Some(value) => command.value(&names[..]).map_or_else(
                || command.has_flag(&names[..]) && has_operand(value),
                |given| wildcard(value, given),
            ),
            None => command.has_flag(&names[..]),
        }
    };
    (is_variant || programs.iter().any(|program| wildcard(&words.program, program)))
        && (words.subcommand.is_empty() || words.subcommand.iter().any(|name| has_subcommand(command, name)))
        && words.operands.iter().all(has_operand)
        && words.options.iter().all(has_option)
}

/// `./a/` is `a`.
fn plain(path: &str) -> &str {
    let trimmed = path.trim_start_matches("./").trim_end_matches('/');
    if trimmed.is_empty() { &path[..path.len().min(1)] } else { trimmed }
}

/// An operand that directly follows an option may be that option's value, so the subcommand may come later.
fn has_subcommand(command: &Command, name: &str) -> bool {
    let follows_option = |operand: &str| {
        let mut pairs = command.args().windows(2);
        pairs.any(|pair| pair[1] == operand && pair[0].starts_with('-') && !pair[0].contains('='))
    };
    let decisive = command.operands().find(|it| *it == name || !(it.starts_with('+') || follows_option(it)));
    decisive == Some(name)
}

/// Whether the call's text hides which programs run, and holds every word of `pattern`.
pub fn may_hide(call: &Call, pattern: &str) -> bool {
    let pattern = pattern.to_ascii_lowercase();
    let mut words = pattern.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    call.opaque() && words.all(|word| call.mentions(word))
}

/// Whether `path` fits `glob`, lies in a folder that does, or is a whole tree that is deleted with it.
pub fn reaches(path: &Path, glob: &str) -> bool {
    let (mut wanted, mut parts) = (components(glob), components(path));
    if glob.starts_with('~') {
        match parts[..] {
            ["home" | "Users", _, ..] if path.starts_with('/') => drop(parts.splice(..2, ["~"])),
            ["root", ..] if path.starts_with('/') => parts[0] = "~",
            _ => {}
        }
    } else if glob.starts_with('/') {
        return path.starts_with('/') && fits(&wanted, &parts, path, true);
    } else if path.outside() {
        return false;
    } else if path.location() == Location::Unknown && path.starts_with(['/', '~', '$']) {
        // The workspace may be any folder on the way.
        wanted.insert(0, "**");
    }
    fits(&wanted, &parts, path, true)
}

fn components(path: &str) -> Vec<&str> {
    path.split('/').filter(|part| !matches!(*part, "" | ".")).collect()
}

/// `is_named` holds until a `**` has stood for a folder. After that, nothing says that a forbidden file is
/// there, so a wildcard in the call or the deletion of a tree does not count.
fn fits(wanted: &[&str], parts: &[&str], path: &Path, is_named: bool) -> bool {
    match (wanted, parts) {
        ([], _) => true,
        (["**", rest @ ..], _) => {
            (0..=parts.len()).any(|at| fits(rest, &parts[at..], path, is_named && at == 0))
        }
        (_, []) => is_named && path.deletes() && path.recursive(),
        ([name, rest @ ..], [part, below @ ..]) => {
            let is_seen = !name.starts_with('.') || part.starts_with('.');
            let covers = is_named && path.glob() && *part != "**" && is_seen && wildcard(part, name);
            (covers || wildcard(name, part)) && fits(rest, below, path, is_named)
        }
    }
}

/// `*` stands for any characters, and `?` for one.
pub fn wildcard(pattern: &str, text: &str) -> bool {
    let [pattern, text]: [Vec<char>; 2] = [pattern, text].map(|it| it.chars().collect());
    // After a mismatch, the latest `*` takes one more character.
    let (mut next, mut at, mut star) = (0, 0, None);
    while at < text.len() {
        match (pattern.get(next), star) {
            (Some('*'), _) => (next, star) = (next + 1, Some((next + 1, at))),
            (Some(&wanted), _) if wanted == '?' || wanted == text[at] => (next, at) = (next + 1, at + 1),
            (_, Some((after, from))) => (next, at, star) = (after, from + 1, Some((after, from + 1))),
            (_, None) => return false,
        }
    }
    pattern[next..].iter().all(|&c| c == '*')
}
