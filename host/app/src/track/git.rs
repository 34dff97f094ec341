//! Tells a change that came with someone's commits from one that the agent made.

use std::path::Path;
use std::process::{Command, Stdio};

use super::disk::{Files, Place};

/// The steps of git's reflog that bring in other commits.
const BRINGERS: [&str; 4] = ["pull", "merge", "rebase", "checkout"];

/// Whether every difference between `before` and `now` is just what a pull, merge, rebase or change of
/// branch has put there since the time `since`, in seconds from 1970.
pub fn brought(place: &Place, before: &Files, now: &Files, since: u64) -> bool {
    let Some(folder) = place.path.ancestors().skip(1).find(|folder| folder.is_dir()) else { return false };
    let log =
        git(folder, &["reflog", "-n", "50", "--date=unix", "--format=%H %gd %gs", "--no-show-signature"]);
    let log = String::from_utf8_lossy(log.as_deref().unwrap_or_default());
    let steps: Vec<_> = log.lines().filter_map(Step::parse).collect();
    let moves: Vec<_> = steps.array_windows().filter(|[step, _]| step.time >= since && step.brings).collect();
    let mut changed =
        before.0.keys().chain(now.0.keys()).filter(|name| before.0.get(*name) != now.0.get(*name));
    changed.all(|name| {
        let file = place.file(name);
        let within = file.strip_prefix(folder).unwrap_or(&file).display();
        let at = |step: &Step| git(folder, &["cat-file", "blob", &format!("{}:./{within}", step.commit)]);
        let content = now.0.get(name).map(|content| content.to_vec());
        moves.iter().any(|[step, earlier]| at(step) == content && at(earlier) != content)
    })
}

struct Step<'a> {
    commit: &'a str,
    time: u64,
    brings: bool,
}

impl<'a> Step<'a> {
    /// From a line such as `1f3a… HEAD@{1700000000} pull: Fast-forward`.
    fn parse(line: &'a str) -> Option<Self> {
        let (commit, rest) = line.split_once(" HEAD@{")?;
        let (time, subject) = rest.split_once("} ")?;
        let action = subject.split(':').next()?;
        // A rebase picks the commits that were made here.
        let brings =
            BRINGERS.iter().any(|bringer| action.starts_with(bringer)) && !action.ends_with("(pick)");
        Some(Self { commit, time: time.parse().ok()?, brings })
    }
}

/// These commands run no hook or filter of the repository's.
fn git(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let mut command = Command::new("git");
    sprag_serve::confine_like_agent(command.args(arguments).current_dir(folder)).ok()?;
    let output = command.stdin(Stdio::null()).output().ok()?;
    output.status.success().then_some(output.stdout)
}
