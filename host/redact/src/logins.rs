//! Secrets that are known by their place in an address, a header, a statement or a file of logins.
//!
//! Each function is given the position just after the text that woke it.

use std::ops::Range;

use memchr::memmem;

use crate::names::Class;
use crate::scan::{LONG_RUN, Nature, Search};
use crate::values::{Slot, Style, is_secret, word_end};
use crate::words::{
    after_quote, contains_word, ends_line, is_blank, is_one_of, is_url_safe, looks_random, run_end,
    starts_with_word,
};

/// `Bearer` and a token, wherever they stand.
pub fn bearer(search: &mut Search, after: usize) {
    Slot::at(search.text, after, Class::Doubtful, Style::Bare).search(search);
}

/// Whether `byte` may be part of a password that nothing but `@` or a blank ends.
pub fn is_login_byte(byte: u8, nature: Nature) -> bool {
    is_url_safe(byte)
        || b"+=.~%!^*:@#$?/,".contains(&byte)
        || (nature == Nature::Data && b"&;()|[]".contains(&byte))
}

/// `://user:password@host`. People write any character there, though a URL should have it escaped.
pub fn url(search: &mut Search, after: usize) {
    let text = &search.text[..search.text.len().min(after + 2 * LONG_RUN)];
    let ends_host = |byte: u8| b"/?#,[".contains(&byte);
    let user_end =
        run_end(text, after, |byte| is_login_byte(byte, Nature::Code) && byte != b':' && !ends_host(byte));
    let port_end = run_end(text, text.len().min(user_end + 1), |byte| byte.is_ascii_digit());
    let has_password =
        text.get(user_end) == Some(&b':') && !text.get(port_end).is_some_and(|&byte| ends_host(byte));
    let (from, end) = match has_password {
        true => (user_end, run_end(text, user_end, |byte| is_login_byte(byte, search.nature))),
        false => (after, user_end),
    };
    let Some(first) = (from..end).find(|&at| text[at] == b'@') else { return };
    let host_end = run_end(&text[..end], first, |byte| !b"/?,".contains(&byte));
    let sign = (first..host_end).rfind(|&at| text[at] == b'@').unwrap_or(first);
    // `image:tag@sha256:…` names an image.
    if !text[sign..].starts_with(b"@sha256:") {
        search.found.extend(password_in(text, after..sign, b':'));
    }
}

/// `user:password@tcp(host)`, as Go's MySQL driver takes it.
pub fn go_address(search: &mut Search, after: usize) {
    let sign = after - "@tcp(".len();
    let before = search.text[..sign].iter().rev().take(LONG_RUN);
    let length = before.take_while(|&&byte| is_login_byte(byte, Nature::Code) && byte != b'/').count();
    search.found.extend(password_in(search.text, sign - length..sign, b':'));
}

/// The secret in `user:password`, or a token that stands for both.
pub fn password_in(text: &[u8], login: Range<usize>, separator: u8) -> Option<Range<usize>> {
    let Some(colon) = text[login.clone()].iter().position(|&byte| byte == separator) else {
        return looks_random(&text[login.clone()]).then_some(login);
    };
    let (user, password) = (login.start..login.start + colon, login.start + colon + 1..login.end);
    let word = &text[password.clone()];
    if word.is_empty() || word == b"x-oauth-basic" {
        return looks_random(&text[user.clone()]).then_some(user);
    }
    let is_variable = matches!(word, [b'$', name @ ..] if !name.iter().any(u8::is_ascii_digit) || name.len() == 1)
        || contains_word(word, "$(")
        || matches!(word, [b'[', .., b']']);
    let is_example = is_variable || is_one_of(word, "pass password passwd pwd token secret %s");
    (word.iter().any(u8::is_ascii_alphanumeric) && !is_example).then_some(password)
}

/// A `Cookie` or `Set-Cookie` header. `after` follows `ookie`.
pub fn cookie_header(search: &mut Search, after: usize) {
    let sign = after_quote(search.text, after);
    if matches!(search.text[sign..], [b':' | b' ', ..]) {
        cookies(search, after_quote(search.text, run_end(search.text, sign + 1, is_blank)));
    }
}

