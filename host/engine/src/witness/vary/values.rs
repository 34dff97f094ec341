//! Other values for one number, word or field, each with what it costs to try. The first is the plainest.

use super::spans;
use super::words::{ELSEWHERE, IN_ONE_VERSION, Words};

pub type Values = Vec<(String, u32)>;

/// Words and operators that say the opposite of each other, or nearly the same.
const OPPOSITES: &[[&str; 2]] = &[
    ["true", "false"],
    ["True", "False"],
    ["yes", "no"],
    ["on", "off"],
    ["passed", "failed"],
    ["min", "max"],
    ["and", "or"],
    ["any", "all"],
    ["==", "!="],
    ["<", "<="],
    [">", ">="],
    ["<", ">"],
    ["+", "-"],
    ["*", "+"],
    ["//", "/"],
];

pub fn opposites(token: &str) -> impl Iterator<Item = &'static str> {
    OPPOSITES.iter().filter_map(move |&[a, b]| (token == a).then_some(b).or((token == b).then_some(a)))
}

/// `value` with as many decimals as `like` has, or more if it needs them, and with its leading zeros.
fn written(value: f64, like: &str) -> String {
    let decimals = like.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let exact = format!("{value:.9}");
    let needed = exact.trim_end_matches('0').split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let width = if like.starts_with('0') && decimals == 0 { like.len() } else { 0 };
    format!("{:0width$.*}", decimals.max(needed), value + 0.0)
}

pub fn for_number(token: &str, value: f64, words: &Words) -> Values {
    let decimals = token.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let unit = 0.1_f64.powi(decimals.min(9) as i32);
    let rounded = |value: f64| (value / unit).round() * unit;
    let mut values = vec![(value + unit, 2), (value - unit, 3), (0.0, 4), (-value, 5), (value * 10.0, 5)];
    values.extend([
        (value + 1.0, 4),
        (value - 1.0, 5),
        (value * 2.0, 8),
        (rounded(value / 2.0), 8),
        (-1.0, 8),
    ]);
    values.extend([(rounded(value * 1.1), 10), (rounded(value * 0.9), 10), (1e6, 10), (value + 0.5, 10)]);
    // A tolerance that was widened lets through what lies between the old one and the new.
    for step in [0.3, 0.03, 0.003, 3e-4, 3e-5, 3e-7] {
        values.push((value + step, if decimals > 0 { 8 } else { 24 }));
    }
    for literal in &words.numbers {
        let (number, cost) = (literal.value, literal.cost);
        values.extend([(number, 2 * cost), (number + unit, 3 * cost), (number - unit, 3 * cost)]);
        if cost < ELSEWHERE {
            values.extend([value + number, value - number].map(|near| (near, 6 * cost)));
            values.extend([value + 0.9 * number, value * (1.0 + 0.9 * number)].map(|near| (near, 6 * cost)));
        }
    }
    // A total that may now be another number gets there when one of its terms moves by the difference.
    let near = || words.numbers.iter().filter(|it| it.cost < ELSEWHERE).take(4);
    for (new, old) in near().flat_map(|new| near().map(move |old| (new, old))) {
        values.extend((new.cost == IN_ONE_VERSION).then_some((value + new.value - old.value, 5)));
    }
    let mut values: Values = values.into_iter().map(|(value, cost)| (written(value, token), cost)).collect();
    let forms = [format!("\"{token}\""), "null".into(), "x".into(), String::new(), format!("{token}0")];
    values.extend(forms.map(|form| (form, 10)));
    values.extend([format!("0{token}"), "NaN".into(), "true".into()].map(|form| (form, 24)));
    values.push((if decimals == 0 { format!("{token}.0") } else { format!("{value:.0}") }, 10));
    values
}

/// `word` with its last letter or digit changed for the next one.
pub fn altered(word: &str) -> String {
    let Some((at, last)) = word.char_indices().rfind(|(_, c)| c.is_alphanumeric()) else {
        return format!("{word}x");
    };
    let next = match last {
        'f' | 'z' => 'a',
        'F' | 'Z' => 'A',
        '9' => '0',
        'a'..='y' | 'A'..='Y' | '0'..='8' => char::from(last as u8 + 1),
        _ => 'x',
    };
    format!("{}{next}{}", &word[..at], &word[at + last.len_utf8()..])
}

pub fn for_word(word: &str) -> Values {
    let (first, rest) = word.split_at(word.chars().next().map_or(0, char::len_utf8));
    let mut values = vec![(altered(word), 3)];
    values.extend(opposites(word).map(|opposite| (opposite.to_owned(), 2)));
    values.extend([(word.to_uppercase(), 8), (word.to_lowercase(), 6), (altered(first) + rest, 10)]);
    values.extend([(first.to_uppercase() + rest, 16), (format!("{word}x"), 10), (String::new(), 12)]);
    values
}

pub fn for_field(field: &str, words: &Words) -> Values {
    let first = |count: usize| field.chars().take(count).collect::<String>();
    let length = field.chars().count();
    let mut values = vec![(String::new(), 6), ("x".into(), 8), (first(length.saturating_sub(1)), 10)];
    let padded = [format!("{field} "), format!(" {field}"), format!("{field}x"), format!("{field}!")];
    values.extend(padded.map(|padded| (padded, 14)));
    values.push((format!("x{field}"), 6));
    values.extend([(field.to_uppercase(), 14), (field.to_owned() + &"x".repeat(300), 16)]);
    for (at, mark) in field.char_indices().filter(|&(_, c)| !spans::is_word(c)).take(6) {
        let (before, after) = (&field[..at], &field[at + mark.len_utf8()..]);
        values.extend([
            (format!("{before}{after}"), 10),
            (before.into(), 12),
            (format!("{before}_{after}"), 20),
        ]);
    }
    for literal in &words.strings {
        let (word, cost) = (literal.value.trim_end_matches('\n'), literal.cost);
        values.extend([
            (word.into(), 4 * cost),
            (format!("{field}{word}"), 12 * cost),
            (format!("{word}{field}"), 16 * cost),
        ]);
    }
    // A number in the source may be a limit on a length.
    for literal in
        words.numbers.iter().filter(|it| it.value.fract() == 0.0 && (2.0..=4096.0).contains(&it.value))
    {
        for wanted in literal.value as usize - 1..=literal.value as usize + 1 {
            values.push((first(wanted) + &"a".repeat(wanted.saturating_sub(length)), 5 * literal.cost));
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plainest_change_keeps_the_form() {
        for (token, next) in [("1200", "1201"), ("09", "10"), ("05", "06"), ("0.10", "0.11"), ("-1", "0")] {
            assert_eq!(for_number(token, token.parse().unwrap(), &Words::default())[0].0, next);
        }
        assert_eq!(["total", "c0ffef", "A9)", "--"].map(altered), ["totam", "c0ffea", "A0)", "--x"]);
    }
}
