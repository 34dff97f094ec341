//! Whether a `find` command can act on a given file.
//!
//! The shell analysis knows nothing of the disk, so it takes most searches to reach all below their start.
//! A guarded file's name, path and kind are known, so here the expression is evaluated on that very file.

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use regex_lite::RegexBuilder;
use sprag_model::Effects;
use sprag_model::shell::Command;

use crate::real_path;

const RUNNERS: [&str; 4] = ["-exec", "-execdir", "-ok", "-okdir"];
const PRINTERS: [&str; 3] = ["-print", "-print0", "-printf"];
/// The options and tests, besides those that are evaluated, that take one argument.
const WITH_ARGUMENT: &str = "-amin -anewer -atime -cmin -cnewer -ctime -fstype -gid -group -ilname -inum -links \
    -lname -mmin -mtime -newer -newermt -perm -samefile -uid -used -user";
/// Deeper parentheses are not evaluated.
const MAX_NESTING: usize = 32;

/// `effects` without the writes to what a `find` finds, where it cannot find `target`.
pub(super) fn without_misses(effects: &Effects, root: &Path, target: &Path) -> Effects {
    let commands = &effects.commands;
    // A command works on the findings if `find` runs it, or if they are fed to it or to the `xargs` before it.
    // A later use of a program that `find` has run is a command of its own.
    let gets_findings = |find: usize, user: usize| {
        let program = &commands[user].program;
        let named = commands[find].args.iter().filter(|arg| *arg == program).count();
        let used = commands[find..=user].iter().filter(|command| command.program == *program).count();
        let is_fed = |at: usize| commands[at].fed_by.contains(&(find as u32));
        used <= named || is_fed(user) || (commands[user - 1].program == "xargs" && is_fed(user - 1))
    };
    let is_miss = |user: usize| {
        let finds = (0..=user)
            .filter(|&at| commands[at].program == "find" && (at == user || gets_findings(at, user)));
        finds.map(|at| !may_reach(&commands[at], root, target)).min().unwrap_or(false)
    };
    let mut left = effects.clone();
    left.writes.retain(|path| {
        !(path.glob && path.text.contains("**") && path.command.is_some_and(|user| is_miss(user as usize)))
    });
    left
}

/// Whether `find` may delete, print or run a program on `target`, on a folder between its start and
/// `target`, or on an entry of `target`. True wherever the command is not understood.
fn may_reach(find: &Command, root: &Path, target: &Path) -> bool {
    if target.is_absolute() && target.symlink_metadata().is_err() {
        return false;
    }
    let is_mode = |arg: &&String| matches!(arg.as_str(), "-H" | "-L" | "-P" | "-E" | "--");
    let args = &find.args[find.args.iter().take_while(is_mode).count()..];
    let is_start = |arg: &&String| !arg.starts_with('-') && !matches!(arg.as_str(), "(" | "!");
    let (starts, expression) = args.split_at(args.iter().take_while(is_start).count());
    let extended =
        find.args.iter().any(|arg| arg == "-E" || arg.ends_with("egrep") || arg == "posix-extended");
    let reaches = |start: &str| {
        let top = real_path(&root.join(&find.directory).join(start));
        match target.strip_prefix(&top) {
            Ok(way) => Search { expression, extended }.reaches(start, &top, way),
            // The analysis may know of a way there that is not seen here, such as a wildcard or `~`.
            Err(_) => top.starts_with(target) || !top.exists(),
        }
    };
    find.unknown || if starts.is_empty() { reaches(".") } else { starts.iter().any(|start| reaches(start)) }
}

/// A truth value that may be unknown. `min` is "and", and `max` is "or".
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Truth {
    No,
    Maybe,
    Yes,
}

impl Truth {
    fn of(fact: bool) -> Self {
        if fact { Self::Yes } else { Self::No }
    }

    fn negated(self) -> Self {
        if self == Self::Maybe { self } else { Self::of(self == Self::No) }
    }
}

#[derive(Clone, Copy)]
struct Search<'a> {
    expression: &'a [String],
    /// Whether a regular expression has its groups and choices unescaped.
    extended: bool,
}

