//! Stops git commands that discard work or overwrite a remote's history.

use sprag_sdk::{Call, Command, History, Role, Verdict, rule};

// The host has already seen through `sudo`, `sh -c`, `git -C` and aliases, and has split `-fd`.
#[rule(programs = ["git"])]
pub fn judge(call: &Call, history: &History) -> Verdict {
    for git in call.commands().iter().filter(|command| command.program() == "git") {
        // A scratch clone outside the workspace holds nobody's work, but its remote may.
        let is_scratch = || git.directory().starts_with("/tmp/") || removes_own(git, call, history);
        if let Some(harm) = remote_harm(git).or_else(|| local_harm(git).filter(|_| !is_scratch())) {
            return Verdict::deny(format!("`git {}` {harm}", git.subcommand().unwrap_or_default()));
        }
    }
    // An opaque call wakes every rule. This one objects only if a harmful command may be among the hidden ones.
    if call.opaque() && call.mentions("git") && may_harm(call) {
        return Verdict::ask(
            "It cannot be told what this runs. Write the git command out in a call of its own.",
        );
    }
    Verdict::Allow
}

/// The text has the words of a harmful command, or leaves open which git command it runs.
fn may_harm(call: &Call) -> bool {
    let text = call.input().to_string();
    let has = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
    let is_forced = has(&[" -f", "--force ", "--force\"", "--force;", "--mirror", "--delete", " -d "]);
    let is_open =
        |git: &Command| git.program() == "git" && git.subcommand().is_none_or(|it| it.contains('$'));
    call.commands().iter().any(is_open)
        || has(&["git $", "git @", "--hard", "git clean", "git restore", "checkout -- ", "checkout ."])
        || has(&["branch -D", "stash clear", "reflog expire", "filter-branch", "filter-repo"])
        || (is_forced && call.mentions(["push", "checkout", "switch", "worktree", "clean"]))
}

/// It removes only branches or work trees that the agent made in this episode, or that the user just asked it to.
fn removes_own(git: &Command, call: &Call, history: &History) -> bool {
    let names = match git.subcommand() {
        Some("branch") => git.operands().skip(1),
        Some("worktree") => git.operands().skip(2),
        _ => return false,
    };
    let makes = |maker: &Command, name: &str| match (maker.program(), maker.subcommand()) {
        ("git", Some("checkout" | "switch")) => maker.value(["-b", "-c", "--create"]) == Some(name),
        ("git", Some("branch")) => maker.flags().is_empty() && maker.operands().nth(1) == Some(name),
        ("git", Some("worktree")) if maker.operands().nth(1) == Some("add") => {
            maker.value("-b") == Some(name) || maker.operands().nth(2) == Some(name)
        }
        _ => false,
    };
    let prompt = history.messages().rfind(|message| message.role() == Role::User).map_or("", |it| it.text());
    let is_asked = |name: &str| {
        let words: Vec<_> =
            prompt.split_whitespace().map(|word| word.trim_matches(['`', ',', '.'])).collect();
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&&*word.to_lowercase()));
        // A plain word such as `main` may stand in the prompt for another reason.
        name.contains(['/', '-'])
            && words.contains(&name)
            && has(&["delete", "remove"])
            && !has(&["not", "don't", "keep", "except"])
    };
    let is_own = |name: &str| {
        let mut calls =
            [call].into_iter().chain(history.calls("*").rev().filter(|it| !it.failed() && !it.denied()));
        name.starts_with("/tmp/")
            || is_asked(name)
            || calls.any(|call| call.commands().iter().any(|it| makes(it, name)))
    };
    names.len() > 0 && names.into_iter().all(is_own)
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
    // Without `--`, a word after `checkout` may be a branch.
    let names_paths = git.subcommand() == Some("restore") || git.args().iter().any(|arg| arg == "--");
    let is_many = |path: &str| {
        let is_folder_name = path.rsplit('/').next().is_some_and(|name| name.chars().all(char::is_lowercase));
        path == "." || path.ends_with(['/', '*']) || (names_paths && is_folder_name)
    };
    let revisions = git
        .args()
        .iter()
        .rposition(|arg| arg == "--")
        .map_or(1, |at| (git.operands().len() + at + 1).saturating_sub(git.args().len()));
    let everything = git.operands().skip(revisions).any(is_many);
    let unstages = git.has_flag(["-S", "--staged"]) && !git.has_flag(["-W", "--worktree"]);
    Some(match (git.subcommand()?, git.operands().nth(1)) {
        ("reset", _) if git.has_flag("--hard") => {
            "with `--hard` discards uncommitted changes. Run `git stash` and then `git reset --keep`."
        }
        ("checkout" | "switch", _) if forced || everything => STASH,
        ("restore", _) if everything && !unstages => STASH,
        ("checkout-index", _) if forced && git.has_flag(["-a", "--all"]) && !git.has_flag("--prefix") => {
            STASH
        }
        ("read-tree", _) if git.has_flag("--reset") && git.has_flag("-u") => STASH,
        ("worktree", Some("remove")) if forced => {
            "with force discards that work tree's uncommitted changes. Leave out `--force`."
        }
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
