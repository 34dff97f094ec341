//! What others changed during a turn, which is therefore counted as there from its start.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use super::tree::{Archive, Node, Tree, set};
use crate::git::{self, Move};

/// The steps of git's reflog that bring in other commits.
const BRINGERS: [&str; 4] = ["pull", "merge", "rebase", "checkout"];
/// How much of the end of the reflog is read. A mark from the turn's start would not do, as `git gc` shortens it.
const REFLOG_BYTES: u64 = 256 << 10;

/// Whether the file was written or deleted after the agent was last heard.
pub fn is_users_edit(root: &Path, path: &str, last_heard: SystemTime) -> bool {
    let heard = last_heard.duration_since(UNIX_EPOCH).unwrap_or_default();
    // The time of a file that was deleted is that of the nearest folder above it.
    let found = root.join(path).ancestors().find_map(|path| path.symlink_metadata().ok());
    found.is_some_and(|found| {
        (found.ctime(), found.ctime_nsec()) > (heard.as_secs().cast_signed(), heard.subsec_nanos().into())
    })
}

/// Takes into `start` what a pull, merge, rebase or change of branch has brought since the time `since`, in
/// seconds from 1970. Commits that were made here since then are the agent's, however they arrive.
pub fn add_pulled(archive: &Archive, start: &mut Tree, root: &Path, since: u64) -> Option<()> {
    let text = |arguments: &[&str]| git::text(root, arguments);
    let mut steps = git::moves_since(root, git::position(root).saturating_sub(REFLOG_BYTES));
    steps.retain(|step| step.time >= since);
    let own = steps.iter().filter(|step| step.action.starts_with("commit"));
    let own: BTreeSet<_> = own.map(|step| step.commit.as_str()).collect();
    let brings = |step: &&Move| BRINGERS.iter().any(|bringer| step.action.starts_with(bringer));
    for step in steps.iter().filter(brings) {
        // A rebase picks commits anew, under other names.
        if step.action.ends_with("(pick)") && !own.is_empty() {
            continue;
        }
        let brought = text(&["rev-list", &format!("{}..{}", step.from, step.commit)])?;
        if brought.lines().any(|commit| own.contains(commit)) {
            continue;
        }
        let changes = text(&["diff-tree", "-r", "-z", "--relative", &step.from, &step.commit])?;
        for [facts, path] in changes.split('\0').collect::<Vec<_>>().as_chunks().0 {
            let [old_mode, mode, old_blob, blob, _] = facts.split(' ').collect::<Vec<_>>()[..] else {
                continue;
            };
            let node = |mode: &str, blob: &str| {
                let kept =
                    || archive.put_content(path, &git::output(root, &["cat-file", "blob", blob])?).ok();
                Some(match mode.trim_start_matches(':') {
                    "100644" => Some(Node::File(kept()?)),
                    "100755" => Some(Node::Program(kept()?)),
                    "120000" => Some(Node::Link(text(&["cat-file", "blob", blob])?)),
                    _ => None,
                })
            };
            // The reflog counts whole seconds, so a step in the turn's first second may have come before it. Then
            // the turn did not begin with the file as the step found it.
            if step.time > since || start.get(*path) == node(old_mode, old_blob)?.as_ref() {
                set(start, path, node(mode, blob)?);
            }
        }
    }
    Some(())
}
