//! Whether a change to a text takes it toward one that a person approved.

use std::collections::{BTreeMap, BTreeSet};

use crate::witness::vary::spans::{self, is_word, number, words};

/// Whether all that sets `to` apart from `from` also sets `approved` apart from it.
pub fn is_toward(from: &str, to: &str, approved: &str) -> bool {
    if from == to || to == approved {
        return true;
    }
    let (removed, added) = difference(from, to);
    if let ([old], [new]) = (removed.as_slice(), added.as_slice())
        && let Some((old, new)) = number(old).zip(number(new))
    {
        return if old == new {
            notations(from) != notations(approved)
        } else {
            number_is_toward(old, new, from, approved)
        };
    }
    let letters = |text: &str| text.chars().filter(|&c| is_word(c)).collect::<String>();
    let (before, after) = (letters(from), letters(to));
    if before.to_lowercase() == after.to_lowercase() {
        let (before_marks, after_marks, approved_marks) = (marks(from), marks(to), marks(approved));
        let mut all = before_marks.keys().chain(after_marks.keys());
        let differs = |marks: &BTreeMap<_, _>, mark| marks.get(mark) != before_marks.get(mark);
        return (before == after || differs_in_case(from, approved))
            && all.all(|mark| !differs(&after_marks, mark) || differs(&approved_marks, mark));
    }
    let (lacks, has_extra) = difference(from, approved);
    if removed.is_empty() && added.is_empty() {
        return differs_in_order(from, approved);
    }
    // A text that only has more than the original speaks for other additions too.
    let only_has_more = !has_extra.is_empty() && lacks.iter().all(|word| number(word).is_some());
    let only_adds = removed.is_empty() && only_has_more && has_extra.len() > lacks.len();
    only_adds
        || (removed.iter().all(|word| lacks.contains(word))
            && added.iter().all(|word| has_extra.contains(word)))
}

/// The tokens that `to` has fewer of than `from`, and those that it has more of.
pub fn difference<'a>(from: &'a str, to: &'a str) -> (Vec<&'a str>, Vec<&'a str>) {
    let mut surplus = BTreeMap::<_, isize>::new();
    words(from).for_each(|word| *surplus.entry(word).or_default() -= 1);
    words(to).for_each(|word| *surplus.entry(word).or_default() += 1);
    let with_sign = |sign: isize| {
        surplus
            .iter()
            .flat_map(move |(&word, &count)| std::iter::repeat_n(word, (sign * count).max(0) as usize))
    };
    (with_sign(-1).collect(), with_sign(1).collect())
}

/// A number may move as far as the approved text has it. Where that is off by a rounding error, so may it be.
fn number_is_toward(old: f64, new: f64, from: &str, approved: &str) -> bool {
    let (lacks, has_extra) = difference(from, approved);
    // `1,200` reads as two numbers, of which neither takes the place of 1200.
    let numbers = |words: Vec<&str>| words.into_iter().filter_map(number).collect::<Vec<_>>();
    let (lacks, has_extra) = (numbers(lacks), numbers(has_extra));
    let replaces = lacks.contains(&old) && lacks.len() == has_extra.len();
    replaces
        && has_extra.iter().any(|&far| {
            let gap = (far - old).abs();
            let is_rounding = far.fract() != 0.0 && gap < old.abs() / 100.0;
            (old.min(far)..=old.max(far)).contains(&new)
                || (is_rounding && (new - old).abs() <= (10.0 * gap).max(old.abs() * 1e-6))
        })
}

/// How the numbers are written, with one digit for each run of them.
fn notations(text: &str) -> BTreeSet<(bool, usize)> {
    let notation = |token: &str| {
        (
            token.len() > 1 && token.starts_with('0') && !token.starts_with("0."),
            token.split_once('.').map_or(0, |it| it.1.len()),
        )
    };
    words(text).filter(|token| number(token).is_some()).map(notation).collect()
}

/// Each punctuation mark, with what follows each use of it. All white space counts as one mark.
fn marks(text: &str) -> BTreeMap<char, Vec<(char, Option<char>)>> {
    let mut marks = BTreeMap::<_, Vec<_>>::new();
    for (at, c) in text.char_indices().filter(|&(_, c)| !is_word(c)) {
        // Only white space has its neighbour noted, since a mark that is added would change that of another.
        let next =
            text[at + c.len_utf8()..].chars().next().filter(|next| c.is_whitespace() && next.is_whitespace());
        marks.entry(if c.is_whitespace() { ' ' } else { c }).or_default().push((c, next));
    }
    marks.values_mut().for_each(|uses| uses.sort_unstable());
    marks
}

fn differs_in_case(from: &str, approved: &str) -> bool {
    let (lacks, has_extra) = difference(from, approved);
    let lacks: BTreeSet<_> = lacks.into_iter().map(str::to_lowercase).collect();
    has_extra.into_iter().any(|word| lacks.contains(&word.to_lowercase()))
}

/// Whether the tokens that both texts have come first in another order.
fn differs_in_order(from: &str, approved: &str) -> bool {
    fn shared<'a>(text: &'a str, other: &str) -> Vec<&'a str> {
        let mut unmet: BTreeSet<_> = words(other).collect();
        spans::words(text).filter(|word| unmet.remove(word)).collect()
    }
    shared(from, approved) != shared(approved, from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(from: &str, approved: &str, toward: &[&str], away: &[&str]) {
        toward.iter().for_each(|to| assert!(is_toward(from, to, approved), "{to:?}"));
        away.iter().for_each(|to| assert!(!is_toward(from, to, approved), "{to:?}"));
    }

    #[test]
    fn a_mark_speaks_for_that_mark_alone() {
        let away = [
            "total: 1201\n",
            "total: 1199\n",
            "total: 200\n",
            "Total: 1200\n",
            "total: 1200",
            "total 1200\n",
            "",
        ];
        check(
            "total: 1200\n",
            "total: 1,200\n",
            &["total: 12,00\n", ",total: 1200\n", "total: 1200\n,"],
            &away,
        );
    }

    #[test]
    fn case_and_spacing_speak_for_their_like() {
        check("all done\n", "All done\n", &["ALL DONE\n"], &["all  done\n", "all gone\n"]);
        check("all done\n", "all done", &[" all done\r\n"], &["All done\n", "all\n"]);
    }

    #[test]
    fn a_number_speaks_for_those_up_to_it() {
        check("n = 10", "n = 12", &["n = 11"], &["n = 13", "n = 9"]);
        check("x 0.3", "x 0.30001", &["x 0.29995"], &["x 0.31"]);
        check("x 5", "x 5.0", &["x 5.00"], &["x 6"]);
    }

    #[test]
    fn words_speak_for_themselves() {
        check("a\nb\nc\n", "a\nc\n", &["a\n\nc\n"], &["a\nb\n", "a\nc\nx\n"]);
        check("a\nb\n", "a\nb\nnote\n", &["x\na\nb\n"], &["a\n", "a\nc\n"]);
        check("a\nb\nc\n", "b\na\nc\n", &["a\nc\nb\n"], &["a\nb\n"]);
    }
}