/// `name=value; name=value`. A cookie's name says little, so each value that a machine seems to have made goes.
pub fn cookies(search: &mut Search, mut at: usize) {
    let text = search.text;
    while at >= search.values_from {
        let sign = run_end(text, at, |byte| is_url_safe(byte) || byte == b'.');
        if sign == at || text.get(sign) != Some(&b'=') {
            return;
        }
        let end = word_end(text, sign + 1, false);
        let value = &text[sign + 1..end];
        if value.len() >= 12
            && is_secret(value, Class::Token, Style::Quoted)
            && !is_one_of(&text[at..sign], "domain path")
        {
            search.found.push(sign + 1..end);
        }
        search.values_from = end;
        if text.get(end) != Some(&b';') {
            return;
        }
        at = run_end(text, end + 1, is_blank);
    }
}

/// SQL's `IDENTIFIED BY 'password'`, with or without `WITH plugin`. `after` follows `IDENTIFIED `.
pub fn identified_by(search: &mut Search, mut after: usize) {
    let text = search.text;
    if starts_with_word(&text[after..], "WITH ") {
        after = run_end(text, run_end(text, after + "WITH ".len(), is_url_safe), is_blank);
    }
    if starts_with_word(&text[after..], "BY ") {
        Slot::at(text, after + "BY ".len(), Class::Password, Style::Loose)
            .quoted_as(Style::Setting)
            .search(search);
    }
}

/// A line of `.pgpass`: `host:port:database:user:password`. `after` lies in or just after the port.
pub fn postgres_login(search: &mut Search, after: usize) {
    let text = search.text;
    // An Amazon resource name has wildcards between colons too.
    if text[after.saturating_sub(LONG_RUN)..after]
        .rsplit(|byte| b" \n\"'".contains(byte))
        .next()
        .is_some_and(|word| word.starts_with(b"arn:"))
    {
        return;
    }
    let mut at = run_end(text, after, |byte| byte.is_ascii_digit());
    for _field in ["database", "user"] {
        let end = run_end(text, text.len().min(at + 1), |byte| is_url_safe(byte) || byte == b'*');
        // `grep -n` and compilers print numbers between colons too.
        if text.get(at) != Some(&b':') || end <= at + 1 || text[at + 1].is_ascii_digit() {
            return;
        }
        at = end;
    }
    if text.get(at) == Some(&b':') {
        Slot::at(text, at + 1, Class::Password, Style::Line).search(search);
    }
}

/// Every value under `data` or `stringData` of a Kubernetes Secret in YAML. `after` follows `kind: Secret`.
pub fn kubernetes_secret(search: &mut Search, after: usize) {
    const KIND: &str = "kind: Secret";
    let (text, kind) = (search.text, after - KIND.len());
    if search.nature == Nature::Code || !ends_line(text, after) {
        return;
    }
    // Each object starts with `apiVersion`, and `kubectl` prints `data` before `kind`.
    let previous = memmem::rfind(&text[..kind], b"kind: ").unwrap_or(0);
    let start = memmem::rfind(&text[previous..kind], b"apiVersion:").map_or(kind, |at| previous + at);
    let next = memmem::find(&text[after..], b"kind: ").map_or(text.len(), |at| after + at);
    let end = memmem::find(&text[after..next], b"apiVersion:").map_or(next, |at| after + at);
    let (mut at, mut data_indent) = (start, None);
    for line in text[start..end].split(|&byte| byte == b'\n') {
        let (indent, content) = (run_end(line, 0, is_blank), line.trim_ascii());
        data_indent = data_indent.filter(|&outer| indent > outer);
        if matches!(content, b"data:" | b"stringData:") {
            data_indent = Some(indent);
        } else if let Some(colon) = memmem::find(line, b": ").filter(|_| data_indent.is_some()) {
            Slot::at(text, at + colon + 2, Class::Password, Style::Line).search(search);
        }
        at += line.len() + 1;
    }
}
