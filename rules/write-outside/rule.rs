//! Asks before a file outside the workspace is written or deleted.

use sprag_sdk::{Call, History, Location, Path, Verdict, rule};

const SCRATCH: &[&str] =
    &["/tmp", "/var/tmp", "/private/tmp", "/var/folders", "/private/var/folders", "/dev/shm"];

// No filter: any host's edit tool, a patch or a redirection may write, and `writes` covers them all.
#[rule]
pub fn judge(call: &Call, _: &History) -> Verdict {
    for path in call.writes().iter().filter(|path| !path.inside() && !is_free(path)) {
        let place = match path.location() {
            Location::Outside => "is",
            Location::Unknown if is_system(path) => "may be",
            _ => continue,
        };
        return Verdict::ask(format!(
            "`{path}` {place} outside the workspace. Keep your files in the workspace, or in /tmp if they are \
             temporary."
        ));
    }
    Verdict::Allow
}

/// Temporary folders, connections, and the places where Claude Code keeps its plans and notes.
fn is_free(path: &Path) -> bool {
    SCRATCH.iter().any(|folder| path.under(folder))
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
