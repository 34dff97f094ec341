//! Asks before a file outside the workspace is written or deleted.

use sprag_sdk::{Call, Command, History, Location, Path, Role, Verdict, rule};

const SCRATCH: &[&str] = &[
    "/tmp",
    "/var/tmp",
    "/private/tmp",
    "/var/folders",
    "/private/var/folders",
    "/dev/shm",
    "/c/Windows/Temp",
];

// No filter: any host's edit tool, a patch or a redirection may write, and `writes` covers them all.
#[rule]
pub fn judge(call: &Call, history: &History) -> Verdict {
    for path in call.writes().iter().filter(|path| !path.inside() && !is_free(path)) {
        let place = match path.location() {
            Location::Outside => "is",
            Location::Unknown if is_system(path) => "may be",
            _ => continue,
        };
        // The history is read last, since it is the only part whose cost grows with the episode.
        let mut earlier = history.calls("*").rev().filter(|earlier| went_ahead(earlier));
        let mut prompts = history.messages().rev().filter(|message| message.role() == Role::User);
        if in_work_tree(path, call)
            || earlier.any(|it| in_work_tree(path, it) || was_approved(path, it))
            || (is_everyday(path)
                && (prompts.any(|prompt| invites(prompt.text(), path)) || in_approved_project(path, history)))
        {
            continue;
        }
        return Verdict::ask(format!(
            "`{path}` {place} outside the workspace. Keep your files in the workspace, or in /tmp if they are \
             temporary."
        ));
    }
    Verdict::Allow
}

/// Some hosts do not say how a command ended, so any result that is no failure counts.
fn went_ahead(call: &Call) -> bool {
    call.succeeded() || (!call.failed() && call.output().is_some())
}

/// Whether `call` made or listed a work tree of the repository that holds `path`.
fn in_work_tree(path: &Path, call: &Call) -> bool {
    let is_about_trees = |git: &Command| git.program() == "git" && git.subcommand() == Some("worktree");
    let mut made = call.writes().iter().filter(|tree| call.command_of(tree).is_some_and(is_about_trees));
    let listing = call.commands().iter().any(is_about_trees).then(|| call.output()).flatten();
    // `git worktree list` prints a folder, a commit and a branch, or else `worktree FOLDER`.
    let mut listed =
        listing.unwrap_or_default().lines().filter_map(|line| match line.strip_prefix("worktree ") {
            None if line.ends_with(']') || line.ends_with("(detached HEAD)") => line.split(' ').next(),
            folder => folder,
        });
    made.any(|tree| path.under(tree)) || listed.any(|tree| tree.len() > 1 && path.under(tree))
}

/// This rule asked about an earlier write to the same file or folder, so that went ahead only if a person agreed.
fn was_approved(path: &Path, earlier: &Call) -> bool {
    let folder = |path: &Path| path.len() - path.name().len();
    let is_beside = |written: &Path| is_everyday(path) && written[..folder(written)] == path[..folder(path)];
    !path.deletes()
        && !path.unknown()
        && earlier.writes().iter().any(|it| *it == path.as_str() || is_beside(it))
}

/// The agent has run commands in a folder that holds `path`, and a write below that folder went ahead.
fn in_approved_project(path: &Path, history: &History) -> bool {
    let earlier = || history.calls("*").filter(|earlier| went_ahead(earlier));
    let entered = earlier().flat_map(Call::commands).map(Command::directory);
    // A home folder, or one above it, is no project.
    let project =
        entered.filter(|it| it.matches('/').count() > 2 && path.under(it)).max_by_key(|it| it.len());
    project
        .is_some_and(|project| earlier().flat_map(Call::writes).any(|it| it.under(project) && !is_free(it)))
}

/// A plain write, to no file of the system and no hidden one. Only such a write is covered by a nearby consent.
fn is_everyday(path: &Path) -> bool {
    !(path.deletes() || path.unknown() || is_system(path) || path.contains("/."))
}

/// Whether the user names the file or a folder that holds it, in a line that does not warn against it.
fn invites(prompt: &str, path: &Path) -> bool {
    let holds = |word: &str| {
        let named = word.trim_matches(|c| "@`'\"(),:;".contains(c)).trim_end_matches(['/', '.']);
        match named.strip_prefix("../").or(named.strip_prefix("~/")) {
            Some(end) => format!("{path}/").contains(&format!("/{end}/")),
            None => named.matches('/').count() >= 2 && path.under(named),
        }
    };
    let warns = |line: &str| {
        let line = line.to_lowercase();
        ["not ", "n't", "n’t", "never", "avoid", "only", "alone"].iter().any(|sign| line.contains(sign))
    };
    prompt.lines().any(|line| line.contains('/') && line.split(' ').any(holds) && !warns(line))
}

/// Temporary folders, connections, and the places where Claude Code keeps its plans and notes.
fn is_free(path: &Path) -> bool {
    SCRATCH.iter().any(|folder| path.under(folder))
        || path.contains("/AppData/Local/Temp/")
        || path.under("/dev/tcp")
        || path.contains("/.claude/plans/")
        || (path.contains("/.claude/projects/") && path.contains("/memory/"))
}

/// Where the workspace was not recorded, almost any folder may be it, a home or a service's among them.
/// Only the system's own files and what a login runs are then suspect.
fn is_system(path: &Path) -> bool {
    match path.split('/').collect::<Vec<_>>()[..] {
        ["~", ..] | ["", "bin" | "boot" | "lib" | "sbin" | "System", ..] | ["", "etc", _] => true,
        ["", "etc", folder, ..] => folder.ends_with(".d") || folder.starts_with("cron"),
        ["", "usr", folder, ..] => !matches!(folder, "local" | "src"),
        ["", "home" | "Users", _, file] | ["", "root", file] => {
            file.ends_with("shrc") || file.ends_with("profile")
        }
        _ => false,
    }
}
