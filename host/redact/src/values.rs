//! Where a value ends, and whether it is a secret or only code, prose or an example.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::names::Class;
use crate::scan::{LONG_RUN, Nature, Search};
use crate::words::{
    after_quote, contains_word, count, ends_line, is_blank, is_one_of, is_url_safe, looks_random, run_end,
    starts_with_word,
};

/// Values that describe a secret, or say that there is none.
const NO_SECRETS: &str = "string required optional undefined disabled enabled hidden redacted placeholder example \
                          changeme password secret boolean object number varchar missing invalid incorrect true \
                          false null none unknown default include same-origin inherit pass test text bytes \
                          credentials argon2 argon2id sha256 sha512 pbkdf2 base64 scram-sha-256 oauth2";
/// Words of which the names of variables and types that hold secrets are made.
const CODE_WORDS: &str = "pass pw secret token key hash cred env conf setting arg opt param value input self this \
                          str text data field type user auth";
const SCHEMES: &[&str] =
    &["Bearer ", "Basic ", "Token ", "Bot ", "ApiKey ", "Api-Key ", "Key ", "OAuth ", "SSWS "];

/// How surely a value is written out, and is not code or prose.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Only a space or a comma joins it to its name.
    Loose,
    /// After `=` or `:`, where a variable could stand as well.
    Bare,
    /// The same, but with nothing after it on its line, as in YAML and INI files.
    Line,
    Quoted,
    /// `NAME=value`, `--name=value` or `?name=value`.
    Setting,
}

/// A place where a value may stand.
#[derive(Clone, Copy)]
pub struct Slot {
    /// Where it starts, after any quotation mark.
    pub start: usize,
    pub class: Class,
    pub style: Style,
    /// The character that ends it, if it is enclosed.
    pub closer: Option<u8>,
    /// Whether it may run to the end of its line.
    pub fills_line: bool,
}

impl Slot {
    /// The value at `at`, or inside the quotation mark there.
    pub fn at(text: &[u8], at: usize, class: Class, style: Style) -> Self {
        let start = after_quote(text, at);
        let closer = (start > at).then(|| text[start - 1]);
        let style = if closer.is_some() && matches!(style, Style::Bare | Style::Line) {
            Style::Quoted
        } else {
            style
        };
        Self { start, class, style, closer, fills_line: style == Style::Line }
    }

    /// The same place, with another style if it is in quotes.
    pub fn quoted_as(self, style: Style) -> Self {
        if self.closer.is_some() { Self { style, ..self } } else { self }
    }

    /// Notes the value, if it is a secret.
    pub fn search(self, search: &mut Search) {
        if self.start < search.values_from {
            return;
        }
        let end = word_end(search.text, self.start, self.closer.is_some());
        if end - self.start > LONG_RUN {
            search.values_from = end;
        }
        if search.nature == Nature::Data {
            search.found.extend(self.whole(search.text));
        }
        search.found.extend(self.word(search.text));
    }

    /// The value with any punctuation in it: all that is enclosed, or else the rest of its line.
    fn whole(self, text: &[u8]) -> Option<Range<usize>> {
        let Self { start, class, style, closer, fills_line } = self;
        let has_spaces = closer.is_some() && class == Class::Password && style != Style::Loose;
        let is_part = |byte: u8| match byte {
            b' ' => has_spaces,
            b'\'' => closer == Some(b'"'),
            b'"' | b'\\' => false,
            _ => !byte.is_ascii_control() && Some(byte) != closer,
        };
        let end = run_end(&text[..text.len().min(start + LONG_RUN)], start, is_part);
        let is_closed = match closer {
            Some(closer) => text.get(run_end(text, end, |byte| byte == b'\\')) == Some(&closer),
            None => fills_line && ends_value(text, end),
        };
        let word = &text[start..end];
        // After a quotation mark that in truth ends a string, code goes on with other characters.
        let opens = word.first().is_some_and(|&byte| is_url_safe(byte) || b"!#$%&(*?@^".contains(&byte));
        let is_template = ["${", "$(", "{{", "://", "%(", "#{"].iter().any(|sign| contains_word(word, sign));
        let is_code = closer.is_none()
            && (matches!(word, [.., b')' | b']' | b'>' | b'}' | b',' | b';' | b':' | b'(' | b'[' | b'{'])
                || matches!(word, [b'&' | b'*' | b'!', ..] if style == Style::Line))
            && !(style == Style::Setting && looks_random(word));
        let is_sentence = word.contains(&b' ')
            && style != Style::Setting
            && (word[0].is_ascii_uppercase() || contains_word(word, "passw") || word.ends_with(b" "));
        let long_enough = word.len() >= if class == Class::Password { 6 } else { 12 };
        let fits = is_closed && opens && long_enough && !is_template && !is_code && !is_sentence;
        let style = if style == Style::Setting && closer.is_none() { Style::Quoted } else { style };
        (fits && !word.ends_with(b".") && is_secret(word, class, style)).then_some(start..end)
    }

