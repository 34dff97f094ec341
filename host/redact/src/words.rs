//! Runs of bytes, and what they look like.

/// The end of the run of `wanted` bytes that starts at `from`.
pub fn run_end(text: &[u8], from: usize, wanted: impl Fn(u8) -> bool) -> usize {
    from + text[from..].iter().take_while(|&&byte| wanted(byte)).count()
}

pub fn is_alphanumeric(byte: u8) -> bool {
    byte.is_ascii_alphanumeric()
}

pub fn is_url_safe(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')
}

pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// The end of the blanks and line breaks that start at `from`. A line break may be written as an escape.
pub fn after_space(text: &[u8], mut from: usize) -> usize {
    loop {
        from = run_end(text, from, |byte| byte.is_ascii_whitespace());
        match text[from..] {
            [b'\\', b'n' | b'r' | b't', ..] => from += 2,
            _ => return from,
        }
    }
}

/// Whether the line ends at `at`. A line break may be written as an escape.
pub fn ends_line(text: &[u8], at: usize) -> bool {
    matches!(text[at..], [] | [b'\r' | b'\n', ..] | [b'\\', b'r' | b'n', ..])
}

/// Steps over a quotation mark, however often it is escaped.
pub fn after_quote(text: &[u8], at: usize) -> usize {
    let quote = run_end(text, at, |byte| byte == b'\\');
    if matches!(text.get(quote), Some(b'"' | b'\'')) { quote + 1 } else { at }
}

/// Whether `word` is in a list of words with spaces between them, whatever its letter case.
pub fn is_one_of(word: &[u8], list: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

pub fn count(word: &[u8], wanted: fn(&u8) -> bool) -> usize {
    word.iter().filter(|byte| wanted(byte)).count()
}

pub fn ends_with_word(text: &[u8], word: &str) -> bool {
    text.len().checked_sub(word.len()).is_some_and(|at| text[at..].eq_ignore_ascii_case(word.as_bytes()))
}

pub fn starts_with_word(text: &[u8], word: &str) -> bool {
    text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
}

pub fn contains_word(text: &[u8], word: &str) -> bool {
    text.windows(word.len()).any(|window| window.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether a word may start after `before`. An escape such as `\n`, `%3D` or a terminal colour counts as a
/// break, though it ends in a letter or digit.
pub fn is_break(before: &[u8]) -> bool {
    match before {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] | [.., b'\\', b'u', _, _, _, _] => true,
        [.., b'[' | b';', b'0'..=b'9', b'm'] | [.., b'[' | b';', b'0'..=b'9', b'0'..=b'9', b'm'] => true,
        [.., b'[', b'm' | b'K'] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}

/// Whether `word` is too disorderly to be a name: digits, capitals and small letters keep alternating.
pub fn looks_random(word: &[u8]) -> bool {
    let kind = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let is_change = |pair: &&[u8]| {
        let capitalised = pair[0].is_ascii_uppercase() && pair[1].is_ascii_lowercase();
        pair.iter().all(u8::is_ascii_alphanumeric) && kind(&pair[0]) != kind(&pair[1]) && !capitalised
    };
    word.len() >= 16 && word.windows(2).filter(is_change).count() * 4 >= word.len()
}
