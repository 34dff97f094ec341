//! The parts of a text that can be changed one at a time.
//!
//! Nothing here knows a file's format. Lines, words, numbers, quoted strings and lists in brackets are what
//! JSON, CSV, YAML, logs, prose and code have in common.

use std::ops::Range;

pub type Span = Range<usize>;

pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The value of a token that is a number.
pub fn number(token: &str) -> Option<f64> {
    let digits = token.strip_prefix('-').unwrap_or(token);
    digits
        .starts_with(|c: char| c.is_ascii_digit())
        .then(|| token.parse().ok().filter(|it: &f64| it.is_finite()))?
}

/// Each with its line break.
pub fn lines(text: &str) -> Vec<Span> {
    let mut end = 0;
    let span = |line: &str| {
        end += line.len();
        end - line.len()..end
    };
    text.split_inclusive('\n').map(span).collect()
}

/// The longest runs of characters that `belongs` takes.
pub fn runs(text: &str, belongs: impl Fn(usize, char) -> bool) -> Vec<Span> {
    let mut found: Vec<Span> = Vec::new();
    for (at, c) in text.char_indices().filter(|&(at, c)| belongs(at, c)) {
        match found.last_mut().filter(|last| last.end == at) {
            Some(last) => last.end += c.len_utf8(),
            None => found.push(at..at + c.len_utf8()),
        }
    }
    found
}

/// Words and numbers. A number includes its sign and its decimals.
pub fn tokens(text: &str) -> Vec<Span> {
    let bytes = text.as_bytes();
    let digit = |at: Option<usize>| at.and_then(|at| bytes.get(at)).is_some_and(u8::is_ascii_digit);
    let joined = runs(text, |at, c| match c {
        '.' => digit(at.checked_sub(1)) && digit(Some(at + 1)),
        '-' => digit(Some(at + 1)) && !text[..at].ends_with(is_word),
        _ => is_word(c),
    });
    let split = |span: Span| {
        let token = &text[span.clone()];
        // Such as a version or an address, in which each part counts by itself.
        let parts =
            (number(token).is_none() && token.contains(['.', '-'])).then(|| runs(token, |_, c| is_word(c)));
        let moved = |part: Span| span.start + part.start..span.start + part.end;
        parts.map_or_else(|| vec![span.clone()], |parts| parts.into_iter().map(moved).collect())
    };
    joined.into_iter().flat_map(split).collect()
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    tokens(text).into_iter().map(|span| &text[span])
}

/// `text` with `with` for each token that is `word`.
pub fn replace(text: &str, word: &str, with: &str) -> String {
    let (mut replaced, mut done) = (String::new(), 0);
    for span in tokens(text).into_iter().filter(|span| &text[span.clone()] == word) {
        replaced.extend([&text[done..span.start], with]);
        done = span.end;
    }
    replaced + &text[done..]
}

/// What lies between each pair of quotes on one line.
pub fn quoted(text: &str) -> Vec<Span> {
    let (bytes, mut found, mut at) = (text.as_bytes(), Vec::new(), 0);
    while let Some(&quote) = bytes.get(at) {
        at += 1;
        let is_apostrophe = quote == b'\'' && text[..at - 1].ends_with(is_word);
        if !matches!(quote, b'"' | b'\'') || is_apostrophe {
            continue;
        }
        let mut end = at;
        while bytes.get(end).is_some_and(|&byte| byte != quote && byte != b'\n') {
            end += if bytes[end] == b'\\' { 2 } else { 1 };
        }
        if bytes.get(end) == Some(&quote) {
            found.push(at..end);
            at = end + 1;
        }
    }
    found
}

/// What lies between two tags on one line, as in HTML and XML.
pub fn tagged(text: &str) -> Vec<Span> {
    let is_between = |span: &Span| text[..span.start].ends_with('>') && text[span.end..].starts_with("</");
    runs(text, |_, c| !"<>\n".contains(c)).into_iter().filter(is_between).collect()
}

