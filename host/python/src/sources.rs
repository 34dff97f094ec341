//! The files that the interpreter is made from, which the binary carries.

use include_dir::{Dir, DirEntry, include_dir};

static CARRIED: Dir = include_dir!("$CARGO_MANIFEST_DIR/carried");

/// Where each carried folder goes in a build folder. The first that fits counts.
const PLACES: [(&str, &str); 4] = [
    ("guest/", "wit/deps/guest/"),
    ("interpreter/wit/", "wit/"),
    ("interpreter/", "app/"),
    ("sprag/", "app/sprag/"),
];

/// The SDK's client for live agents, of no use in wasm.
const CLIENT: &str = "sprag/client";

/// Every input of the build, by its path in the build folder, in a fixed order.
pub(crate) fn files() -> impl Iterator<Item = (String, &'static [u8])> {
    let mut folders = vec![CARRIED.entries().iter()];
    let all = std::iter::from_fn(move || {
        loop {
            match folders.last_mut()?.next() {
                Some(DirEntry::File(file)) => return Some(file),
                Some(DirEntry::Dir(folder)) => folders.push(folder.entries().iter()),
                None => _ = folders.pop(),
            }
        }
    });
    all.filter_map(|file| {
        let path = file.path().to_str()?;
        let wanted =
            !path.starts_with(CLIENT) && [".py", ".wit", ".wat"].iter().any(|kind| path.ends_with(kind));
        let placed =
            PLACES.iter().find_map(|(from, to)| Some(format!("{to}{}", path.strip_prefix(from)?)))?;
        wanted.then_some((placed, file.contents()))
    })
}

/// The package `sprag_runner`, by relative path. It scores a test file under CPython 3.10 or later
/// exactly as the sandbox does. With the files in a folder on `PYTHONPATH`, run:
///
/// ```text
/// python3 -m sprag_runner MODULE_FOLDER ENTRY_FILE RESULT_FILE
/// ```
///
/// The result file gets `{"score": 0.25, "reason": ".."}` or `{"fault": ".."}`. If the entry has no
/// tests, the process becomes `python3 ENTRY_FILE` and writes none: its exit code or its
/// [reward file](crate::reward) is the verdict.
pub fn runner_files() -> impl Iterator<Item = (String, &'static [u8])> {
    files().filter_map(|(path, content)| {
        path.strip_prefix("app/")
            .filter(|path| path.starts_with("sprag_runner/"))
            .map(|path| (path.into(), content))
    })
}
