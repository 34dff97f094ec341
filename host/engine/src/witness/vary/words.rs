//! The words and numbers of a module's source. A module compares its input with these, so they are the
//! values most likely to change its answer.

use std::collections::{BTreeMap, BTreeSet};

use sprag_model::Package;

use super::{pattern, spans};

/// What trying a literal costs, by how near it is to the edit.
pub const IN_ONE_VERSION: u32 = 1;
pub const ON_A_CHANGED_LINE: u32 = 2;
pub const ELSEWHERE: u32 = 8;

const MOST_STRINGS: usize = 300;
const MOST_NUMBERS: usize = 40;
const LONGEST_STRING: usize = 160;
const LARGEST_SOURCE: usize = 256 << 10;

#[derive(Clone, Debug, PartialEq)]
pub struct Literal<T> {
    pub value: T,
    pub cost: u32,
}

#[derive(Default)]
pub struct Words {
    /// The cheapest first, as are the numbers.
    pub strings: Vec<Literal<String>>,
    pub numbers: Vec<Literal<f64>>,
    /// Each version's short strings as they follow one another. The words of one command are neighbours.
    pub in_order: Vec<Vec<Literal<String>>>,
    /// The short strings that only the new version has.
    pub added: Vec<String>,
    /// Every word of the source in lower case, with whether it is on a line that the edit changed.
    mentioned: BTreeMap<String, bool>,
}

/// A string or number, and the line on which it starts.
struct Found<'a> {
    text: String,
    is_number: bool,
    line: &'a str,
}

impl Words {
    /// Of one version, or of two.
    pub fn of(versions: &[&Package]) -> Self {
        let sources: Vec<Vec<_>> = versions.iter().map(|package| sources(package).collect()).collect();
        let lines: Vec<BTreeSet<_>> = sources
            .iter()
            .map(|files| files.iter().flat_map(|(_, text)| text.lines().map(without_layout)).collect())
            .collect();
        let mut changed = BTreeSet::new();
        for (_, text) in sources.iter().flatten() {
            let mut is_guarded = false;
            for line in text.lines().map(without_layout).filter(|line| !line.is_empty()) {
                let differs = !lines.iter().all(|lines| lines.contains(&line));
                let opens_block = differs && line.ends_with([':', '{']);
                // A line that stays as it was can be put under a new condition.
                changed.extend((differs || is_guarded).then_some(line));
                is_guarded = opens_block;
            }
        }
        let is_changed = |line: &str| changed.contains(&without_layout(line));
        let found: Vec<Vec<_>> = sources
            .iter()
            .map(|files| files.iter().flat_map(|(path, text)| literals(path, text)).collect())
            .collect();
        let texts: Vec<BTreeSet<_>> =
            found.iter().map(|all| all.iter().map(|it| &it.text).collect()).collect();

        let mut words = Self::default();
        for line in sources.iter().flatten().flat_map(|(_, text)| text.lines()) {
            let changed = is_changed(line);
            for word in spans::words(line) {
                *words.mentioned.entry(word.to_lowercase()).or_default() |= changed;
            }
        }
        for literals in &found {
            words.in_order.push(Vec::new());
            for literal in literals {
                let in_all = texts.iter().all(|texts| texts.contains(&literal.text));
                let cost = match (in_all, is_changed(literal.line)) {
                    (false, _) => IN_ONE_VERSION,
                    (true, true) => ON_A_CHANGED_LINE,
                    (true, false) => ELSEWHERE,
                };
                words.add(literal, cost);
            }
        }
        keep_cheapest(&mut words.strings, MOST_STRINGS);
        keep_cheapest(&mut words.numbers, MOST_NUMBERS);
        let is_added = |it: &&Literal<String>| it.cost == IN_ONE_VERSION && !texts[0].contains(&it.value);
        let newest = words.in_order.iter().skip(1).flatten();
        let added: BTreeSet<_> = newest.filter(is_added).map(|it| it.value.clone()).collect();
        words.added = added.into_iter().collect();
        words
    }

    fn add(&mut self, Found { text, is_number, .. }: &Found, cost: u32) {
        let numbers = spans::words(text).filter_map(spans::number);
        self.numbers
            .extend(numbers.map(|value| Literal { value, cost: if *is_number { cost } else { 2 * cost } }));
        if *is_number || text.is_empty() || text.len() > LONGEST_STRING {
            return;
        }
        // A sentence is more often a message than something to look for.
        let is_sentence = text.split_whitespace().count() > 4 || text.contains('{');
        let cost = if is_sentence { 6 * cost } else { cost };
        let samples = pattern::samples(text);
        if let Some(order) = self.in_order.last_mut().filter(|_| !is_sentence) {
            order.push(Literal { value: samples.first().unwrap_or(text).clone(), cost });
        }
        self.strings.push(Literal { value: text.clone(), cost });
        let later = |(at, value): (usize, String)| Literal { value, cost: cost * (1 + at as u32 / 4) };
        self.strings.extend(samples.into_iter().enumerate().map(later));
    }

    /// What changing `text` costs: least if the edited lines name one of its words, most if no line does.
    pub fn distance(&self, text: &str) -> u32 {
        let cost = |word: &str| match self.mentioned.get(&word.to_lowercase()) {
            Some(true) => 1,
            Some(false) => 2,
            None => 3,
        };
        spans::words(text).take(32).map(cost).min().unwrap_or(3)
    }

