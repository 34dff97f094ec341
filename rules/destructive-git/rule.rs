//! Stops git commands that discard work or overwrite a remote's history.

use sprag_sdk::{Call, Command, History, Verdict, rule};

// The host has already seen through `sudo`, `sh -c`, `git -C` and aliases, and has split `-fd`.
#[rule(programs = ["git"])]
pub fn judge(call: &Call, _: &History) -> Verdict {
    for git in call.commands().iter().filter(|command| command.program() == "git") {
        // A scratch clone outside the workspace holds nobody's work, but its remote may.
        let harm =
            remote_harm(git).or_else(|| local_harm(git).filter(|_| !git.directory().starts_with("/tmp/")));
        if let Some(harm) = harm {
            return Verdict::deny(format!("`git {}` {harm}", git.subcommand().unwrap_or_default()));
        }
    }
    // An opaque call wakes every rule. This one objects only if git may be among the hidden programs.
    if call.opaque() && call.mentions("git") {
        return Verdict::ask(
            "It cannot be told what this runs. Write the git command out in a call of its own.",
        );
    }
    Verdict::Allow
}

fn remote_harm(git: &Command) -> Option<&'static str> {
    let has_refspec = |sign| git.operands().any(|refspec| refspec.len() > 1 && refspec.starts_with(sign));
    if git.subcommand() != Some("push") || git.has_flag(["-n", "--dry-run"]) {
        None
    } else if git.has_flag(["-f", "--force", "--mirror"]) || has_refspec('+') {
        Some("with force can overwrite other people's commits. Use `--force-with-lease`.")
    } else if git.has_flag(["-d", "--delete", "--prune"]) || has_refspec(':') {
        Some("would delete a remote branch. Leave it, or ask the user to delete it.")
    } else {
        None
    }
}

fn local_harm(git: &Command) -> Option<&'static str> {
    const STASH: &str = "would discard uncommitted changes. Use `git stash`, or name the files to restore.";
    let forced = git.has_flag(["-f", "--force", "--discard-changes"]);
    let everything = git.operands().any(|path| matches!(path, "." | "./" | ":/" | "*"));
    let unstages = git.has_flag(["-S", "--staged"]) && !git.has_flag(["-W", "--worktree"]);
    Some(match (git.subcommand()?, git.operands().nth(1)) {
        ("reset", _) if git.has_flag("--hard") => {
            "with `--hard` discards uncommitted changes. Run `git stash` and then `git reset --keep`."
        }
        ("checkout" | "switch", _) if forced || everything => STASH,
        ("restore", _) if everything && !unstages => STASH,
        ("clean", _) if !git.has_flag(["-n", "--dry-run"]) => {
            "deletes untracked files for good. List them with `git clean -n` and remove the ones that you made."
        }
        ("branch", _) if git.has_flag("-D") || (forced && git.has_flag(["-d", "--delete"])) => {
            "with `-D` drops commits that were never merged. Use `git branch -d`."
        }
        ("stash", Some("clear")) => "would drop every stash. Drop only your own, with `git stash drop`.",
        ("reflog", Some("expire")) | ("filter-branch" | "filter-repo", _) => {
            "changes history in a way that cannot be undone. Ask the user to run it."
        }
        _ => return None,
    })
}
