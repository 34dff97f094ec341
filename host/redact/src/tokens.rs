//! Tokens that their issuers mark with a prefix.

use crate::pem::base64_end;
use crate::scan::{LONG_RUN, Search};
use crate::shapes::{Body, SHAPES, Shape};
use crate::words::{is_alphanumeric, is_break, is_url_safe, looks_random, run_end};

/// A token of this `shape`, which may start at `at`.
pub fn search(search: &mut Search, at: usize, shape: &Shape) {
    let (before, rest) = search.text.split_at(at);
    // In `\npm_…` the first letter belongs to the escape.
    let escaped = || before.ends_with(b"\\") && b"bfnrtu".contains(&rest[0]);
    if !rest.starts_with(shape.prefix.as_bytes()) || !is_break(before) || escaped() {
        return;
    }
    let start = at + shape.prefix.len();
    let end = match shape.body {
        Body::Alphanumeric | Body::Capitals => run_end(search.text, start, is_alphanumeric),
        Body::UrlSafe | Body::Random => run_end(search.text, start, is_url_safe),
        // Sentry joins two parts in base64 with `_`.
        Body::Base64 => match base64_end(search.text, start) {
            end if search.text.get(end) == Some(&b'_') => base64_end(search.text, end + 1),
            end => end,
        },
        Body::Dotted => joined_end(search.text, start, b'.', 4),
        Body::Path => joined_end(search.text, start, b'/', 4),
    };
    let body = &search.text[start..end];
    // An image or archive in base64 holds every short prefix somewhere, after a `+` or `/`.
    let is_in_base64 = matches!(before, [.., b'+' | b'/'])
        && shape.prefix.bytes().all(is_alphanumeric)
        && before.last_chunk::<40>().is_some_and(|run| base64_end(run, 0) == run.len() && looks_random(run));
    let fits = match shape.body {
        Body::Capitals => body.len() == shape.least && !body.iter().any(u8::is_ascii_lowercase),
        Body::Random | Body::Path | Body::Base64 => {
            looks_random(body) || body.split(|&byte| !is_alphanumeric(byte)).any(|part| part.len() >= 20)
        }
        _ => true,
    };
    if fits && body.len() >= shape.least && !is_in_base64 {
        search.found.push(if shape.body == Body::Path { start } else { at }..end);
    }
    if body.len() > LONG_RUN {
        search.resume = search.resume.max(end);
    }
}

/// How much of `secret` is an issuer's prefix, which every token of its kind has and so may be shown.
pub fn prefix_length(secret: &str) -> usize {
    longest_prefix(|shape| secret.strip_prefix(shape.prefix).is_some_and(|body| body.len() >= shape.least))
}

/// The length of the issuer's prefix with which the text `before` a placeholder ends.
pub fn kept_prefix(before: &str) -> usize {
    longest_prefix(|shape| before.ends_with(shape.prefix))
}

fn longest_prefix(fits: impl Fn(&Shape) -> bool) -> usize {
    let shapes = SHAPES.iter().filter(|shape| shape.body != Body::Path && fits(shape));
    shapes.map(|shape| shape.prefix.len()).max().unwrap_or(0)
}

/// A Telegram bot's token: its number, a colon and 35 characters. `after` follows `:AA`.
pub fn telegram(search: &mut Search, after: usize) {
    let (colon, end) = (after - ":AA".len(), run_end(search.text, after, is_url_safe));
    let has_number =
        search.text[..colon].last_chunk::<6>().is_some_and(|it| it.iter().all(u8::is_ascii_digit));
    if has_number && (34..=36).contains(&(end - colon - 1)) {
        search.found.push(colon + 1..end);
    }
}

/// A client secret of Microsoft Entra: three characters, a digit, `Q~` and over 30 more. `after` follows the `~`.
pub fn entra(search: &mut Search, after: usize) {
    let is_part = |byte| is_url_safe(byte) || b"~.".contains(&byte);
    let text = &search.text[..search.text.len().min(after + 35)];
    let end = run_end(text, after, is_part);
    let start = after
        .checked_sub(6)
        .filter(|&start| run_end(text, start, is_part) == end && is_break(&text[..start]));
    search.found.extend(start.filter(|_| (31..=34).contains(&(end - after))).map(|start| start..end));
}

/// The end of at most `parts` URL-safe parts with `joint` between them.
fn joined_end(text: &[u8], start: usize, joint: u8, parts: usize) -> usize {
    (1..parts).fold(run_end(text, start, is_url_safe), |end, _| match text[end..] {
        [between, next, ..] if between == joint && is_url_safe(next) => run_end(text, end + 1, is_url_safe),
        _ => end,
    })
}

/// A JSON Web Token, signed or encrypted. `after` follows the `eyJ` with which its header starts.
pub fn web_token(search: &mut Search, after: usize) {
    let start = after - "eyJ".len();
    if is_break(&search.text[..start]) {
        let end = joined_end(search.text, start, b'.', 5);
        let parts = search.text[start..end].split(|&byte| byte == b'.');
        if parts.filter(|part| part.len() >= 8).count() >= 3 {
            search.found.push(start..end);
        }
        search.resume = search.resume.max(end);
    }
}
