//! Rust's tests within the code's own files: the top-level items marked `#[test]` or `#[cfg(test)]`.

use std::ops::Range;

/// The last part of the name of an attribute that makes a test, as in `#[tokio::test]`.
const TEST_ATTRIBUTES: [&str; 5] = ["test", "rstest", "test_case", "quickcheck", "proptest"];

/// The file's tests, and nothing else.
pub fn tests_in(source: &str) -> String {
    items(source).into_iter().map(|item| line_ended(&source[item])).collect()
}

/// `source` with `tests` in the place of its own.
pub fn with_tests(source: &str, tests: &str) -> String {
    let (own, others) = (items(source), items(tests));
    let mut others = others.into_iter().map(|item| &tests[item]);
    let (mut mixed, mut done) = (String::new(), 0);
    for item in own {
        mixed += &source[done..item.start];
        mixed.extend(others.next());
        done = item.end;
    }
    mixed += &source[done..];
    others.fold(mixed, |mixed, item| line_ended(&mixed) + item)
}

fn line_ended(text: &str) -> String {
    format!("{text}{}", if text.is_empty() || text.ends_with('\n') { "" } else { "\n" })
}

/// Each begins with its doc comment, and includes the end of its last line if nothing else stands there.
fn items(source: &str) -> Vec<Range<usize>> {
    let (mut found, mut at, mut depth) = (Vec::new(), 0, 0_usize);
    let (mut start, mut attribute, mut is_test) = (None, None, false);
    while let Some(first) = source[at..].chars().next() {
        let (began, rest) = (at, &source[at..]);
        at += token_length(rest).unwrap_or(first.len_utf8());
        let is_comment = rest.starts_with("//") || rest.starts_with("/*");
        if first.is_whitespace() || (is_comment && !rest.starts_with("///") && !rest.starts_with("/**")) {
            continue;
        }
        let item = *start.get_or_insert(began);
        match first {
            '#' if depth == 0 => attribute = Some(at),
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        // A block may be only a part of an item, as in `use a::{b, c};`.
        let goes_on = || source[at..].trim_start().starts_with([';', '.', '>', ',']);
        if depth == 0
            && first == ']'
            && let Some(name) = attribute.take()
        {
            let name: String = source[name..began].split_whitespace().collect();
            match name.strip_prefix('[') {
                Some(name) => is_test |= marks_test(name),
                // `#![…]` belongs to the file.
                None => start = None,
            }
        } else if depth == 0 && (first == ';' || (first == '}' && !goes_on())) {
            let line = source[at..].split_inclusive('\n').next().filter(|line| line.trim().is_empty());
            found.extend(is_test.then(|| item..at + line.map_or(0, str::len)));
            (start, is_test) = (None, false);
        }
    }
    found
}

fn marks_test(attribute: &str) -> bool {
    let name = attribute.split('(').next().and_then(|path| path.rsplit("::").next()).unwrap_or_default();
    let conditions = attribute.strip_prefix("cfg(all(").unwrap_or_default();
    attribute == "cfg(test)"
        || conditions.starts_with("test,")
        || conditions.ends_with(",test))")
        || TEST_ATTRIBUTES.contains(&name)
}

/// Of the comment, literal or word with which `rest` begins. One that does not end takes all that is left.
fn token_length(rest: &str) -> Option<usize> {
    let bytes = rest.as_bytes();
    let up_to =
        |from: usize, end: &str| rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len());
    let word = rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(rest.len());
    match bytes {
        [b'/', b'/', ..] => Some(up_to(2, "\n")),
        [b'/', b'*', ..] => {
            let (mut at, mut depth) = (2, 1);
            while depth > 0 && at < bytes.len() {
                (at, depth) = match bytes[at..] {
                    [b'/', b'*', ..] => (at + 2, depth + 1),
                    [b'*', b'/', ..] => (at + 2, depth - 1),
                    _ => (at + 1, depth),
                };
            }
            Some(at)
        }
        [b'"', ..] => {
            let mut at = 1;
            while bytes.get(at).is_some_and(|&byte| byte != b'"') {
                at += if bytes[at] == b'\\' { 2 } else { 1 };
            }
            Some(rest.len().min(at + 1))
        }
        [b'\'', b'\\', b' '..=b'~', ..] => Some(up_to(3, "'")),
        // Without a second quote after one character, it begins a lifetime.
        [b'\'', ..] => rest.char_indices().nth(2).filter(|(_, next)| *next == '\'').map(|(at, _)| at + 1),
        _ if ["r", "br", "cr"].contains(&&rest[..word]) => {
            let quote = rest.len() - rest[word..].trim_start_matches('#').len();
            let is_raw = bytes.get(quote) == Some(&b'"');
            Some(if is_raw { up_to(quote + 1, &format!("\"{}", &rest[word..quote])) } else { quote })
        }
        _ => (word > 0).then_some(word),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = r###"//! A crate.
#![allow(unused)]
use a::{b, c};
/* #[test] /* } */ fn no() {} */
const A: [char; 4] = ['}', '\'', '"', 'é'];
fn r#fn<'a>(b: &'a str) -> &'a str { "\"#[test] }"; br#"" }"#; b }
#[cfg(not(test))]
fn real() {}
"###;
    const TESTS: &str = "#[cfg(test)]\nuse a::{d};\n/// One.\n#[ignore]\n#[tokio::test(a)]\nasync fn one() { '{'; }\n\
        #[cfg(all(test, unix))]\nmod tests { #[test] fn two() {} }\n";

    #[test]
    fn only_the_marked_items_are_tests() {
        assert_eq!(tests_in(&format!("{CODE}{TESTS}\nfn after() {{}}")), TESTS);
        assert_eq!(tests_in(&format!("#![no_std]\n{TESTS}")), TESTS);
    }

    #[test]
    fn other_tests_take_their_place_however_many_they_are() {
        let one = "#[test]\nfn only() {}\n";
        assert_eq!(with_tests(&format!("{CODE}{one}"), TESTS), format!("{CODE}{TESTS}"));
        assert_eq!(with_tests(&format!("{TESTS}{CODE}"), one), format!("{one}{CODE}"));
        assert_eq!(with_tests("fn a() {} // no newline", one), format!("fn a() {{}} // no newline\n{one}"));
    }

    #[test]
    fn a_file_that_is_cut_anywhere_is_read() {
        let whole = format!("{CODE}{TESTS}");
        for (at, _) in whole.char_indices() {
            assert!(TESTS.starts_with(tests_in(&whole[..at]).trim_end()));
            with_tests(&whole[at..], TESTS);
        }
    }
}
