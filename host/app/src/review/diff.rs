//! What an edit changes in a module's files.

use std::time::Duration;

use similar::TextDiff;
use sprag_model::Package;

/// After this, a file's diff is still right but no longer the shortest.
const PATIENCE: Duration = Duration::from_millis(200);

/// A unified diff.
pub fn between(old: Option<&Package>, new: &Package) -> String {
    let of_file = |(path, sides): (&str, [&[u8]; 2])| match sides.map(str::from_utf8) {
        [Ok(before), Ok(after)] => unified(path, before, after),
        _ => format!("The binary file {path} differs.\n"),
    };
    new.changes(old).into_iter().map(of_file).collect()
}

pub(crate) fn unified(path: &str, before: &str, after: &str) -> String {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(before, after);
    diff.unified_diff().header(&format!("a/{path}"), &format!("b/{path}")).to_string()
}
