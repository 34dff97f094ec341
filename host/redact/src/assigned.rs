//! Secrets that have no shape of their own, and are known by the name that stands before them.

use std::ops::Range;

use crate::names::{Class, class_of};
use crate::scan::{LONG_RUN, Search};
use crate::values::{Slot, Style, is_secret, scheme, word_end};
use crate::words::{
    after_quote, after_space, contains_word, ends_line, ends_with_word, is_blank, is_one_of, is_url_safe,
    run_end, starts_with_word,
};

/// How far a name may reach on either side of its keyword.
const NAME_REACH: usize = 48;

/// What takes a name and then its value.
const SETTERS: &[&str] = &["ENV ", " set ", "setx ", "setenv ", "set -x ", "set -gx "];

/// A name and its surroundings.
struct Name<'a> {
    text: &'a [u8],
    before: &'a [u8],
    name: &'a [u8],
    class: Class,
    end: usize,
    /// Where the quotes, brackets and Markdown that close the name end.
    closed: usize,
}

/// `name = value` in its many spellings, where `keyword` may stand at `at` as a part of the name.
pub fn search(search: &mut Search, at: usize, keyword: &str) {
    if starts_with_word(&search.text[at..], keyword)
        && let Some(slot) = Name::around(search.text, at).and_then(|name| name.slot())
    {
        slot.search(search);
    }
}

/// The secret in a string of JSON, if the field's `name` announces one.
pub fn field(name: &str, text: &str) -> Option<Range<usize>> {
    let (class, text) = (class_of(name.as_bytes(), 0)?, text.as_bytes());
    // The whole string is data, so a password may hold any character.
    let is_template = matches!(text, [b'{' | b'<', ..] | [b'$', b'{' | b'(', ..]);
    if class == Class::Password && !is_template && is_secret(text, class, Style::Quoted) {
        return Some(0..text.len());
    }
    Slot { start: 0, class, style: Style::Quoted, closer: Some(b'"'), fills_line: false }.word(text)
}

impl<'a> Name<'a> {
    fn around(text: &'a [u8], at: usize) -> Option<Self> {
        let end = run_end(&text[..text.len().min(at + NAME_REACH)], at, is_url_safe);
        let mut start =
            at - text[..at].iter().rev().take(NAME_REACH).take_while(|&&byte| is_url_safe(byte)).count();
        // The letter of `\n` is no part of the name.
        start += usize::from(start < at && text[..start].ends_with(b"\\"));
        let (before, name) = (&text[..start], &text[start..end]);
        // In a path or a resource name, what follows is more of the same.
        let is_in_path = before.ends_with(b"/") && !before.ends_with(b" /")
            || (before.ends_with(b":") && matches!(text[end..], [b':', next, ..] if next != b' '));
        if is_in_path || text.get(end).is_none_or(|&byte| is_url_safe(byte)) {
            return None;
        }
        let closed = run_end(text, end, |byte| b"\"'\\]`*".contains(&byte));
        // A last backslash starts an escape such as `\n`.
        let closed = closed - text[end..closed].iter().rev().take_while(|&&byte| byte == b'\\').count();
        Some(Self { text, before, name, class: class_of(&text[..end], start)?, end, closed })
    }

    fn is_option(&self) -> bool {
        self.name.starts_with(b"-")
    }

    fn is_shouted(&self) -> bool {
        !self.name.iter().any(u8::is_ascii_lowercase)
    }

    fn is_quoted(&self) -> bool {
        matches!(self.text[self.end..self.closed], [.., b'"' | b'\''] | [.., b'"' | b'\'', b']'])
    }

