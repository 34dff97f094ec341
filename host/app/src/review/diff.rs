//! What an edit changes in a module's files.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use similar::TextDiff;
use sprag_model::Package;

/// After this, a file's diff is still right but no longer the shortest.
const PATIENCE: Duration = Duration::from_millis(200);

/// A unified diff. The entry files are compared whatever their names, and come first.
pub fn between(old: Option<&Package>, new: &Package) -> String {
    let (before, after) = (old.map(files).unwrap_or_default(), files(new));
    let paths: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let of_file = |path: &Option<&str>| {
        let (name, sides) =
            (path.unwrap_or(&new.entry), [&before, &after].map(|side| side.get(path).copied()));
        match sides.map(|side| str::from_utf8(side.unwrap_or_default())) {
            _ if sides[0] == sides[1] => String::new(),
            [Ok(before), Ok(after)] => unified(name, before, after),
            _ => format!("The binary file {name} differs.\n"),
        }
    };
    paths.into_iter().map(of_file).collect()
}

pub(crate) fn unified(path: &str, before: &str, after: &str) -> String {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(before, after);
    diff.unified_diff().header(&format!("a/{path}"), &format!("b/{path}")).to_string()
}

fn files(package: &Package) -> BTreeMap<Option<&str>, &[u8]> {
    let files = package.files.iter();
    files.map(|(path, content)| ((*path != package.entry).then_some(&**path), &content[..])).collect()
}
