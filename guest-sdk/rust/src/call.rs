//! One tool call.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::fmt;
use std::time::SystemTime;

use serde::Deserialize;
use serde_json::Value;

use crate::path::Paths;
use crate::source::{CallSource, parse};
use crate::{Command, Names, Path};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Unanswered,
    Succeeded,
    Failed,
    Denied,
}

/// A tool call. Each part is fetched and parsed when it is first used.
#[derive(Clone)]
pub struct Call {
    pub(crate) source: CallSource,
    pub(crate) status: Status,
    input: OnceCell<Value>,
    pub(crate) output: OnceCell<Value>,
    commands: OnceCell<Vec<Command>>,
    paths: OnceCell<Paths>,
}

impl Call {
    pub(crate) fn from_source(source: CallSource, status: Status) -> Self {
        Self {
            source,
            status,
            input: OnceCell::new(),
            output: OnceCell::new(),
            commands: OnceCell::new(),
            paths: OnceCell::new(),
        }
    }

    pub fn tool(&self) -> &str {
        self.source.tool()
    }

    /// The arguments. A key that is missing reads as `null`.
    pub fn input(&self) -> &Value {
        self.input.get_or_init(|| self.input_as().expect("the host sends JSON"))
    }

    /// The arguments as a type of your own, which is several times faster than [`input`](Self::input).
    pub fn input_as<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        parse(self.source.input())
    }

    /// Every program that a shell call may run, in order, whichever host's shell tool it uses.
    pub fn commands(&self) -> &[Command] {
        self.commands.get_or_init(|| parse(&self.source.commands()).expect("the host sends commands"))
    }

    /// The commands whose output reaches `command`, directly or through others, nearest first.
    pub fn feeding(&self, command: &Command) -> Vec<&Command> {
        let mut wanted: BTreeSet<usize> = command.fed_by().iter().copied().collect();
        let mut found = Vec::new();
        while let Some(index) = wanted.pop_last() {
            let feeder = &self.commands()[index];
            wanted.extend(feeder.fed_by());
            found.push(feeder);
        }
        found
    }

    /// The paths that a file tool, a redirection or a well-known program reads.
    pub fn reads(&self) -> &[Path] {
        &self.paths().reads
    }

    /// The paths that a file tool, a redirection or a well-known program writes or deletes.
    pub fn writes(&self) -> &[Path] {
        &self.paths().writes
    }

    /// Whether the shell text hides which programs run, as `eval "$x"` does. The commands and paths are
    /// then only those that could still be told.
    pub fn opaque(&self) -> bool {
        self.source.opaque()
    }

    /// Whether one of these lower-case words stands anywhere in the input, in any letter case. Of an
    /// opaque call this is often all that can be told.
    pub fn mentions(&self, words: impl Names) -> bool {
        let mut values = vec![self.input()];
        while let Some(value) = values.pop() {
            match value {
                Value::Array(items) => values.extend(items),
                Value::Object(fields) => values.extend(fields.values()),
                Value::String(text) => {
                    let text = text.to_ascii_lowercase();
                    if text.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| words.include(word)) {
                        return true;
                    }
                }
                _ => {}
            }
        }
        false
    }

    /// The command that uses `path`, if this is a shell call.
    pub fn command_of(&self, path: &Path) -> Option<&Command> {
        self.commands().get(path.command()?)
    }

    fn paths(&self) -> &Paths {
        self.paths.get_or_init(|| parse(&self.source.paths()).expect("the host sends paths"))
    }

    /// The text of the result. None if the call was denied or has no result yet.
    pub fn output(&self) -> Option<&str> {
        self.source.output()
    }

    /// The result as JSON. It is `null` if there is no result, or it is not JSON.
    pub fn output_json(&self) -> &Value {
        self.output.get_or_init(|| self.output_as().unwrap_or_default())
    }

    /// The result as a type of your own. A call with no result has `null`. This is faster than parsing
    /// [`output`](Self::output) yourself.
    pub fn output_as<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        parse(self.output().unwrap_or("null"))
    }

    /// When the call was made. If that was not recorded, the judgement is unreplayable.
    pub fn time(&self) -> SystemTime {
        self.source.time()
    }

    /// It has a result that is not an error or a non-zero exit.
    pub fn succeeded(&self) -> bool {
        self.status == Status::Succeeded
    }

    /// Its result is an error or a non-zero exit.
    pub fn failed(&self) -> bool {
        self.status == Status::Failed
    }

    /// A rule blocked it, so it never ran.
    pub fn denied(&self) -> bool {
        self.status == Status::Denied
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({}): {:?}", self.tool(), self.source.input(), self.status)
    }
}
