//! One program that a shell call runs.

use std::fmt;

use serde::Deserialize;

/// One name or several: `"-f"` or `["-f", "--force"]`.
pub trait Names {
    fn include(&self, name: &str) -> bool;
}

impl Names for str {
    fn include(&self, name: &str) -> bool {
        self == name
    }
}

impl Names for [&str] {
    fn include(&self, name: &str) -> bool {
        self.contains(&name)
    }
}

impl<const N: usize> Names for [&str; N] {
    fn include(&self, name: &str) -> bool {
        self.contains(&name)
    }
}

impl<T: Names + ?Sized> Names for &T {
    fn include(&self, name: &str) -> bool {
        (**self).include(name)
    }
}

/// One program that a shell call runs. `sudo git push` gives two: `sudo`, then `git push`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Command {
    program: String,
    args: Vec<String>,
    flags: Vec<String>,
    values: Vec<(String, String)>,
    operands: Vec<usize>,
    directory: String,
    unknown: bool,
    fed_by: Vec<usize>,
    runs_input: bool,
}

impl Command {
    /// The base name: `git` for `/usr/bin/git`.
    pub fn program(&self) -> &str {
        &self.program
    }

    /// The words after the program, expanded and without their quotes.
    pub fn args(&self) -> &[String] {
        &self.args
    }

    /// The first operand: `push` in `git -C repo push origin`.
    pub fn subcommand(&self) -> Option<&str> {
        self.operands().next()
    }

    /// The arguments that are neither flags nor their values, starting with the subcommand.
    pub fn operands(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator + Clone {
        self.operands.iter().map(|&index| self.args[index].as_str())
    }

    /// One for each option: `-rf` gives `-r` and `-f`, and `--depth=1` gives `--depth`.
    pub fn flags(&self) -> &[String] {
        &self.flags
    }

    /// Whether it has one of these flags: `has_flag("-n")` or `has_flag(["-f", "--force"])`.
    pub fn has_flag(&self, names: impl Names) -> bool {
        self.flags.iter().any(|flag| names.include(flag))
    }

    /// The last value given to one of these flags.
    pub fn value(&self, names: impl Names) -> Option<&str> {
        self.values.iter().rfind(|(flag, _)| names.include(flag)).map(|(_, value)| value.as_str())
    }

    /// The directory that it runs in, written as a [`Path`](crate::Path) is: `.` is the workspace.
    pub fn directory(&self) -> &str {
        if self.directory.is_empty() { "." } else { &self.directory }
    }

    /// Whether a word holds a part that only running the command would give. That part starts with `$`.
    pub fn unknown(&self) -> bool {
        self.unknown
    }

    /// The indexes of the commands whose output it gets directly, by a pipe, a substitution or a
    /// variable. [`Call::feeding`](crate::Call::feeding) follows them.
    pub fn fed_by(&self) -> &[usize] {
        &self.fed_by
    }

    /// Whether it runs what it is fed as code, as the shell does in `curl … | sh`.
    pub fn runs_input(&self) -> bool {
        self.runs_input
    }
}

/// The program and its arguments, for use in a reason.
impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.program)?;
        self.args.iter().try_for_each(|arg| write!(f, " {arg}"))
    }
}
