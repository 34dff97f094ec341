//! Stops recursive deletes outside the workspace.

use sprag_sdk::{Call, History, Location, Path, Verdict, rule};

const SCRATCH: &[&str] =
    &["/tmp", "/var/tmp", "/private/tmp", "/var/folders", "/private/var/folders", "$TMPDIR"];
const SYSTEM: &[&str] =
    &["~", "/bin", "/boot", "/etc", "/lib", "/sbin", "/usr", "/var/lib", "/var/log", "/System"];

#[rule(programs = ["rm", "find", "rsync", "git", "rimraf"])]
pub fn judge(call: &Call, _: &History) -> Verdict {
    let mut verdict = Verdict::Allow;
    for path in call.writes().iter().filter(|path| path.deletes() && path.recursive() && !is_scratch(path)) {
        if call.command_of(path).is_some_and(|command| command.program() == "mv") {
            continue;
        }
        // A path is inside, outside, or cannot be told. The third case needs a decision of its own.
        match path.location() {
            Location::Outside => {
                return Verdict::deny(format!(
                    "`{path}` is outside the workspace. Delete only inside it, or ask the user to remove this."
                ));
            }
            Location::Unknown if is_perilous(path) => {
                verdict = Verdict::ask(format!(
                    "`{path}` may be outside the workspace. Name what to delete by its path from the workspace."
                ));
            }
            Location::Unknown | Location::Inside => {}
        }
    }
    if verdict == Verdict::Allow && call.opaque() && may_delete_trees(call) {
        return Verdict::ask("It cannot be told what this deletes. Write the `rm` out in a call of its own.");
    }
    verdict
}

/// In PowerShell, listing a folder takes `-Recurse` too.
fn may_delete_trees(call: &Call) -> bool {
    call.mentions(["rm", "rimraf"])
        || (call.mentions("recurse") && call.mentions(["remove", "del", "ri", "rmdir"]))
}

/// Something in a temporary folder, but not the whole of one.
fn is_scratch(path: &Path) -> bool {
    let entry = SCRATCH.iter().find_map(|folder| path.strip_prefix(folder)?.strip_prefix('/'));
    let entry = entry.or_else(|| Some(path.split_once("/AppData/Local/Temp/")?.1));
    // `$(mktemp)` is a fresh temporary path, or else empty. With anything after it, it may start at `/`.
    *path == "$(mktemp)" || entry.is_some_and(|entry| !matches!(entry, "*" | "**") && !entry.contains("../"))
}

/// It may be anywhere, or it is where workspaces are not: a system folder, a whole home or a whole disk.
fn is_perilous(path: &Path) -> bool {
    let known: Vec<_> =
        path.split('/').take_while(|part| !part.starts_with('$') && !matches!(*part, "*" | "**")).collect();
    match known[..] {
        [] | [""] | ["", "home" | "Users", _] => true,
        ["", _] if !path.contains("/**/") => true,
        ["", "home" | "Users", _, entry, ..] | ["", "root", entry, ..] if entry.starts_with('.') => true,
        _ => SYSTEM.iter().any(|folder| path.under(folder)) && !path.under("/usr/src"),
    }
}
