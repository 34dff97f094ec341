//! A module's files, against those of the module that it replaces.

use std::time::Duration;

use serde::Serialize;
use similar::{ChangeTag, TextDiff};
use sprag_model::Package;
use sprag_model::text::clip;

const CONTEXT_LINES: usize = 5;
const LINE_CHARS: usize = 1000;
/// After this, a file's diff is still right but no longer the shortest.
const PATIENCE: Duration = Duration::from_millis(200);
/// About what a line or a file adds to the page besides its text.
const OVERHEAD_BYTES: usize = 16;

#[derive(Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    /// Those that differ, with the entry file first.
    files: Vec<File>,
    /// How many lines did not fit.
    left_out: usize,
    /// The module came without its source.
    sourceless: bool,
}

#[derive(Debug, PartialEq, Serialize)]
struct File {
    path: String,
    /// None where it is not text.
    hunks: Option<Vec<Vec<Line>>>,
}

/// The sign, the line's number on its own side, and its text.
type Line = (char, usize, String);

pub fn between(old: Option<&Package>, new: &Package, mut room: usize) -> Diff {
    let mut diff = Diff { sourceless: new.entry.is_empty(), ..Diff::default() };
    // Once something does not fit, nothing after it is shown, so no hole is left unmarked.
    let mut fits = |text: &str| {
        let left = room.checked_sub(text.len() + OVERHEAD_BYTES);
        room = left.unwrap_or(0);
        left.is_some()
    };
    for (path, sides) in new.changes(old) {
        let shown = fits(path);
        let [before, after] = sides.map(|file| str::from_utf8(file).ok());
        let mut hunks = before.zip(after).map(|(before, after)| hunks(before, after));
        for hunk in hunks.iter_mut().flatten() {
            diff.left_out += hunk.extract_if(.., |(.., text)| !fits(text)).count();
        }
        hunks.iter_mut().for_each(|hunks| hunks.retain(|hunk| !hunk.is_empty()));
        diff.files.extend(shown.then(|| File { path: path.to_owned(), hunks }));
    }
    diff
}

fn hunks(before: &str, after: &str) -> Vec<Vec<Line>> {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(before, after);
    let line = |change: similar::Change<&str>| {
        let sign = match change.tag() {
            ChangeTag::Equal => ' ',
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
        };
        let index = change.new_index().or(change.old_index()).unwrap_or_default();
        (sign, index + 1, clip(change.value().trim_end_matches(['\r', '\n']), LINE_CHARS).into_owned())
    };
    let hunk = |ops: &Vec<_>| ops.iter().flat_map(|op| diff.iter_changes(op)).map(line).collect();
    diff.grouped_ops(CONTEXT_LINES).iter().map(hunk).collect()
}

#[cfg(test)]
mod tests {
    use sprag_model::{Bytes, Runtime};

    use super::*;

    fn package(files: &[(&str, &'static [u8])]) -> Package {
        let entry = files[0].0.to_owned();
        let files = files.iter().map(|&(path, content)| (path.to_owned(), Bytes::from_static(content)));
        Package { runtime: Runtime::Wasm, entry, files: files.collect() }
    }

    #[test]
    fn only_what_differs_is_shown_with_the_entry_first() {
        let old = package(&[("renamed.rs", b"a\nb\n"), ("same", b"x"), ("gone", b"y\n")]);
        let new = package(&[("rule.rs", b"a\nc\n"), ("same", b"x"), ("data", b"\xff")]);
        let expected = serde_json::json!([
            {"path": "rule.rs", "hunks": [[[" ", 1, "a"], ["-", 2, "b"], ["+", 2, "c"]]]},
            {"path": "data", "hunks": null},
            {"path": "gone", "hunks": [[["-", 1, "y"]]]},
        ]);
        assert_eq!(serde_json::json!(between(Some(&old), &new, 1000).files), expected);
    }

    #[test]
    fn lines_that_do_not_fit_are_counted() {
        let diff = between(None, &package(&[("rule.rs", b"a\nlong line\nb\n"), ("z", b"c\n")]), 60);
        assert_eq!((diff.files.len(), diff.left_out), (1, 3));
    }
}
