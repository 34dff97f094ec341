//! Which sessions may have changed a work tree, so that one that only read is not blamed for another's work.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use sprag_model::{Call, Digest};

use super::tree::{Archive, digest_of};

/// Tools and programs that change no file, unless a shell redirects their output.
const READING_TOOLS: [&str; 5] = ["todowrite", "update_plan", "webfetch", "websearch", "web_search"];
const READING_PROGRAMS: [&str; 11] =
    ["cat", "cd", "echo", "grep", "head", "ls", "pwd", "rg", "stat", "tail", "wc"];
const READING_GIT: [&str; 5] = ["blame", "diff", "log", "show", "status"];

/// A call that is not known may.
pub fn may_write(call: &Call) -> bool {
    if !sprag_shell::is_known(&call.tool) {
        return !READING_TOOLS.iter().any(|tool| call.tool.eq_ignore_ascii_case(tool));
    }
    let effects = sprag_shell::analyse(&call.tool, &call.input, sprag_shell::Place::default());
    let only_reads = |command: &sprag_shell::Command| match command.program.as_str() {
        "git" => command.subcommand().is_some_and(|word| READING_GIT.contains(&word)),
        program => READING_PROGRAMS.contains(&program),
    };
    effects.opaque() || !effects.writes.is_empty() || !effects.commands.iter().all(only_reads)
}

/// Each session has an empty file for each work tree, whose time is that of its last call that may write.
pub fn note(archive: &Archive, root: &Path, episode: &str) -> io::Result<()> {
    let folder = archive.path("writers", digest_of(&root));
    fs::create_dir_all(&folder)?;
    File::create(folder.join(Digest::of(episode).hex()))?.set_modified(SystemTime::now())
}

/// Whether other sessions have made such calls since that time, and this one has not.
pub fn are_only_others(archive: &Archive, root: &Path, episode: &str, since: SystemTime) -> bool {
    let marks = fs::read_dir(archive.path("writers", digest_of(&root))).into_iter().flatten().flatten();
    let is_recent = |mark: &fs::DirEntry| {
        mark.metadata().and_then(|found| found.modified()).is_ok_and(|time| time >= since)
    };
    let writers: Vec<_> = marks.filter(is_recent).map(|mark| mark.file_name()).collect();
    !writers.is_empty() && !writers.contains(&Digest::of(episode).hex().into())
}
