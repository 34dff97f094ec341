//! Changes to files, line by line: merging two of them, and saying what one does.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};
use sprag_model::Bytes;

use super::disk::Files;
use crate::words::excerpt;

/// After this long a diff settles for larger hunks, so that no file can hold up a hook.
const DIFF_TIME: Duration = Duration::from_secs(2);
/// How many lines a summary quotes of each kind, and how much of each.
const LINES_QUOTED: usize = 2;
const QUOTED_CHARS: usize = 80;

/// Each line keeps its ending.
pub fn lines(content: Option<&Bytes>) -> Vec<&[u8]> {
    content.map(|content| content.split_inclusive(|&byte| byte == b'\n').collect()).unwrap_or_default()
}

/// A last line is the same line whether or not it ends in a newline.
fn bare<'a>(lines: &[&'a [u8]]) -> Vec<&'a [u8]> {
    lines.iter().map(|line| line.strip_suffix(b"\n").unwrap_or(line)).collect()
}

pub fn joined(lines: &[&[u8]]) -> Bytes {
    let mut content = Vec::new();
    for line in lines {
        content.extend(content.last().is_some_and(|&last| last != b'\n').then_some(b'\n'));
        content.extend_from_slice(line);
    }
    content.into()
}

/// Some lines of the old version, and what stands in their place.
pub struct Hunk<'a> {
    pub old: Range<usize>,
    pub new: &'a [&'a [u8]],
}

