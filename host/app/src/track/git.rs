//! What git says of a work tree. No command here runs a hook of the repository's.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::disk::{Files, Place};

/// The reflog's words for a commit whose content was written here. A merge or a pick repeats another's.
const AUTHORING: [&str; 5] = ["commit", "commit (initial)", "commit (amend)", "am", "revert"];

/// One move of `HEAD`.
pub struct Move {
    pub commit: String,
    pub is_authored: bool,
}

/// The file in which git logs each move of `HEAD`. Reading it costs far less than starting git.
fn reflog(root: &Path) -> Option<PathBuf> {
    let marker = root.ancestors().map(|folder| folder.join(".git")).find(|marker| marker.exists())?;
    let folder = match marker.is_file() {
        true => marker.with_file_name(fs::read_to_string(&marker).ok()?.strip_prefix("gitdir: ")?.trim_end()),
        false => marker,
    };
    Some(folder.join("logs/HEAD")).filter(|log| log.is_file())
}

/// A mark for [`moves_since`].
pub fn position(root: &Path) -> u64 {
    reflog(root).and_then(|log| log.metadata().ok()).map_or(0, |found| found.len())
}

pub fn moves_since(root: &Path, position: u64) -> Vec<Move> {
    let read = || {
        let (mut log, mut added) = (File::open(reflog(root)?).ok()?, Vec::new());
        log.seek(SeekFrom::Start(position)).and_then(|_| io::copy(&mut log, &mut added)).ok()?;
        Some(added)
    };
    // Each line is `OLD NEW WHO WHEN<tab>ACTION: SUBJECT`.
    let parse = |line: &str| {
        let (commit, action) = (line.split(' ').nth(1)?, line.split_once('\t')?.1.split(':').next()?);
        let is_authored = AUTHORING.contains(&action);
        commit
            .bytes()
            .all(|byte| byte.is_ascii_hexdigit())
            .then(|| Move { commit: commit.into(), is_authored })
    };
    String::from_utf8_lossy(&read().unwrap_or_default()).lines().filter_map(parse).collect()
}

/// The lines that `commit` removes from these paths, and those that it adds.
pub fn differing(root: &Path, commit: &str, paths: &[PathBuf]) -> [Vec<String>; 2] {
    let mut command = command(root, &["diff-tree", "-p", "-U0", "--root", "--no-commit-id"]);
    command.args(["--output-indicator-old=<", "--output-indicator-new=>", commit, "--"]);
    let patch = output(command.args(paths.iter().filter_map(|path| path.strip_prefix(root).ok())));
    let patch = String::from_utf8_lossy(patch.as_deref().unwrap_or_default());
    ['<', '>'].map(|sign| patch.lines().filter_map(|line| line.strip_prefix(sign)).map(Into::into).collect())
}

/// Whether `HEAD` has each file that differs between `before` and `after` just as `after` has it.
pub fn head_holds(root: &Path, place: &Place, before: &Files, after: &Files) -> bool {
    let mut changed =
        before.0.keys().chain(after.0.keys()).filter(|name| before.0.get(*name) != after.0.get(*name));
    changed.all(|name| {
        place.file(name).strip_prefix(root).is_ok_and(|within| {
            let committed = git(root, &["cat-file", "blob", &format!("HEAD:./{}", within.display())]);
            committed.as_deref() == after.0.get(name).map(|content| &content[..])
        })
    })
}

/// The newest commit that changed the place.
pub fn last_commit(root: &Path, place: &Place) -> Option<String> {
    line(root, &["rev-list", "-1", "--abbrev-commit", "HEAD", "--", place.path.to_str()?])
}

/// What a command prints, if that is one line.
pub fn line(folder: &Path, arguments: &[&str]) -> Option<String> {
    let said = String::from_utf8(git(folder, arguments)?).ok()?;
    Some(said.strip_suffix('\n')?.to_owned())
}

/// None if it fails.
pub fn git(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    output(&mut command(folder, arguments))
}

fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    command.args(["--no-optional-locks", "--literal-pathspecs"]);
    command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]);
    command.args(arguments).current_dir(folder).stdin(Stdio::null());
    command
}

fn output(command: &mut Command) -> Option<Vec<u8>> {
    sprag_confine::confine_like_agent(command).ok()?;
    let output = command.output().ok()?;
    output.status.success().then_some(output.stdout)
}