    /// The value as far as it is surely one shell word.
    pub fn word(self, text: &[u8]) -> Option<Range<usize>> {
        let scheme = scheme(&text[self.start..]);
        let start = self.start + scheme.map_or(0, str::len);
        let end = word_end(text, start, self.closer.is_some());
        let word = &text[start..end];
        let style = match self.style {
            Style::Loose => Style::Loose,
            _ if scheme.is_some() => Style::Quoted,
            Style::Line if !ends_value(text, end) => Style::Bare,
            style => style,
        };
        let is_code = matches!(text.get(end), Some(b'(' | b'[' | b'{')) || text[end..].starts_with(b" = ");
        let is_prose = style == Style::Quoted
            && text.get(end) == Some(&b' ')
            && word.iter().all(u8::is_ascii_alphabetic);
        let is_login = (scheme.is_some() || self.class == Class::Doubtful) && is_encoded_login(word);
        let secret = is_login || (is_secret(word, self.class, style) && !is_prose);
        (secret && !is_code && !contains_word(word, "..")).then_some(start..end)
    }
}

/// The scheme of an `Authorization` header with which `text` starts, with its space.
pub fn scheme(text: &[u8]) -> Option<&'static str> {
    SCHEMES.iter().copied().find(|scheme| starts_with_word(text, scheme))
}

/// Whether only a comment follows on the line.
fn ends_value(text: &[u8], end: usize) -> bool {
    let next = run_end(text, end, is_blank);
    // Where the text is a string of JSON, a quotation mark ends its last line.
    ends_line(text, next)
        || (next > end && text[next] == b'#')
        || matches!(text[end..], [b'"', b']' | b'}' | b',', ..])
}

/// The end of a value. It stops at every character that could end a shell word or start another.
pub fn word_end(text: &[u8], start: usize, quoted: bool) -> usize {
    let plain = |byte: u8| is_url_safe(byte) || b"+/=.~%!#^*:".contains(&byte);
    let mut end = start;
    loop {
        end = run_end(text, end, plain);
        let host = || &text[end + 1..run_end(text, end + 1, |byte| is_url_safe(byte) || byte == b'.')];
        end += match text[end..] {
            [b'\\', b'/', ..] => 2,
            [b'@', ..] if quoted || !host().contains(&b'.') => 1,
            // `$IFS` splits a word.
            [b'$', next, ..] if end > start && (next == b'$' || is_url_safe(next)) && next != b'I' => 1,
            _ => break,
        };
    }
    // A full stop or colon at the end belongs to the sentence.
    end - text[start..end].iter().rev().take_while(|byte| matches!(byte, b'.' | b':')).count()
}

/// `user:password` in base64, which may be too short or too regular to look random.
fn is_encoded_login(word: &[u8]) -> bool {
    let decoded = (word.len() >= 8).then(|| BASE64_STANDARD.decode(word).ok()).flatten();
    decoded.is_some_and(|login| login.contains(&b':') && login.iter().all(u8::is_ascii_graphic))
}

