//! The edits to suites that wait for the operator.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context as _, Result, bail, ensure};
use sprag_confine::Entry;
use sprag_engine::Operator;
use sprag_gate::Decision;
use sprag_live::real_path;
use sprag_model::Digest;
use sprag_store::suites::{Change, Definition, Held};
use sprag_store::{Actor, Store};

use super::files::{is_inline, tests_of, with_tests};
use super::listed;
use super::operator::unknown;
use super::tree::{Archive, Node, Tree, differing, set};
use crate::review::Edit;
use crate::review::diff::unified;
use crate::{App, output, refusal};

/// The `kind` of an edit to a suite.
pub const KIND: &str = "suite";

impl App {
    /// Oldest first.
    pub(crate) fn suite_edits(&self, operator: Operator) -> Result<Vec<Edit>> {
        let store = self.engine.store(operator);
        store.held_suite_edits()?.iter().map(|held| described(store, held)).collect()
    }

    /// Makes the edit's tests the accepted ones. The earlier edits of its work tree are part of it.
    pub fn accept_suite_edit(
        &self,
        operator: Operator,
        name: &str,
        version: &str,
        reason: &str,
    ) -> Result<Edit> {
        let (writing, archive) = (self.engine.store(operator).write()?, Archive::of(self.engine.folder()));
        let (mut suites, mut queue) = (writing.suites()?, writing.held_suite_edits()?);
        let (place, held) = find(&queue, name, version)?;
        let edit = described(&writing, &held)?;
        let suite = suites.get_mut(name).with_context(|| unknown(name))?;
        let [base, before, after, current] =
            [held.accepted, held.before, held.after, suite.accepted].map(|tree| archive.tree(tree));
        let merged = merged(&base?, &before?, &after?, &current?).map_err(|path| {
            refusal!(
                "`{path}` has also changed in an edit that was accepted meanwhile";
                "merge the two on disk, and accept the result with `sprag track --accept {name}`"
            )
        })?;
        (suite.accepted, suite.since) = (archive.pin(&writing, &merged)?, writing.seq()?);
        let change = Change::AcceptSuite {
            name: name.to_owned(),
            version: held.version,
            files: suite.accepted,
            reason: reason.to_owned(),
        };
        let later = queue.split_off(place + 1);
        queue.retain(|earlier| earlier.name != name || earlier.root != held.root);
        writing.change_suites(Actor::Operator, &suites, &[queue, later].concat(), change)?;
        Ok(Edit { decision: Decision::Admitted, ..edit })
    }

    /// Writes the old tests back into the work tree, where they then fail for all to see. The code stays as
    /// it is, and so do new test files. The store keeps the edit.
    pub fn reject_suite_edit(&self, operator: Operator, name: &str, version: &str) -> Result<()> {
        let (writing, archive) = (self.engine.store(operator).write()?, Archive::of(self.engine.folder()));
        let (suites, mut queue) = (writing.suites()?, writing.held_suite_edits()?);
        let (place, held) = find(&queue, name, version)?;
        if let Some(old) = held.old.filter(|_| held.root.is_dir()) {
            let suite = &suites.get(name).with_context(|| unknown(name))?.definition;
            put_back(&archive, suite, &held, &archive.tree(old)?)?;
        }
        queue.remove(place);
        let change = Change::RejectSuite { name: name.to_owned(), version: held.version, files: held.after };
        writing.change_suites(Actor::Operator, &suites, &queue, change)?;
        Ok(())
    }
}

fn find(queue: &[Held], name: &str, version: &str) -> Result<(usize, Held)> {
    let start = version.trim_start_matches("sha256:").to_ascii_lowercase();
    let mut found = queue
        .iter()
        .enumerate()
        .filter(|(_, edit)| edit.name == name && edit.version.hex().starts_with(&start));
    match (found.next(), found.next()) {
        (Some((place, edit)), None) => Ok((place, edit.clone())),
        (None, _) => bail!(refusal!("no such edit to `{name}` waits"; "`sprag review` lists those that do")),
        _ => bail!(
            refusal!("several edits to `{name}` wait"; "name one as `{name}@VERSION`; `sprag review` lists them")
        ),
    }
}

/// `current` with what changed from `base` to `after`, where the turn itself began with `before`. The error
/// is a path that both sides changed in different ways.
fn merged(base: &Tree, before: &Tree, after: &Tree, current: &Tree) -> Result<Tree, String> {
    let mut merged = current.clone();
    for path in differing(base, after) {
        let (ours, theirs) = (current.get(path), after.get(path));
        if [base, before, after].iter().any(|known| known.get(path) == ours) {
            merged.remove(path);
            merged.extend(theirs.map(|node| (path.clone(), node.clone())));
        } else if theirs != before.get(path) {
            return Err(path.clone());
        }
    }
    Ok(merged)
}