pub fn hunks<'a>(old: &[&[u8]], new: &'a [&'a [u8]]) -> Vec<Hunk<'a>> {
    let deadline = Some(Instant::now() + DIFF_TIME);
    let steps = capture_diff_slices_deadline(Algorithm::Myers, &bare(old), &bare(new), deadline);
    let changes = steps.iter().map(|step| step.as_tag_tuple()).filter(|(tag, ..)| *tag != DiffTag::Equal);
    changes.map(|(_, old, at)| Hunk { old, new: &new[at] }).collect()
}

/// Whether `whole` has all the lines of `part`, in order.
fn includes(whole: &[&[u8]], part: &[&[u8]]) -> bool {
    let mut rest = bare(whole).into_iter();
    bare(part).into_iter().all(|line| rest.any(|other| other == line))
}

pub struct Merged {
    /// Every line that either side added, without those that either side removed.
    pub files: Files,
    /// The files in which both sides changed the same lines in different ways.
    pub conflicts: Vec<String>,
}

/// Makes both of the changes `base` to `ours` and `base` to `theirs`. Lines that both add at one point are
/// all kept, ours first. Where a file cannot hold both sides, as when it is binary or deleted, `theirs` stands.
pub fn merge(base: &Files, ours: &Files, theirs: &Files) -> Merged {
    let mut merged = Merged { files: Files::default(), conflicts: Vec::new() };
    for name in BTreeSet::from_iter(ours.0.keys().chain(theirs.0.keys())) {
        let sides = [base, ours, theirs].map(|files| files.0.get(name));
        let (content, is_clean) = match sides {
            [base, ours, theirs] if ours == base || ours == theirs => (theirs.cloned(), true),
            [base, ours, theirs] if theirs == base => (ours.cloned(), true),
            [.., theirs] if theirs.is_none() || sides.iter().flatten().any(|side| side.contains(&0)) => {
                (theirs.cloned(), false)
            }
            [base, ours, theirs] => {
                let (content, is_clean) = merge_lines(&lines(base), &lines(ours), &lines(theirs));
                let content = Some(content).filter(|content| ours.is_some() || !content.is_empty());
                (content, is_clean && base.is_some() && ours.is_some())
            }
        };
        merged.files.0.extend(content.map(|content| (name.clone(), content)));
        merged.conflicts.extend((!is_clean).then(|| name.clone()));
    }
    merged
}

/// As [`merge`], for one file. None if the two changes conflict.
pub fn merge_file(sides: [Vec<u8>; 3]) -> Option<Bytes> {
    let [base, ours, theirs] = sides.map(|content| Files([(String::new(), content.into())].into()));
    let Merged { files, conflicts } = merge(&base, &ours, &theirs);
    files.0.into_values().next().filter(|_| conflicts.is_empty())
}

fn merge_lines(base: &[&[u8]], ours: &[&[u8]], theirs: &[&[u8]]) -> (Bytes, bool) {
    let sided = |side: usize, hunks: Vec<_>| hunks.into_iter().map(move |hunk| (side, hunk));
    let mut all: Vec<(usize, Hunk)> =
        sided(0, hunks(base, ours)).chain(sided(1, hunks(base, theirs))).collect();
    all.sort_by_key(|(_, hunk)| (hunk.old.start, hunk.old.end));
    let (mut merged, mut done, mut is_clean, mut rest) = (Vec::new(), 0, true, all.as_slice());
    while let Some((_, first)) = rest.first() {
        // Hunks that overlap or touch are one region, in which one side may repeat what the other did.
        let (start, mut end) = (first.old.start, first.old.end);
        let is_apart = |(_, hunk): &(usize, Hunk)| {
            let is_apart = hunk.old.start > end;
            end = if is_apart { end } else { end.max(hunk.old.end) };
            is_apart
        };
        let region;
        (region, rest) = rest.split_at(rest.iter().position(is_apart).unwrap_or(rest.len()));
        let of = |side| region.iter().filter(move |hunk| hunk.0 == side).map(|(_, hunk)| hunk);
        let added = [0, 1].map(|side| of(side).flat_map(|hunk| hunk.new).copied().collect::<Vec<_>>());
        let repeats = |side: usize| !added[side].is_empty() && includes(&added[1 - side], &added[side]);
        let overlap = of(0).any(|a| of(1).any(|b| a.old.start < b.old.end && b.old.start < a.old.end));
        merged.extend_from_slice(&base[done..start]);
        match [0, 1].into_iter().find(|&side| repeats(side)) {
            Some(side) => merged.extend(&added[1 - side]),
            None => {
                is_clean &= !overlap || added[0] == added[1];
                merged.extend(region.iter().flat_map(|(_, hunk)| hunk.new));
            }
        }
        done = end;
    }
    merged.extend_from_slice(&base[done..]);
    (joined(&merged), is_clean)
}

/// `files` without the lines that the change from `before` to `after` brings back. Where one change removes a
/// line and another returns it at a different spot, undoing the first must not leave it twice.
pub fn without_returning(files: &Files, before: &Files, after: &Files) -> Files {
    let mut left = files.clone();
    for (name, content) in &mut left.0 {
        let [own, old, new] = [files, before, after].map(|files| {
            let mut counts = HashMap::new();
            bare(&lines(files.0.get(name)))
                .into_iter()
                .for_each(|line| *counts.entry(line).or_insert(0) += 1);
            counts
        });
        let returns = |line: &[u8]| {
            let line = line.strip_suffix(b"\n").unwrap_or(line);
            [&own, &old, &new].map(|counts| counts.get(line)) == [Some(&1), None, Some(&1)]
                && words(line).is_some()
        };
        let mut kept = lines(files.0.get(name));
        kept.retain(|line| !returns(line));
        *content = joined(&kept);
    }
    left
}

/// The lines that differ between two versions, if they hold a letter or a digit, without their margins.
pub fn differing(before: &Files, after: &Files) -> [Vec<String>; 2] {
    let (mut removed, mut added) = (Vec::new(), Vec::new());
    for name in BTreeSet::from_iter(before.0.keys().chain(after.0.keys())) {
        let (old, new) = (lines(before.0.get(name)), lines(after.0.get(name)));
        for hunk in hunks(&old, &new) {
            removed.extend(old[hunk.old].iter().filter_map(|line| words(line)));
            added.extend(hunk.new.iter().filter_map(|line| words(line)));
        }
    }
    [removed, added]
}

pub fn words(line: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(line);
    text.contains(char::is_alphanumeric).then(|| text.trim().to_owned())
}

/// What a change does, for the person who is asked about it.
pub fn summary(before: &Files, after: &Files) -> String {
    let mut parts = Vec::new();
    for (verb, lines) in ["removes", "adds"].into_iter().zip(differing(before, after)) {
        let quoted = |line: &String| excerpt(line.trim_start_matches(['-', '*', ' ']), QUOTED_CHARS);
        parts.extend(lines.iter().take(LINES_QUOTED).map(|line| format!("{verb}: {}", quoted(line))));
        parts.extend(
            (lines.len() > LINES_QUOTED).then(|| format!("{verb} {} more", lines.len() - LINES_QUOTED)),
        );
    }
    if parts.is_empty() { "changes no words".to_owned() } else { parts.join("\n") }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// One file with a line for each word.
    pub fn file(words: &str) -> Files {
        let content: String = words.split_whitespace().map(|word| format!("{word}\n")).collect();
        Files([("f".to_owned(), content.into())].into())
    }

    #[test]
    fn changes_to_other_lines_merge_and_to_the_same_line_conflict() {
        for (base, ours, theirs, result, is_clean) in [
            ("a b c", "A b c", "a b C", "A b C", true),
            ("a b", "A b", "a B", "A B", true),
            ("a", "a x", "a y", "a x y", true),
            ("a", "a x", "a x y", "a x y", true),
            ("a b c", "a c x", "a c", "a c x", true),
            ("a b", "a", "a b y", "a y", true),
            ("a b c", "a X c", "a Y c", "a X Y c", false),
            ("a b c", "a c", "a Y c", "a Y c", false),
        ] {
            let merged = merge(&file(base), &file(ours), &file(theirs));
            assert!(merged.files == file(result), "{base} | {ours} | {theirs}");
            assert_eq!(merged.conflicts.is_empty(), is_clean, "{base} | {ours} | {theirs}");
        }
    }

    #[test]
    fn a_line_that_returns_at_another_spot_is_there_once() {
        let (undone, before, after) = (file("a x b"), file("a b"), file("a b x"));
        assert!(merge(&before, &without_returning(&undone, &before, &after), &after).files == after);
    }

    #[test]
    fn a_missing_last_newline_is_no_conflict() {
        let raw = |text: &'static str| Files([("f".to_owned(), text.into())].into());
        let merged = merge(&raw("a"), &raw("a\nx"), &raw("a\ny"));
        assert!(merged.conflicts.is_empty() && merged.files == raw("a\nx\ny"));
    }
}