    /// The value that follows, by what joins it to the name.
    fn slot(&self) -> Option<Slot> {
        let (text, sign) = (self.text, run_end(self.text, self.closed, is_blank));
        if let Some(slot) = self.in_next_field() {
            return Some(slot);
        }
        match text[sign..] {
            [b'=' | b'!', b'=', ..] if self.class == Class::Password => {
                self.literal(run_end(text, sign + 1, |byte| byte == b'='), Style::Loose)
            }
            [b'=', b'=', ..] | [b':', b':' | b'/', ..] => None,
            [b':', b'-' | b'=', ..] if self.before.ends_with(b"${") => {
                Some(self.after(sign + 2, Style::Setting))
            }
            [b':' | b'?', b'=', ..] | [b'=', b'>', ..] => Some(self.after(sign + 2, Style::Bare)),
            [b'=', ..] => self.after_equals(sign),
            // OpenSSL's `-pass pass:secret` has a matcher of its own.
            _ if self.name == b"-pass" => None,
            // A test runner's `PASS: name`.
            [b':', ..] if self.name == b"PASS" => None,
            [b':', ..] => self.after_type(sign + 1).or_else(|| Some(self.after_colon(sign + 1))),
            [b'>', ..] if self.before.ends_with(b"<") => {
                let end = run_end(&text[..text.len().min(sign + LONG_RUN)], sign, |byte| byte != b'<');
                let is_element = end == sign + LONG_RUN || text[end..].starts_with(b"</");
                is_element.then(|| Slot { closer: Some(b'<'), ..self.after(sign + 1, Style::Quoted) })
            }
            // A default, as in `getenv("NAME", "value")`, or a list of arguments.
            [b',', ..] if self.is_quoted() && (self.is_option() || self.is_first_argument()) => {
                let is_sure = self.is_shouted() || self.is_option();
                self.literal(sign + 1, if is_sure { Style::Quoted } else { Style::Loose })
            }
            [b'(', ..] if sign == self.end => self.literal(sign + 1, Style::Loose),
            [b'|', b'|', ..] | [b'?', b'?', ..] => self.literal(sign + 2, Style::Quoted),
            [b')', b' ', b'o', b'r', b' ', ..] => self.literal(sign + 4, Style::Quoted),
            // The next cell of a table.
            [b'|', b' ', ..] if self.before.ends_with(b"| ") => Some(self.after(sign + 1, Style::Loose)),
            _ if sign > self.closed => self.after_space(sign),
            _ => None,
        }
    }

    fn after(&self, sign_end: usize, style: Style) -> Slot {
        let text = self.text;
        let at = run_end(text, sign_end, is_blank);
        // Python's and Rust's `b"…"` and `r"…"`.
        let at = at
            + usize::from(matches!(
                text[at..],
                [b'b' | b'r', b'"' | b'\'', ..] | [b'b' | b'r', b'\\', b'"', ..]
            ));
        Slot::at(text, at, self.class, style)
    }

    /// A value that counts only if it is in quotes.
    fn literal(&self, sign_end: usize, style: Style) -> Option<Slot> {
        Some(self.after(sign_end, style)).filter(|slot| slot.closer.is_some())
    }

    /// As [`after`](Self::after), where the value may be marked up as code or in bold.
    fn in_prose(&self, sign_end: usize, style: Style) -> Slot {
        let at = run_end(self.text, sign_end, |byte| is_blank(byte) || byte == b'*');
        let slot = self.after(at, style);
        match self.text[at..] {
            [b'`', ..] => Slot { start: at + 1, closer: Some(b'`'), style: Style::Loose, ..slot },
            _ if self.text[..at].ends_with(b" **") => {
                Slot { closer: Some(b'*'), style: Style::Loose, ..slot }
            }
            _ => slot,
        }
    }

    fn is_first_argument(&self) -> bool {
        let outside = self.before.iter().rev().take(4).find(|byte| !b"\"'\\".contains(byte));
        outside == Some(&b'(')
    }

    fn after_equals(&self, sign: usize) -> Option<Slot> {
        let is_tight = sign == self.end;
        let slot = self.after(sign + 1, if self.is_quoted() { Style::Bare } else { Style::Line });
        // To a shell, `NAME= word` and `NAME=Bearer word` both run `word`.
        let runs_next_word = slot.closer.is_none()
            && ((sign == self.closed && slot.start > sign + 1) || scheme(&self.text[slot.start..]).is_some());
        let is_in_list = self.is_option() || matches!(self.before, [.., b'?' | b'&' | b';']);
        if runs_next_word {
            None
        } else if is_tight && (is_in_list || self.is_shouted()) {
            Some(Slot { style: Style::Setting, fills_line: !is_in_list, ..slot })
        } else {
            Some(slot)
        }
    }