pub fn is_secret(word: &[u8], class: Class, style: Style) -> bool {
    let (letters, digits) = (count(word, u8::is_ascii_alphabetic), count(word, u8::is_ascii_digit));
    let is_place = matches!(word, [b'/' | b'~' | b'.', ..] | [_, b':', ..]) || contains_word(word, "://");
    if is_reference(word) {
        return false;
    }
    if looks_random(word) && (!is_place || count(word, u8::is_ascii_uppercase) * 4 >= word.len()) {
        return !contains_word(word, "://");
    }
    let has_symbol = word.iter().skip(1).any(|byte| b"!@#$%^&*".contains(byte));
    let mentions = |parts: &str| parts.split(' ').any(|part| contains_word(word, part));
    let is_example = is_one_of(word, NO_SECRETS)
        || (digits == 0 && mentions("your xxx example placeholder redacted"))
        || (digits == 0 && !has_symbol && style != Style::Setting && mentions("passw"));
    let is_variable = digits <= 1 && word.contains(&b'_') && !word.iter().any(u8::is_ascii_lowercase);
    let is_operand = word.first().is_none_or(|byte| b"-+%*=:".contains(byte));
    if is_place || is_example || is_variable || is_operand || letters + digits == 0 {
        return false;
    }
    // A number in JSON must stay a number.
    let is_number = str::from_utf8(word).is_ok_and(|word| word.parse::<f64>().is_ok());
    let mixed = letters > 0 && digits > 0 && !is_number;
    let is_compound = word.iter().any(|byte| b"./:".contains(byte));
    match (class, style) {
        (Class::Doubtful, _) | (Class::Secret | Class::Token, Style::Loose) => false,
        (Class::Password, Style::Loose) => {
            word.len() >= 7 && mixed && word[0].is_ascii_alphabetic() && !is_compound && !is_code(word)
        }
        (Class::Password, Style::Bare) => word.len() >= 6 && (mixed || has_symbol) && !is_code(word),
        (Class::Password, Style::Line) => word.len() >= 6 && !is_code(word),
        (Class::Password, Style::Quoted) => word.len() >= 6,
        (Class::Password, Style::Setting) => word.len() >= 6 || (word.len() >= 4 && mixed),
        (_, Style::Bare | Style::Line) => word.len() >= 10 && mixed && !is_compound && !is_code(word),
        (Class::Secret, Style::Quoted) if word.len() >= 12 && !is_compound && !word.contains(&b'_') => true,
        (_, Style::Quoted) => word.len() >= 8 && mixed,
        (_, Style::Setting) => word.len() >= 8 && letters > 0 && (mixed || !word.contains(&b'.')),
    }
}

/// `$NAME`, `%NAME%`, `@NAME@` and the like.
fn is_reference(word: &[u8]) -> bool {
    let is_name = |name: &[u8]| {
        let is_one_case = !name.iter().any(u8::is_ascii_lowercase) || count(name, u8::is_ascii_digit) == 0;
        is_one_case && name.iter().all(|&byte| is_url_safe(byte) || b":.".contains(&byte))
    };
    matches!(word, [b'$', name @ ..] | [b'%' | b'@', name @ .., b'%' | b'@'] if is_name(name))
}

/// Whether a word without quotes is more likely a variable, a field or a type than a password.
fn is_code(word: &[u8]) -> bool {
    let is_identifier = |part: &[u8]| {
        !part.first().is_some_and(u8::is_ascii_digit)
            && part.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    // Rust, Swift and TypeScript may end an expression with `?` or `!`.
    let path = match word {
        [path @ .., b'?' | b'!'] if path.contains(&b'.') => path,
        _ => word,
    };
    if !path.split(|byte| b".:".contains(byte)).all(is_identifier) {
        return word.iter().any(|byte| b"([<".contains(byte)) && count(word, u8::is_ascii_digit) == 0;
    }
    let (digits, capitals) = (count(word, u8::is_ascii_digit), count(word, u8::is_ascii_uppercase));
    let is_path = word.iter().any(|byte| b".:".contains(byte));
    let is_joined = is_path || word.contains(&b'_') || (capitals > 0 && digits == 0);
    let is_type = digits == 0 && capitals == 1 && word[0].is_ascii_uppercase();
    let has_code_word = CODE_WORDS.split(' ').any(|part| contains_word(word, part));
    is_type || (is_path && digits == 0) || (is_joined && has_code_word && (digits <= 1 || is_path))
}
