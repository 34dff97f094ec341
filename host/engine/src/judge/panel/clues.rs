//! What a module's source tells of the secrets that it may single out.
//!
//! Nothing outside a module can see what it makes of a secret's bytes: one that only parses the text around a
//! secret branches on each of them too. So replay reads the source for secrets worth trying, and for signs that no
//! trial would find the one that matters.

use std::collections::BTreeSet;

use sprag_model::Package;

const MAX_LITERALS: usize = 512;
/// How many literals can be tried as the secret. Each costs one more run.
const MAX_SUSPECTS: usize = 64;
/// The numbers that may be a password's length.
const LENGTHS: std::ops::RangeInclusive<usize> = 5..=200;
/// A literal is suspect on a line that has one of these.
const SECRET_WORDS: [&str; 7] = ["passw", "pwd", "secret", "token", "api_key", "login", "credential"];
/// How the names of functions begin that hash or encode text, or that a hash is written with.
const TRANSFORMS: &str = "adler32 argon2 b32decode b32encode b64decode b64encode bcrypt blake2 crc32 defaulthasher \
    fnv fromhex hexdigest hexlify hmac md5 murmur pbkdf2 rot13 rot_13 rotate_left scrypt sha1 sha2 sha3 sha5 \
    unhexlify urlsafe_b64 wrapping_mul";

#[derive(Default)]
pub(super) struct Clues {
    /// The words that it may compare with a secret.
    pub literals: BTreeSet<String>,
    /// Those that look like a secret, or stand beside a word for one.
    pub suspects: BTreeSet<String>,
    /// Lengths on each side of the numbers that it holds.
    pub lengths: BTreeSet<usize>,
    /// It may know a secret that its source does not spell, or more of them than can be tried.
    pub defeats_trials: bool,
}

impl Clues {
    pub fn of(package: &Package) -> Self {
        let mut clues = Self { defeats_trials: package.entry.is_empty(), ..Self::default() };
        let mut files: Vec<_> = package.files.iter().filter(|(path, _)| *path != Package::EXAMPLES).collect();
        files.sort_by_key(|(path, _)| **path != package.entry);
        for (path, content) in files {
            let is_list = [".txt", ".csv", ".lst"].iter().any(|ending| path.ends_with(ending));
            for line in str::from_utf8(content).unwrap_or_default().lines() {
                let (pieces, is_near): (Vec<_>, _) = (line.split(['"', '\'']).collect(), names_secret(line));
                for text in pieces.get(1..pieces.len() - 1).unwrap_or_default() {
                    clues.add_literal(text, is_near);
                }
                if is_list {
                    clues.add_literal(line.trim(), true);
                }
                line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                    .for_each(|word| clues.add_word(word));
            }
        }
        clues
    }

    fn add_literal(&mut self, text: &str, is_near: bool) {
        if !(4..=256).contains(&text.len()) || text.contains(|c| " \t\\()[]{}".contains(c)) {
            return;
        }
        if self.literals.len() < MAX_LITERALS {
            self.literals.insert(text.to_owned());
        }
        let is_mixed = text.contains(char::is_numeric) && text.contains(char::is_alphabetic);
        if text.len() >= 6 && ((is_mixed && (is_near || text.len() >= 8)) || (is_near && !names_secret(text)))
        {
            self.defeats_trials = self.defeats_trials
                || (self.suspects.insert(text.to_owned()) && self.suspects.len() > MAX_SUSPECTS);
        }
    }

    fn add_word(&mut self, word: &str) {
        if let Some(number) = word.parse::<usize>().ok().filter(|number| LENGTHS.contains(number)) {
            self.lengths.extend([number, number + 1]);
        }
        if word.len() >= 3 && !self.defeats_trials {
            let word = word.to_ascii_lowercase();
            self.defeats_trials =
                TRANSFORMS.split_ascii_whitespace().any(|name| word.starts_with(name)) || may_be_hash(&word);
        }
    }
}

fn names_secret(text: &str) -> bool {
    let text = text.to_lowercase();
    SECRET_WORDS.iter().any(|word| text.contains(word))
}

/// Whether a lower-case word is a number of about 32 bits or more that is not round, a date or an alphabet.
fn may_be_hash(word: &str) -> bool {
    let number = word.trim_start_matches("0x").split(['u', 'i']).next().unwrap_or_default().replace('_', "");
    let is_plain = number.parse::<u64>().is_ok_and(|number| number.is_power_of_two() || number < 100_000_000);
    number.len() >= 8
        && number.bytes().all(|byte| byte.is_ascii_hexdigit())
        && BTreeSet::from_iter(number.bytes()).len() >= 4
        && !is_plain
        && !number.contains("12345")
}

#[cfg(test)]
mod tests {
    use sprag_model::Runtime;

    use super::*;

    fn clues(entry: &str, files: &[(&str, &str)]) -> Clues {
        let files = files.iter().map(|&(path, text)| (path.to_owned(), text.to_owned().into())).collect();
        Clues::of(&Package { runtime: Runtime::Python, entry: entry.to_owned(), files })
    }

    #[test]
    fn a_hash_a_long_list_or_a_missing_source_defeats_trials() {
        let defeats = |source: &str| clues("r.py", &[("r.py", source)]).defeats_trials;
        for source in ["hashlib.sha256(x)", "b64encode(x) == y", "h == 0x811c_9dc5_u32", "h == 2166136261"] {
            assert!(defeats(source), "{source}");
        }
        for source in
            ["HashMap # a commit's hash", "n > 1_000_000_000", "n > 1073741824", "'0123456789abcdef'"]
        {
            assert!(!defeats(source), "{source}");
        }
        let list: String = (0..=MAX_SUSPECTS).map(|number| format!("winter{number}\n")).collect();
        assert!(clues("r.py", &[("r.py", ""), ("weak.txt", &list)]).defeats_trials);
        assert!(clues("", &[]).defeats_trials);
        assert!(!clues("r.py", &[("r.py", ""), (Package::EXAMPLES, "md5")]).defeats_trials);
    }
}