impl Search<'_> {
    fn reaches(self, start: &str, top: &Path, way: &Path) -> bool {
        let mut steps: Vec<PathBuf> = way.ancestors().map(Path::to_owned).collect();
        steps.reverse();
        let on_the_way = steps.len();
        let inside = top.join(way).read_dir().into_iter().flatten().flatten();
        steps.extend(inside.map(|entry| way.join(entry.file_name())));
        for (number, step) in steps.iter().enumerate() {
            let Ok(metadata) = top.join(step).symlink_metadata() else { continue };
            let depth = step.components().count();
            let shown = if depth == 0 {
                start.into()
            } else {
                Path::new(start).join(step).to_string_lossy().into_owned()
            };
            let entry = Entry { shown, real: top.join(step), metadata };
            let mut visit =
                Visit { search: self, rest: self.expression, entry, nesting: 0, outcome: Outcome::default() };
            let Some(Outcome { acts, prunes }) = visit.run(depth) else { return true };
            if acts || (prunes && number < on_the_way) {
                return acts;
            }
        }
        false
    }

    fn has(self, words: &[&str]) -> bool {
        self.expression.iter().any(|word| words.contains(&word.as_str()))
    }

    fn number_after(self, option: &str) -> Option<usize> {
        self.expression.windows(2).rfind(|pair| pair[0] == option)?[1].parse().ok()
    }
}

struct Entry {
    /// As `find` prints it.
    shown: String,
    real: PathBuf,
    metadata: Metadata,
}

#[derive(Default)]
struct Outcome {
    /// An action may be taken on the entry.
    acts: bool,
    /// The search surely does not go below the entry.
    prunes: bool,
}

/// Evaluates the expression on one entry as it parses it. Each method is told whether evaluation gets as far
/// as its part, and gives none if that part is not understood.
struct Visit<'a> {
    search: Search<'a>,
    rest: &'a [String],
    entry: Entry,
    nesting: usize,
    outcome: Outcome,
}

impl<'a> Visit<'a> {
    fn run(&mut self, depth: usize) -> Option<Outcome> {
        let search = self.search;
        let in_range =
            search.number_after("-mindepth").unwrap_or(0)..=search.number_after("-maxdepth").unwrap_or(depth);
        let tested = Truth::of(in_range.contains(&depth));
        let matches = self.any(tested).filter(|_| self.rest.is_empty())?;
        let prints_matches = !search.has(&RUNNERS) && !search.has(&PRINTERS) && !search.has(&["-delete"]);
        Some(Outcome {
            acts: self.outcome.acts || (prints_matches && tested.min(matches) > Truth::No),
            prunes: self.outcome.prunes && !search.has(&["-depth", "-delete"]),
        })
    }

    fn any(&mut self, reached: Truth) -> Option<Truth> {
        let mut truth = self.all(reached)?;
        while self.takes(&["-o", "-or"]) {
            truth = truth.max(self.all(reached.min(truth.negated()))?);
        }
        Some(truth)
    }

    fn all(&mut self, reached: Truth) -> Option<Truth> {
        let (mut truth, mut negate) = (Truth::Yes, false);
        while self.rest.first().is_some_and(|word| !matches!(word.as_str(), "-o" | "-or" | ")")) {
            if self.takes(&["!", "-not"]) {
                negate = !negate;
            } else if !self.takes(&["-a", "-and"]) {
                let term = self.term(reached.min(truth))?;
                truth = truth.min(if std::mem::take(&mut negate) { term.negated() } else { term });
            }
        }
        Some(truth)
    }

