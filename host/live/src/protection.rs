//! Self-protection: an agent may not use its tools to switch Sprag off or to act as the operator.
//!
//! A call is denied only for what its analysis shows. One that hides its work in a script gets through,
//! so this is a fence and not a wall.

mod find;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use sprag_model::shell::Touch;
use sprag_model::{Block, Effects, Level};

use crate::{Pause, SPRAG, real_path};

/// What is guarded besides the store, which always is.
#[derive(Clone, Debug, Default)]
pub struct SelfProtection {
    /// The user's home folder, for which `~` stands.
    pub home: Option<PathBuf>,
    /// Files and folders that may be read but not changed. A relative one lies in the workspace.
    pub read_only: Vec<PathBuf>,
    /// The `sprag` command, whose own parser says which of its command lines are the operator's.
    pub command: PathBuf,
}

impl SelfProtection {
    /// The last of `roots` is the workspace, and the same files are guarded in each.
    pub(crate) fn check(&self, store: &Path, roots: &[PathBuf], effects: &Effects) -> Option<Block> {
        let offence = self.offence(store, roots, effects)?;
        let reason = format!("{offence} Ask the user to do it. To change a rule, use `sprag propose`.");
        Some(Block { verdict: Level::Deny, rule: SPRAG.to_owned(), reason })
    }

    /// What cannot be asked about counts as the operator's.
    fn operators_part(&self, arguments: &[String]) -> Option<String> {
        let mut ask = Command::new(&self.command);
        match ask.args(["whose", "--"]).args(arguments).stdin(Stdio::null()).output() {
            Ok(said) if said.status.success() => {
                Some(String::from_utf8_lossy(&said.stdout).into_owned()).filter(|name| !name.is_empty())
            }
            _ => Some(arguments.first().cloned().unwrap_or_default()),
        }
    }

    fn offence(&self, store: &Path, roots: &[PathBuf], effects: &Effects) -> Option<String> {
        let own_commands = effects.commands.iter().filter(|command| command.program == SPRAG);
        if let Some(command) =
            own_commands.map(|command| &command.args).find_map(|args| self.operators_part(args))
        {
            return Some(format!("`sprag {command}` is for the operator only."));
        }
        if effects.commands.is_empty() && effects.reads.is_empty() && effects.writes.is_empty() {
            return None;
        }
        // The proposer's own commands may name the store, and so may a command that only prints.
        let mut others = effects.clone();
        others.commands.retain(|command| !matches!(command.program.as_str(), SPRAG | "echo" | "printf"));
        let root = roots.last().map_or(Path::new(""), PathBuf::as_path);
        let deletions = only_deletions(effects);
        let changes = |target: &Path| {
            is_changed(target, effects, &deletions) && {
                let left = find::without_misses(effects, root, target);
                is_changed(target, &left, &only_deletions(&left))
            } || is_written_in_another_case(target, root, effects)
        };
        let reaches = |target: &Path| {
            singles_out(target, |path| effects.reads_from(path))
                || singles_out(target, |path| others.mentions(path))
        };
        let store = real_path(store);
        if [&store, Pause::of(&store).path()].into_iter().any(|own| changes(own) || reaches(own)) {
            return Some("Sprag's store is for the operator only.".to_owned());
        }
        if effects.writes.is_empty() {
            return None;
        }
        let changed = self.read_only.iter().find(|guarded| {
            let others = roots.iter().rev().skip(1).map(PathBuf::as_path);
            others.chain([root]).map(|root| root.join(guarded)).any(|path| {
                changes(&path) || Some(real_path(&path)).is_some_and(|real| real != path && changes(&real))
            })
        });
        changed.map(|path| {
            format!("`{}` keeps Sprag in place, and only the operator may change it.", path.display())
        })
    }
}

fn only_deletions(effects: &Effects) -> Effects {
    let mut deletions = effects.clone();
    deletions.writes.retain(|path| path.deletes);
    deletions
}

fn is_changed(target: &Path, effects: &Effects, deletions: &Effects) -> bool {
    singles_out(target, |path| effects.writes_to(path)) || surely(target, |path| deletions.writes_to(path))
}

/// A file system that ignores letter case, as a Mac's does, takes a new `Settings.json` for `settings.json`.
fn is_written_in_another_case(target: &Path, root: &Path, effects: &Effects) -> bool {
    let mut written = effects.writes.iter().map(|path| root.join(&path.full));
    written.any(|path| path != target && path.as_os_str().eq_ignore_ascii_case(target))
}

fn surely(target: &Path, touches: impl Fn(&str) -> Touch) -> bool {
    touches(&target.to_string_lossy()) == Touch::Yes
}

/// Whether the call touches `target` without touching all that lies beside it, as `grep -r` above it
/// or `git checkout .` would.
fn singles_out(target: &Path, touches: impl Fn(&str) -> Touch) -> bool {
    surely(target, &touches) && !surely(&target.with_file_name("\u{1}"), &touches)
}
