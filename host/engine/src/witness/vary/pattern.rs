//! Texts that a regular expression or a glob would match, as far as a quick reading can tell.

use std::iter::Peekable;
use std::str::Chars;

use fastrand::Rng;

const TRIES: usize = 96;
const MOST: usize = 32;
const DEEPEST: usize = 8;

/// Empty for a text that does not look like a pattern.
pub fn samples(pattern: &str) -> Vec<String> {
    let is_prose = pattern.contains(". ") || pattern.contains(", ");
    if is_prose || !pattern.contains(['\\', '[', '|', '*', '+', '?', '^', '$']) {
        return Vec::new();
    }
    let (mut chance, mut found) = (Rng::with_seed(0), Vec::new());
    for _ in 0..TRIES {
        let sample = either(&mut pattern.chars().peekable(), &mut chance, 0);
        if !sample.trim().is_empty() && !found.contains(&sample) {
            found.push(sample);
        }
    }
    found.sort_by_key(String::len);
    found.truncate(MOST);
    found
}

type Rest<'a> = Peekable<Chars<'a>>;

/// Reads up to the end of a group, and gives one of its alternatives.
fn either(rest: &mut Rest, chance: &mut Rng, depth: usize) -> String {
    let (mut branches, mut branch) = (Vec::new(), String::new());
    while let Some(c) = rest.next().filter(|&c| c != ')' || depth == 0) {
        let atom = match c {
            '|' => {
                branches.push(std::mem::take(&mut branch));
                continue;
            }
            '(' if depth < DEEPEST => group(rest, chance, depth + 1),
            '[' => class(rest),
            '\\' => escaped(rest.next()),
            '^' | '$' => String::new(),
            '.' if matches!(rest.peek(), Some('*' | '+')) => " x ".into(),
            // With nothing before it to repeat, it is a glob's.
            '*' => "x".into(),
            c => c.into(),
        };
        let is_glob = c == '/' || (c == '*' && rest.peek() != Some(&'*'));
        branch += &atom.repeat(if is_glob { 1 } else { times(rest, chance) });
    }
    branches.push(branch);
    branches.swap_remove(chance.u32(..branches.len() as u32) as usize)
}

fn group(rest: &mut Rest, chance: &mut Rng, depth: usize) -> String {
    let mut options = String::new();
    if rest.next_if_eq(&'?').is_some() {
        while let Some(c) = rest.next_if(|&c| c != ')') {
            options.push(c);
            if ":=!>".contains(c) {
                break;
            }
        }
    }
    let sample = either(rest, chance, depth);
    if options.ends_with('!') { String::new() } else { sample }
}

fn class(rest: &mut Rest) -> String {
    let members: String = rest.by_ref().take_while(|&c| c != ']').collect();
    let mut members = members.chars();
    match members.next() {
        Some('^') => "x".into(),
        Some('\\') => escaped(members.next()),
        first => first.into_iter().collect(),
    }
}

fn escaped(c: Option<char>) -> String {
    match c {
        Some('s' | 'W') => " ".into(),
        Some('d') => "1".into(),
        Some('w' | 'S' | 'D') => "x".into(),
        Some('n') => "\n".into(),
        Some('t') => "\t".into(),
        Some('b' | 'B' | 'A' | 'Z' | 'z') | None => String::new(),
        Some(c) => c.into(),
    }
}

/// Reads a quantifier, if there is one.
fn times(rest: &mut Rest, chance: &mut Rng) -> usize {
    let times = match rest.next_if(|c| "?*+{".contains(*c)) {
        None => return 1,
        Some('+') => 1,
        Some('{') => {
            let bounds: String = rest.by_ref().take_while(|&c| c != '}').collect();
            bounds.split(',').next().and_then(|least| least.parse().ok()).unwrap_or(1).min(64)
        }
        Some(_) => chance.bool().into(),
    };
    rest.next_if_eq(&'?');
    times
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_alternative_is_sampled() {
        let mut found = samples(r"(?i)\bgit\s+(?:push|reset)( -[fq])?$");
        found.sort();
        assert_eq!(found, ["git push", "git push -f", "git reset", "git reset -f"]);
        assert_eq!(samples(r"^AKIA\d{4}"), ["AKIA1111"]);
        assert_eq!(samples("gen/*.log"), ["gen/x.log"]);
        assert!(samples("plain words").is_empty());
    }
}
