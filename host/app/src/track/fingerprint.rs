//! Finds an agent's earlier edit again in what git brings.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sprag_model::Digest;

use super::disk::Files;
use super::lines::{hunks, joined, lines, words};

/// A change, by the digests of its lines. A rebase or a cherry-pick gives a commit a new id, but not new lines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    removed: BTreeSet<String>,
    added: BTreeSet<String>,
}

fn line_key(line: &[u8]) -> Option<String> {
    words(line).map(|words| Digest::of(words).short())
}

fn line_keys(files: &Files) -> BTreeSet<String> {
    files.0.values().flat_map(|content| lines(Some(content))).filter_map(line_key).collect()
}

impl Fingerprint {
    /// Of those among these lines whose removal or addition would change one of the `known` files.
    pub fn of([removed, added]: [Vec<String>; 2], known: &[Files]) -> Self {
        let known: BTreeSet<_> = known.iter().flat_map(line_keys).collect();
        let keys = |lines: Vec<String>| lines.into_iter().filter_map(|line| line_key(line.as_bytes()));
        let added: BTreeSet<_> = keys(added).collect();
        Self {
            removed: keys(removed).filter(|key| known.contains(key) && !added.contains(key)).collect(),
            added: &added - &known,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.added.is_empty()
    }
}

/// `after`, without whichever of the `edits` it brings that `before` lacked. What `accepted` has of them stays.
pub fn without(edits: &[Fingerprint], before: &Files, after: &Files, accepted: &Files) -> Files {
    let in_order = accepted.0.values().flat_map(|content| lines(Some(content))).filter_map(line_key);
    let ranks: BTreeMap<String, usize> = in_order.zip(0..).collect();
    let [old, new, accepted] = [before, after, accepted].map(line_keys);
    let (arrived, left) = (&(&new - &old) - &accepted, &(&old - &new) & &accepted);
    let mut found = Fingerprint::default();
    for edit in edits {
        let is_back = match edit.added.is_empty() {
            true => edit.removed.is_subset(&left),
            false => !edit.added.is_disjoint(&arrived),
        };
        if is_back {
            found.added.extend(edit.added.intersection(&arrived).cloned());
            found.removed.extend(edit.removed.intersection(&left).cloned());
        }
    }
    let mut files = after.clone();
    for name in BTreeSet::from_iter(before.0.keys().chain(after.0.keys())) {
        let (old, new) = (lines(before.0.get(name)), lines(after.0.get(name)));
        let (mut kept, mut done, mut is_touched) = (Vec::new(), 0, false);
        for hunk in hunks(&old, &new) {
            let (restored, _) = split(&old[hunk.old.clone()], &found.removed);
            let (dropped, others) = split(hunk.new, &found.added);
            is_touched |= !restored.is_empty() || !dropped.is_empty();
            kept.extend_from_slice(&old[done..hunk.old.start]);
            kept.extend(interleaved(restored, &others, |line| ranks.get(&line_key(line)?).copied()));
            done = hunk.old.end;
        }
        kept.extend_from_slice(&old[done..]);
        if is_touched && kept.is_empty() && !before.0.contains_key(name) {
            files.0.remove(name);
        } else if is_touched {
            files.0.insert(name.clone(), joined(&kept));
        }
    }
    files
}

/// Each of the `restored` lines goes after those of the `others` that have a lower rank.
fn interleaved<'a>(
    restored: Vec<&'a [u8]>,
    others: &[&'a [u8]],
    rank: impl Fn(&[u8]) -> Option<usize>,
) -> Vec<&'a [u8]> {
    let ranked = others.iter().enumerate().filter_map(|(at, line)| Some((at, rank(line)?)));
    let (mut ranked, mut all, mut done) = (ranked.peekable(), Vec::new(), 0);
    for line in restored {
        let own = rank(line).unwrap_or(0);
        while let Some((at, _)) = ranked.next_if(|&(_, other)| other < own) {
            all.extend_from_slice(&others[done..=at]);
            done = at + 1;
        }
        all.push(line);
    }
    all.extend_from_slice(&others[done..]);
    all
}

/// The lines that are among `keys`, and the others. A line with no words goes with them only if all others do.
fn split<'a>(lines: &[&'a [u8]], keys: &BTreeSet<String>) -> (Vec<&'a [u8]>, Vec<&'a [u8]>) {
    let (among, others): (Vec<&[u8]>, Vec<_>) =
        lines.iter().partition(|line| line_key(line).is_some_and(|key| keys.contains(&key)));
    match !among.is_empty() && others.iter().all(|line| words(line).is_none()) {
        true => (lines.to_vec(), Vec::new()),
        false => (among, others),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::track::lines::differing;
    use crate::track::lines::tests::file;

    #[test]
    fn an_earlier_edit_is_found_among_other_changes_unless_it_was_accepted() {
        let edit = Fingerprint::of(differing(&file("a b"), &file("a x")), &[file("a b")]);
        let edits = std::slice::from_ref(&edit);
        let left = |after, accepted| without(edits, &file("a b"), &file(after), &file(accepted));
        assert!(left("a x y", "a b") == file("a b y"));
        assert!(left("a y", "a b") == file("a y"));
        assert!(left("a x y", "a x") == file("a x y"));
    }

    #[test]
    fn a_restored_line_keeps_its_place_among_those_that_arrive() {
        let edit = Fingerprint::of(differing(&file("a b c d"), &file("a b d")), &[file("a b c d")]);
        assert!(without(&[edit], &file("a c"), &file("a b d"), &file("a b c d")) == file("a b c d"));
    }
}