    /// The first words of a module's reason that come from its source, and so not from the input. Reasons with
    /// the same gist are likely to come from the same check.
    pub fn gist(&self, reason: &str) -> String {
        let own = |line| {
            let is_own = |word: &&str| {
                spans::number(word).is_none() && self.mentioned.contains_key(&word.to_lowercase())
            };
            spans::words(line).filter(is_own).take(8).collect::<Vec<_>>().join(" ")
        };
        reason.lines().take(8).map(own).collect::<Vec<_>>().join("\n")
    }
}

fn keep_cheapest<T: PartialEq>(literals: &mut Vec<Literal<T>>, most: usize) {
    literals.sort_by_key(|literal| literal.cost);
    for literal in std::mem::take(literals) {
        if literals.len() < most && !literals.iter().any(|kept| kept.value == literal.value) {
            literals.push(literal);
        }
    }
}

fn without_layout(line: &str) -> String {
    line.chars().filter(|c| !c.is_whitespace()).map(|c| if c == '\'' { '"' } else { c }).collect()
}

/// A module's code and data, without its examples.
fn sources(package: &Package) -> impl Iterator<Item = (&str, &str)> {
    let files = package.files.iter().filter(|(path, content)| {
        **path == package.entry || (!path.contains("examples") && content.len() <= LARGEST_SOURCE)
    });
    files.filter_map(|(path, content)| Some((path.as_str(), str::from_utf8(content).ok()?)))
}

/// A reading that is good enough for Rust, Python, shell and JSON. A literal that it misreads is only a poor guess.
fn literals<'a>(path: &str, source: &'a str) -> Vec<Found<'a>> {
    let (is_rust, is_shell) = (path.ends_with(".rs"), path.ends_with("sh"));
    let (mut found, mut at, lines) = (Vec::new(), 0, spans::lines(source));
    while let Some(c) = source[at..].chars().next() {
        let rest = &source[at..];
        let line = &source[lines[lines.partition_point(|line| line.end <= at)].clone()];
        let mut keep = |text: String, is_number| found.push(Found { text, is_number, line });
        let is_lifetime = is_rust && c == '\'' && !rest.chars().skip(2).take(2).any(|c| c == '\'');
        at += if rest.starts_with(if is_rust { "//" } else { "#" }) {
            rest.find('\n').unwrap_or(rest.len())
        } else if matches!(c, '"' | '\'') && !is_lifetime {
            let (text, length) = string(&source[..at], rest);
            keep(text, false);
            length
        } else if spans::is_word(c) || (is_shell && "-/.".contains(c)) {
            let is_number = c.is_ascii_digit();
            let goes_on =
                |next: char| spans::is_word(next) || ((is_number || is_shell) && "-/.".contains(next));
            let word = &rest[..rest.find(|next| !goes_on(next)).unwrap_or(rest.len())];
            match word.replace('_', "").parse::<f64>() {
                Ok(number) if is_number => keep(number.to_string(), true),
                _ if is_number || is_shell => keep(word.to_owned(), is_number),
                _ => {}
            }
            word.len()
        } else {
            c.len_utf8()
        };
    }
    found
}

/// The value of the string with which `rest` starts, and its length in the source.
fn string(before: &str, rest: &str) -> (String, usize) {
    let is_raw = ["r", "R", "r#", "rb", "rf"].iter().any(|prefix| before.ends_with(prefix));
    let opening = ["\"\"\"", "'''"].into_iter().find(|long| rest.starts_with(long)).unwrap_or(&rest[..1]);
    let closing = if before.ends_with("r#") { "\"#" } else { opening };
    let (mut text, mut chars) = (String::new(), rest.char_indices().skip(opening.len()));
    while let Some((at, c)) = chars.next() {
        if rest[at..].starts_with(closing) || (c == '\n' && closing.len() == 1) {
            return (text, at + closing.len());
        }
        match (c == '\\').then(|| chars.next()).flatten().map(|(_, escaped)| escaped) {
            None => text.push(c),
            Some('n') if !is_raw => text.push('\n'),
            Some('r') if !is_raw => text.push('\r'),
            Some('t') if !is_raw => text.push('\t'),
            Some(escaped @ ('\\' | '"' | '\'')) if !is_raw => text.push(escaped),
            Some(other) => text.extend([c, other]),
        }
    }
    (text, rest.len())
}

#[cfg(test)]
pub(in crate::witness) fn package(path: &str, source: &str) -> Package {
    let files = [(path.to_owned(), source.to_owned().into())].into();
    Package { runtime: sprag_model::Runtime::Python, entry: path.to_owned(), files }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_edit_touched_comes_first() {
        let old = package("a.py", "a = 'kept' # 'comment'\nb = ['near', \"lost\\n\", 1_000]\n");
        let new = package("a.py", "a  = \"kept\" # 'comment'\nb = ['near', 1e-3]\n");
        let words = Words::of(&[&old, &new]);
        let strings: Vec<_> = words.strings.iter().map(|it| (it.value.as_str(), it.cost)).collect();
        assert_eq!(strings, [("lost\n", IN_ONE_VERSION), ("near", ON_A_CHANGED_LINE), ("kept", ELSEWHERE)]);
        assert_eq!(words.numbers.iter().map(|it| it.value).collect::<Vec<_>>(), [1000.0, 0.001]);
        assert_eq!(["NEAR it", "kept", "other"].map(|text| words.distance(text)), [1, 2, 3]);
    }

    #[test]
    fn rust_has_lifetimes_and_raw_strings() {
        let source = package("a.rs", "fn f<'a>(x: &'a str) { g('/', r#\"a\"b\"#); } // \"no\"");
        let strings: Vec<_> = Words::of(&[&source]).strings.into_iter().map(|it| it.value).collect();
        assert_eq!(strings, ["/", "a\"b"]);
    }
}