/// Whether `at` lies in one of `spans`, which are in order.
pub fn lies_in(spans: &[Span], at: usize) -> bool {
    spans.get(spans.partition_point(|span| span.end <= at)).is_some_and(|span| span.start <= at)
}

/// Single values outside quotes, with their own punctuation: a path, an option, a date, an address.
pub fn fields(text: &str) -> Vec<Span> {
    let quoted = quoted(text);
    runs(text, |at, c| {
        let ends_a_key = c == ':'
            && !(text[..at].ends_with(is_word) && text[at + 1..].starts_with(|c| is_word(c) || c == '/'));
        !c.is_whitespace() && !",;=()[]{}<>|\"'".contains(c) && !ends_a_key && !lies_in(&quoted, at)
    })
}

/// Items that commas or tabs set apart.
pub struct List {
    pub items: Vec<Span>,
    /// Its opening bracket. The cells of a line have none.
    pub bracket: Option<u8>,
    /// All that lies between the brackets.
    pub inside: Span,
}

/// The content of each pair of brackets, and the cells of each line that is outside all brackets.
pub fn lists(text: &str) -> Vec<List> {
    let quoted = quoted(text);
    let open = |bracket, start| (List { items: Vec::new(), bracket, inside: start..start }, start);
    let (mut found, mut pending) = (Vec::new(), vec![open(None, 0)]);
    let bytes = text.bytes().chain([b'\n']).enumerate();
    for (at, byte) in bytes.filter(|&(at, _)| !lies_in(&quoted, at)) {
        let Some((list, start)) = pending.last_mut() else { break };
        let closes = matches!((list.bracket, byte), (Some(b'['), b']') | (Some(b'{'), b'}') | (None, b'\n'));
        if matches!(byte, b'[' | b'{') {
            pending.push(open(Some(byte), at + 1));
        } else if closes || byte == b',' || (byte == b'\t' && list.bracket.is_none()) {
            let item = &text[*start..at];
            let from = at - item.trim_start().len();
            list.items.extend((from < at).then(|| from..from + item.trim().len()));
            (list.inside.end, *start) = (at, at + 1);
            if closes {
                let closed = pending.pop().map(|(list, _)| list);
                found.extend(closed.filter(|list| list.bracket.is_some() || list.items.len() > 1));
                pending.extend(pending.is_empty().then(|| open(None, at + 1)));
            }
        }
    }
    found
}

/// A text's punctuation, which the rows of one table or the records of one list have in common.
pub fn shape(text: &str) -> String {
    text.chars().filter(|&c| !is_word(c) && c != '.' && c != '-').take(24).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(text: &str, spans: Vec<Span>) -> Vec<&str> {
        spans.into_iter().map(|span| &text[span]).collect()
    }

    #[test]
    fn a_number_keeps_its_sign_and_a_date_has_none() {
        let text = "é=-1.50, 2024-01-05 v1.2.3";
        assert_eq!(cut(text, tokens(text)), ["é", "-1.50", "2024", "01", "05", "v1", "2", "3"]);
    }

    #[test]
    fn fields_keep_their_punctuation() {
        let text = r#"url: http://a.b/c --force,"x \" y" it's"#;
        assert_eq!(cut(text, fields(text)), ["url", "http://a.b/c", "--force", "it", "s"]);
        assert_eq!(cut(text, quoted(text)), [r#"x \" y"#]);
    }

    #[test]
    fn lists_nest_and_ignore_commas_in_strings() {
        let text = "{\"a\": [1, 2], \"b\": \"x,]\"}\nc,d";
        let found: Vec<_> = lists(text).into_iter().map(|list| cut(text, list.items)).collect();
        assert_eq!(found, [["1", "2"], ["\"a\": [1, 2]", "\"b\": \"x,]\""], ["c", "d"]]);
    }
}