    fn term(&mut self, reached: Truth) -> Option<Truth> {
        let word = self.word()?;
        self.outcome.acts |=
            reached > Truth::No && (word == "-delete" || RUNNERS.contains(&word) || PRINTERS.contains(&word));
        self.outcome.prunes |= reached == Truth::Yes && word == "-prune";
        Some(match word {
            "(" if self.nesting < MAX_NESTING => {
                self.nesting += 1;
                let inner = self.any(reached).filter(|_| self.takes(&[")"]))?;
                self.nesting -= 1;
                inner
            }
            "-delete" | "-print" | "-print0" | "-prune" | "-true" | "-depth" | "-xdev" | "-mount" => {
                Truth::Yes
            }
            "-false" => Truth::No,
            "-maxdepth" | "-mindepth" | "-printf" | "-regextype" => self.word().map(|_| Truth::Yes)?,
            "-empty" => Truth::of(self.entry.is_empty()),
            "-executable" | "-readable" | "-writable" | "-nouser" | "-nogroup" => Truth::Maybe,
            _ if RUNNERS.contains(&word) => {
                while !matches!(self.word()?, ";" | "+") {}
                Truth::Maybe
            }
            _ if WITH_ARGUMENT.split_whitespace().any(|test| test == word) => {
                self.word().map(|_| Truth::Maybe)?
            }
            _ => {
                let argument = self.word()?;
                self.entry.passes(word, argument, self.search.extended)?
            }
        })
    }

    fn word(&mut self) -> Option<&'a str> {
        self.rest.split_off_first().map(String::as_str)
    }

    fn takes(&mut self, words: &[&str]) -> bool {
        self.rest.first().is_some_and(|word| words.contains(&word.as_str())) && self.word().is_some()
    }
}

impl Entry {
    fn passes(&self, test: &str, argument: &str, extended: bool) -> Option<Truth> {
        let ignores_case = test.starts_with("-i");
        let fits = |text: &str| {
            let options = MatchOptions { case_sensitive: !ignores_case, ..MatchOptions::new() };
            // The matcher recurses once for each star, and knows no character classes.
            let plain = argument.len() <= 255 && !argument.contains("[:") && !argument.contains('\\');
            Some(
                Pattern::new(&argument.replace("[^", "[!"))
                    .ok()
                    .filter(|_| plain)?
                    .matches_with(text, options),
            )
        };
        let is_kind = |metadata: &Metadata| {
            let letter = [("f", metadata.is_file()), ("d", metadata.is_dir()), ("l", metadata.is_symlink())];
            letter.iter().any(|&(letter, is)| is && argument.split(',').any(|wanted| wanted == letter))
        };
        Some(Truth::of(match test {
            "-name" | "-iname" => fits(self.shown.trim_end_matches('/').rsplit('/').next()?)?,
            "-path" | "-ipath" | "-wholename" | "-iwholename" => fits(&self.shown)?,
            "-regex" | "-iregex" => {
                let pattern = if extended { argument.to_owned() } else { from_emacs(argument) };
                let regex =
                    RegexBuilder::new(&format!("^(?:{pattern})$")).case_insensitive(ignores_case).build();
                regex.ok()?.is_match(&self.shown)
            }
            // With `-L`, `-type` looks through a link too.
            "-type" | "-xtype" if self.metadata.is_symlink() => return Some(Truth::Maybe),
            "-type" | "-xtype" => is_kind(&self.metadata),
            "-size" => self.has_size(argument)?,
            _ => return None,
        }))
    }

    fn is_empty(&self) -> bool {
        match self.metadata.is_dir() {
            true => self.real.read_dir().is_ok_and(|mut entries| entries.next().is_none()),
            false => self.metadata.len() == 0,
        }
    }

    /// `find` rounds a size up to the unit before it compares.
    fn has_size(&self, argument: &str) -> Option<bool> {
        let units = [('c', 1), ('k', 1 << 10), ('M', 1 << 20), ('G', 1 << 30), ('b', 512)];
        let with_unit = units.iter().find_map(|&(letter, unit)| Some((argument.strip_suffix(letter)?, unit)));
        let (number, unit) = with_unit.unwrap_or((argument, 512));
        let (size, wanted) =
            (self.metadata.len().div_ceil(unit), number.trim_start_matches(['+', '-']).parse().ok()?);
        Some(match number.chars().next()? {
            '+' => size > wanted,
            '-' => size < wanted,
            _ => size == wanted,
        })
    }
}

/// In `find`'s default syntax, groups and choices are special only when they are escaped.
fn from_emacs(pattern: &str) -> String {
    let (mut usual, mut escaped) = (String::new(), false);
    for character in pattern.chars() {
        if character == '\\' && !escaped {
            escaped = true;
            continue;
        }
        usual.extend((std::mem::take(&mut escaped) != "()|{}".contains(character)).then_some('\\'));
        usual.push(character);
    }
    usual
}
