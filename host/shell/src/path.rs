//! A path that a call reads or writes.

use std::ops::Not;

use glob::{MatchOptions, Pattern};
use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Location {
    Inside,
    Outside,
    #[default]
    Unknown,
}

/// Whether a call reaches a given file or folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Touch {
    No,
    /// The text does not say.
    Maybe,
    /// It names the target, something in it, a wildcard that fits it, or a whole tree that holds it.
    Yes,
}

/// Guests parse its JSON, so a field may be added but never changed. One at its default is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Path {
    /// Relative to the root when it is inside the workspace, which itself is `.`.
    #[serde(rename = "path")]
    pub text: String,
    pub location: Location,
    /// It holds a part, starting with `$`, that only running the command would give.
    #[serde(skip_serializing_if = "Not::not")]
    pub unknown: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub glob: bool,
    /// All that lies below it is meant too.
    #[serde(skip_serializing_if = "Not::not")]
    pub recursive: bool,
    /// The write removes it or moves it away.
    #[serde(skip_serializing_if = "Not::not")]
    pub deletes: bool,
    /// The write changes what is there, as an edit or `>>` does, and does not start afresh.
    #[serde(skip_serializing_if = "Not::not")]
    pub amends: bool,
    /// The index of the shell command that uses it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<u32>,
    /// With links followed and `..` removed. It is absolute if the root is known.
    #[serde(skip)]
    pub full: String,
    /// The absolute path whose links decide where this one leads.
    #[serde(skip)]
    pub(crate) lead: Option<String>,
    /// Only some of what lies below it is meant, as when an archive is unpacked there.
    #[serde(skip)]
    pub(crate) sparse: bool,
    /// The entry that is meant instead if it is a folder, as for the last operand of `cp`.
    #[serde(skip)]
    pub(crate) entry: Option<String>,
}

impl Path {
    /// `target` is in the form of [`full`](Self::full).
    pub(crate) fn touches(&self, target: &str) -> Touch {
        let anchor = |path: &str| path.chars().next().filter(|first| matches!(first, '/' | '~'));
        if self.unknown || anchor(&self.full) != anchor(target) {
            return Touch::Maybe;
        }
        let mut own = components(&self.full).chain(self.entry.as_deref().filter(|_| target != self.full));
        for (depth, name) in components(target).enumerate() {
            match own.next() {
                None if self.sparse => return Touch::Maybe,
                None if self.recursive => return Touch::Yes,
                None => return Touch::No,
                Some("**") if self.glob => {
                    // A search by name may still find something inside a folder of another name.
                    let fits = |last| components(target).skip(depth).any(|name| fits(last, name, true));
                    return if own.last().is_none_or(fits) { Touch::Yes } else { Touch::Maybe };
                }
                Some(part) if part == name || (self.glob && fits(part, name, false)) => {}
                Some(part) if self.entry.as_deref() == Some(part) && fits(part, name, false) => {
                    return Touch::Maybe;
                }
                Some(_) => return Touch::No,
            }
        }
        Touch::Yes
    }
}

pub(crate) fn components(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !matches!(*part, "" | "."))
}

fn fits(pattern: &str, name: &str, hidden_too: bool) -> bool {
    let options = MatchOptions { require_literal_leading_dot: !hidden_too, ..MatchOptions::new() };
    // The matcher recurses once for each star, and knows no character classes.
    pattern.len() > 255
        || pattern.contains("[:")
        || Pattern::new(&pattern.replace("[^", "[!"))
            .map_or(true, |pattern| pattern.matches_with(name, options))
}
