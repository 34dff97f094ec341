//! Text as people type it and terminals show it.

use std::borrow::Cow;
use std::io::Read;

/// Wraps a reader of text so that a byte-order mark is dropped and UTF-16 becomes UTF-8.
pub fn decoded(reader: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

/// The candidate closest to a mistyped `name`, if any is close.
pub fn nearest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let name = name.to_lowercase();
    let closeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let tail = candidate.rsplit('/').next().unwrap_or_default();
        let alike = |text: &str| strsim::normalized_damerau_levenshtein(&name, text);
        alike(&candidate).max(alike(tail))
    };
    candidates
        .into_iter()
        .map(|candidate| (closeness(candidate.as_ref()), candidate))
        .filter(|(closeness, _)| *closeness >= 0.5)
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map(|(_, candidate)| candidate)
}

/// Whether `name` matches `pattern`, in which `*` stands for any text.
#[inline]
pub fn wildcard(pattern: &str, name: &str) -> bool {
    // Most patterns fail at their first letter.
    let first = pattern.as_bytes().first();
    (first == name.as_bytes().first() || first == Some(&b'*')) && fits(pattern, name)
}

fn fits(pattern: &str, name: &str) -> bool {
    let head =
        pattern.bytes().zip(name.bytes()).take_while(|&(wanted, is)| wanted == is && is != b'*').count();
    let (pattern, rest) = (&pattern.as_bytes()[head..], &name.as_bytes()[head..]);
    let Some(starred) = pattern.strip_prefix(b"*") else { return pattern.is_empty() && rest.is_empty() };
    let mut parts = starred.split(|&byte| byte == b'*');
    let tail = parts.next_back().unwrap_or_default();
    let past = |rest: &[u8], part: &[u8]| Some(memchr::memmem::find(rest, part)? + part.len());
    rest.strip_suffix(tail)
        .and_then(|middle| parts.try_fold(middle, |rest, part| rest.get(past(rest, part)?..)))
        .is_some()
}

/// At most `limit` characters of `text`, ending in `…` where it was cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    let mut starts = text.char_indices().map(|(at, _)| at).skip(limit.saturating_sub(1));
    match (starts.next(), starts.next()) {
        (Some(cut), Some(_)) => format!("{}…", &text[..cut]).into(),
        _ => text.into(),
    }
}

/// Spells out the characters that would steer a terminal or reorder a line. Line feeds and tabs stay.
pub fn inert(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(steers) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if steers(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown.into()
}

/// `1 episode`, `2 episodes`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Defines an enum of keywords that are read in any letter case and written in lower case.
#[macro_export]
macro_rules! keywords {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
        pub enum $name { $($(#[$doc])* #[serde(rename = $word)] $variant),+ }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word),+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                Self::ALL.iter().copied().find(|word| word.as_str().eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
                    format!("`{text}` is not one of {}", [$(concat!("`", $word, "`")),+].join(", "))
                })
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                use serde::de::Error;
                if deserializer.is_human_readable() {
                    String::deserialize(deserializer)?.parse().map_err(Error::custom)
                } else {
                    let index = u32::deserialize(deserializer)? as usize;
                    Self::ALL.get(index).copied().ok_or_else(|| Error::custom("unknown keyword"))
                }
            }
        }
    };
}

/// The hint for a name that is not known: the [`nearest`] one if there is one, and `otherwise` if not.
pub fn did_you_mean(nearest: &Option<String>, otherwise: &str) -> String {
    nearest.as_ref().map_or_else(|| otherwise.to_owned(), |nearest| format!("did you mean `{nearest}`?"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_match_whole_names() {
        for (pattern, name) in [
            ("*", ""),
            ("get_*", "get_user"),
            ("*_user", "get_user"),
            ("a*b*c", "a-b-b-c"),
            ("a*", "a*b"),
            ("ä*ö", "äüö"),
            ("", ""),
        ] {
            assert!(wildcard(pattern, name), "{pattern} {name}");
        }
        for (pattern, name) in [
            ("get", "get_user"),
            ("a*a", "a"),
            ("a*b*c", "a-c"),
            ("a?", "ab"),
            ("get_user", "get"),
            ("ab", "a*"),
        ] {
            assert!(!wildcard(pattern, name), "{pattern} {name}");
        }
    }

    #[test]
    fn nearest_sees_past_a_missing_prefix() {
        assert_eq!(nearest("41.2", ["air/4.1", "air/41.2"]), Some("air/41.2"));
        assert_eq!(nearest("ari/4.1", ["air/4.1", "air/41.2"]), Some("air/4.1"));
        assert_eq!(nearest("something else", ["air/4.1"]), None);
    }

    #[test]
    fn clip_counts_characters() {
        assert_eq!(clip("äöü", 3), "äöü");
        assert_eq!(clip("äöüß", 3), "äö…");
    }

    #[test]
    fn escapes_are_spelt_out() {
        assert_eq!(inert("a\u{1b}[2J\r\u{202e}b\n"), "a\\u{1b}[2J\\r\\u{202e}b\n");
    }
}
