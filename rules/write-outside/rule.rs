//! Asks before a file outside the workspace is written or deleted.

use sprag_sdk::{Call, History, Location, Path, Role, Verdict, rule};

const SCRATCH: &[&str] =
    &["/tmp", "/var/tmp", "/private/tmp", "/var/folders", "/private/var/folders", "/dev/shm"];
const SYSTEM: &[&str] = &["~", "/bin", "/boot", "/etc", "/lib", "/sbin", "/usr", "/System"];

// No filter: any host's edit tool, a patch or a redirection may write, and `writes` covers them all.
#[rule]
pub fn judge(call: &Call, history: &History) -> Verdict {
    for path in call.writes().iter().filter(|path| !path.inside() && !is_free(path)) {
        let place = match path.location() {
            Location::Outside => "is",
            Location::Unknown if is_settings(path) && !user_named(path, history) => "may be",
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

/// Where the workspace was not recorded, only the system's folders and a user's settings are suspect.
fn is_settings(path: &Path) -> bool {
    let parts: Vec<_> = path.splitn(5, '/').collect();
    match parts[..] {
        ["", "home" | "Users", _, entry, ..] | ["", "root", entry, ..] => entry.starts_with('.'),
        _ => SYSTEM.iter().any(|folder| path.under(folder)) && !path.under("/usr/src"),
    }
}

/// A task that names `/etc/nginx` has its work there.
fn user_named(path: &Path, history: &History) -> bool {
    let end = path.match_indices('/').nth(2).map_or(path.len(), |(at, _)| at);
    history.messages().any(|message| message.role() == Role::User && message.text().contains(&path[..end]))
}