    fn after_colon(&self, sign_end: usize) -> Slot {
        let text = self.text;
        let style = if self.is_quoted() { Style::Bare } else { Style::Line };
        // A YAML block has its value on the next line, and so do some programs that print a new password.
        let block = run_end(text, sign_end, |byte| b" |>-".contains(&byte));
        if !ends_line(text, block) {
            self.in_prose(sign_end, style)
        } else if text[sign_end..block].iter().any(|byte| b"|>".contains(byte)) {
            self.after(after_space(text, block), style)
        } else {
            let slot = self.after(after_space(text, block), Style::Loose);
            // The next line may as well start with a name or a prompt.
            let is_alone = ends_line(text, word_end(text, slot.start, false));
            if is_alone { slot } else { self.after(sign_end, style) }
        }
    }

    /// `name: type = "value"`.
    fn after_type(&self, colon_end: usize) -> Option<Slot> {
        let text = &self.text[..self.text.len().min(colon_end + NAME_REACH)];
        let sign = run_end(text, colon_end, |byte| byte.is_ascii_alphabetic() || b" &[]|?".contains(&byte));
        text[sign..].starts_with(b"= ").then(|| self.literal(sign + 1, Style::Quoted)).flatten()
    }

    /// The name is itself a value, and the secret is in the field beside it: `name: X`, then `value: secret`.
    fn in_next_field(&self) -> Option<Slot> {
        let text = self.text;
        let comma = run_end(text, self.closed, |byte| b", {".contains(&byte));
        let start = after_quote(text, after_space(text, comma));
        let end = run_end(text, start, |byte| byte.is_ascii_alphabetic());
        let sign = run_end(text, after_quote(text, end), is_blank);
        let is_pair = start > self.closed
            && is_one_of(&text[start..end], "value default ParameterValue")
            && matches!(text.get(sign), Some(b':' | b'='));
        let style = if after_quote(text, end) > end { Style::Bare } else { Style::Line };
        is_pair.then(|| self.after(sign + 1, style))
    }

    /// Only blanks follow the name, up to `at`.
    fn after_space(&self, at: usize) -> Option<Slot> {
        let text = self.text;
        if let Some(verb_end) = self.verb_end(at) {
            let style = if text[..verb_end].ends_with(b"to") { Style::Loose } else { Style::Bare };
            return Some(self.in_prose(verb_end, style));
        }
        if self.closed > self.end {
            return None;
        }
        let line = &self.before[self.before.len().saturating_sub(2 * NAME_REACH)..];
        let is_netrc =
            self.name == b"password" && contains_word(line, "machine ") && contains_word(line, "login ");
        let is_directive = is_one_of(self.name, "requirepass masterauth")
            || ((self.is_shouted() || self.name.contains(&b'_'))
                && (contains_word(line, "config set ")
                    || SETTERS.iter().any(|verb| ends_with_word(line, verb))));
        let is_sql = self.name.eq_ignore_ascii_case(b"password") && text.get(at) == Some(&b'\'');
        Some(if is_netrc || is_directive {
            self.after(at, Style::Line)
        } else if is_sql || self.is_option() {
            self.after(at, Style::Bare)
        } else if self.class == Class::Doubtful {
            return None;
        } else {
            self.in_prose(at, Style::Loose)
        })
    }

    /// The end of `is` in `password is`, `password is now` and `password for the admin is`, or of `to`.
    fn verb_end(&self, at: usize) -> Option<usize> {
        let rest = &self.text[at..self.text.len().min(at + NAME_REACH)];
        let has_object = rest.starts_with(b"for ") || rest.starts_with(b"of ");
        let reach =
            if has_object { run_end(rest, 0, |byte| is_url_safe(byte) || b" @.".contains(&byte)) } else { 1 };
        (0..reach.min(rest.len())).filter(|&start| start == 0 || rest[start - 1] == b' ').find_map(|start| {
            let verb = ["is now ", "is: ", "is ", "to "]
                .into_iter()
                .find(|verb| rest[start..].starts_with(verb.as_bytes()))?;
            Some(at + start + verb.len() - 1)
        })
    }
}
