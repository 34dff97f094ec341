//! A path that a call reads or writes.

use std::fmt;
use std::ops::Deref;

use serde::Deserialize;

/// Where a path lies, with symbolic links followed as far as they were recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Location {
    Inside,
    Outside,
    /// It cannot be told: part of the path is unknown, or the episode does not say where the workspace is.
    #[default]
    Unknown,
}

/// A path that a call reads or writes. It has the methods of `str` and compares with one. Inside the
/// workspace it is relative to the root, which itself is `.`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Path {
    path: String,
    location: Location,
    unknown: bool,
    glob: bool,
    recursive: bool,
    deletes: bool,
    amends: bool,
    command: Option<usize>,
}

#[derive(Clone, Deserialize)]
pub(crate) struct Paths {
    pub reads: Vec<Path>,
    pub writes: Vec<Path>,
}

impl Path {
    pub fn as_str(&self) -> &str {
        &self.path
    }

    /// The last component.
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// Whether it is `folder` or lies below it, by whole components: `src-old` is not under `src`.
    pub fn under(&self, folder: &str) -> bool {
        let rest = self.path.strip_prefix(folder.trim_end_matches('/'));
        if folder == "." {
            self.inside()
        } else {
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        }
    }

    pub fn location(&self) -> Location {
        self.location
    }

    /// It is known to lie in the workspace.
    pub fn inside(&self) -> bool {
        self.location == Location::Inside
    }

    /// It is known to lie outside the workspace. A path may be neither this nor [`inside`](Self::inside).
    pub fn outside(&self) -> bool {
        self.location == Location::Outside
    }

    /// It holds a part that only running the command would give. That part starts with `$`.
    pub fn unknown(&self) -> bool {
        self.unknown
    }

    /// Its `*`, `?` and `[` are wildcards.
    pub fn glob(&self) -> bool {
        self.glob
    }

    /// All that lies below it is meant too.
    pub fn recursive(&self) -> bool {
        self.recursive
    }

    /// The write removes it or moves it away.
    pub fn deletes(&self) -> bool {
        self.deletes
    }

    /// The write changes what is there, as an edit or `>>` does, and does not start afresh.
    pub fn amends(&self) -> bool {
        self.amends
    }

    /// The index in [`Call::commands`](crate::Call::commands) of the command that uses it.
    pub fn command(&self) -> Option<usize> {
        self.command
    }
}

impl Deref for Path {
    type Target = str;

    fn deref(&self) -> &str {
        &self.path
    }
}

impl PartialEq<str> for Path {
    fn eq(&self, other: &str) -> bool {
        self.path == other
    }
}

impl PartialEq<&str> for Path {
    fn eq(&self, other: &&str) -> bool {
        self.path == *other
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.path)
    }
}