fn put_back(archive: &Archive, suite: &Definition, held: &Held, old: &Tree) -> Result<()> {
    let (after, files) = (archive.tree(held.after)?, archive.capture(&held.root)?);
    let (disk, mut wanted) = (tests_of(archive, suite, &files)?, with_tests(archive, suite, &after, old)?);
    // Tests within the code can go back only into a file that is still there.
    for path in differing(&after, old).filter(|path| is_inline(suite, path)) {
        set(&mut wanted, path, old.get(path).filter(|_| files.contains_key(path)).cloned());
    }
    let is_due = |path: &&String| wanted.contains_key(*path) || super::files::is_named_as_setting(path);
    let paths: Vec<_> = differing(&after, &wanted)
        .filter(is_due)
        .filter(|path| disk.get(*path) != wanted.get(*path))
        .collect();
    for path in &paths {
        let (file, folder) = (held.root.join(path), held.root.join(path).with_file_name(""));
        let is_as_left = disk.get(*path) == after.get(*path)
            && (files.contains_key(*path) || file.symlink_metadata().is_err());
        ensure!(
            is_as_left && wanted.get(*path) == old.get(*path) && real_path(&folder) == folder,
            refusal!(
                "`{path}` has other changes too, which putting it back would undo";
                "mend it by hand: the edit leaves the queue at the first check at which the old tests are back"
            )
        );
    }
    let mixed = with_tests(archive, suite, &files, &wanted)?;
    for path in paths {
        let file = held.root.join(path);
        match archive.entry(if is_inline(suite, path) { mixed.get(path) } else { wanted.get(path) })? {
            Some(Entry::File { content, executable }) => {
                output::replace_file(&file, &content)?;
                fs::set_permissions(file, PermissionsExt::from_mode(if executable { 0o755 } else { 0o644 }))?;
            }
            Some(Entry::Link(target)) => {
                sprag_live::if_present(fs::remove_file(&file))?;
                fs::create_dir_all(file.with_file_name(""))?;
                std::os::unix::fs::symlink(target, file)?;
            }
            Some(Entry::Absent) => fs::remove_file(file)?,
            None => {}
        }
    }
    Ok(())
}

fn described(store: &Store, held: &Held) -> Result<Edit> {
    let archive = Archive::of(store.folder());
    let [accepted, before, after] = [held.accepted, held.before, held.after].map(|tree| archive.tree(tree));
    let (accepted, mut before) = (accepted?, before?);
    let mut text = diff(&archive, &before, &after?)?;
    // Accepting the edit accepts these too, and a test may have been weakened there.
    before.retain(|path, _| accepted.contains_key(path));
    let earlier = diff(&archive, &accepted, &before)?;
    if !earlier.is_empty() {
        text += &format!("# Changed before this turn, since the tests were last accepted:\n{earlier}");
    }
    let what = if held.old.is_some() {
        "the old tests fail or no longer run on the new code"
    } else {
        "the turn left tests failing"
    };
    let Held { name, version, episode, time, tests, .. } = held.clone();
    let (reasons, decision) = (vec![format!("{what}: {}", listed(&tests))], Decision::Pending);
    let (kind, version, episode) = (KIND.to_owned(), version.short(), Some(episode));
    Ok(Edit {
        name,
        kind,
        version,
        decision,
        reasons,
        witnesses: Vec::new(),
        runs: None,
        diff: text,
        actor: Actor::Proposer,
        episode,
        time,
    })
}

fn diff(archive: &Archive, old: &Tree, new: &Tree) -> Result<String> {
    let text = |node: Option<&Node>| {
        anyhow::Ok(match archive.entry(node)? {
            Some(Entry::File { content, .. }) => String::from_utf8(content)
                .unwrap_or_else(|binary| format!("(not text: {})\n", Digest::of(binary.as_bytes()).short())),
            Some(Entry::Link(target)) => format!("(a link to {})\n", target.display()),
            Some(Entry::Absent) => String::new(),
            None => "(a large file)\n".to_owned(),
        })
    };
    let file = |path: &String| Ok(unified(path, &text(old.get(path))?, &text(new.get(path))?));
    differing(old, new).map(file).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is the content of one file.
    fn tree(files: &str) -> Tree {
        files.chars().enumerate().map(|(name, text)| (name.to_string(), Node::Link(text.into()))).collect()
    }

    #[test]
    fn accepting_keeps_what_was_accepted_meanwhile_or_names_the_conflict() {
        let merge = |before, after, current| merged(&tree("aa"), &tree(before), &tree(after), &tree(current));
        assert_eq!(merge("aa", "ba", "ac"), Ok(tree("bc")));
        assert_eq!(merge("ba", "ca", "ba"), Ok(tree("ca")));
        assert_eq!(merge("aa", "ba", "ca"), Err("0".into()));
    }
}
