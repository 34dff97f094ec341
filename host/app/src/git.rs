//! Runs git, and reads its log of the moves of `HEAD`. No command here runs a hook of the repository's.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The reflog's words for a commit whose content was written here. A merge or a pick repeats another's.
const AUTHORING: [&str; 5] = ["commit", "commit (initial)", "commit (amend)", "am", "revert"];

pub fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    command.args(["--no-optional-locks", "--literal-pathspecs", "--no-replace-objects"]);
    command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]);
    command.args(arguments).current_dir(folder).stdin(Stdio::null());
    command
}

/// What a command prints, or None if it fails. An agent can write the repository's settings, so a process
/// that works for a confined agent confines git in the same way.
pub fn output(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let mut command = command(folder, arguments);
    sprag_confine::confine_like_agent(&mut command).ok()?;
    let output = command.output().ok()?;
    output.status.success().then_some(output.stdout)
}

pub fn text(folder: &Path, arguments: &[&str]) -> Option<String> {
    String::from_utf8(output(folder, arguments)?).ok()
}

/// Without its last newline. None if the command prints nothing.
pub fn line(folder: &Path, arguments: &[&str]) -> Option<String> {
    Some(text(folder, arguments)?.strip_suffix('\n')?.to_owned())
}

/// One move of `HEAD`.
pub struct Move {
    pub from: String,
    pub commit: String,
    /// In seconds from 1970.
    pub time: u64,
    /// Such as `commit (amend)` or `pull --rebase (pick)`.
    pub action: String,
}

impl Move {
    /// From `OLD NEW WHO TIME ZONE<tab>ACTION: SUBJECT`.
    fn parse(line: &str) -> Option<Self> {
        let (facts, subject) = line.split_once('\t')?;
        let is_id = |word: &&str| word.bytes().all(|byte| byte.is_ascii_hexdigit());
        let mut ids = facts.split(' ').take_while(is_id).map(str::to_owned);
        let (from, commit, time) = (ids.next()?, ids.next()?, facts.rsplit(' ').nth(1)?.parse().ok()?);
        let action = subject.split(':').next()?.to_owned();
        (from.len() == commit.len()).then_some(Self { from, commit, time, action })
    }

    pub fn is_authored(&self) -> bool {
        AUTHORING.contains(&self.action.as_str())
    }
}

/// The git folder of the work tree that holds `root`.
fn own_folder(root: &Path) -> Option<PathBuf> {
    let marker = root.ancestors().map(|folder| folder.join(".git")).find(|marker| marker.exists())?;
    Some(match marker.is_file() {
        true => marker.with_file_name(fs::read_to_string(&marker).ok()?.strip_prefix("gitdir: ")?.trim_end()),
        false => marker,
    })
}

/// The length of the reflog, and its bytes from `position` on. Reading the file costs far less than starting git.
fn reflog(root: &Path, position: u64) -> Option<(u64, Vec<u8>)> {
    let (folder, mut rest) = (own_folder(root)?, Vec::new());
    let Some(path) = Some(folder.join("logs/HEAD")).filter(|path| path.is_file()) else {
        let log = folder.join("reftable").is_dir().then(|| as_a_file(root))??;
        return Some((
            log.len() as u64,
            log.as_bytes().get(position as usize..).unwrap_or_default().to_vec(),
        ));
    };
    let mut log = File::open(path).ok()?;
    let length = log.metadata().ok()?.len();
    log.seek(SeekFrom::Start(position.min(length))).and_then(|_| log.read_to_end(&mut rest)).ok()?;
    Some((length, rest))
}

/// A repository with the reftable format has no such file, so git is asked for its lines.
fn as_a_file(root: &Path) -> Option<String> {
    let said = output(root, &["reflog", "--date=unix", "--format=%H %gd %gs", "--no-show-signature"])?;
    let (said, mut log, mut from) = (String::from_utf8_lossy(&said), String::new(), None);
    for entry in said.lines().rev() {
        let (commit, rest) = entry.split_once(" HEAD@{")?;
        let (time, subject) = rest.split_once("} ")?;
        log += &format!("{} {commit} - {time} +0000\t{subject}\n", from.replace(commit).unwrap_or(commit));
    }
    Some(log)
}

/// A mark for [`moves_since`].
pub fn position(root: &Path) -> u64 {
    reflog(root, u64::MAX).map_or(0, |(length, _)| length)
}

/// Oldest first.
pub fn moves_since(root: &Path, position: u64) -> Vec<Move> {
    let (_, added) = reflog(root, position).unwrap_or_default();
    String::from_utf8_lossy(&added).lines().filter_map(Move::parse).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_lists_the_same_moves_as_its_file_holds() {
        let folder = tempfile::tempdir().unwrap();
        let commit = [
            "-c",
            "user.name=a b",
            "-c",
            "user.email=a@example.org",
            "commit",
            "--allow-empty",
            "-m",
            "x: y",
        ];
        for arguments in [&["init"][..], &commit, &commit, &["checkout", "HEAD~"]] {
            output(folder.path(), arguments).unwrap();
        }
        let facts = |it: Move| (it.from, it.commit, it.time, it.action);
        let listed = as_a_file(folder.path()).unwrap();
        let listed: Vec<_> = listed.lines().filter_map(Move::parse).map(facts).skip(1).collect();
        assert_eq!(listed, Vec::from_iter(moves_since(folder.path(), 0).into_iter().map(facts).skip(1)));
        assert_eq!(Vec::from_iter(listed.iter().map(|it| it.3.as_str())), ["commit", "checkout"]);
    }
}
