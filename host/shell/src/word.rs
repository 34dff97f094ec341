//! A word after expansion, with what is known of it.

/// Stands for text that only running the command would give.
pub const UNKNOWN: &str = "$…";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word {
    /// An unknown part starts with `$`.
    pub text: String,
    pub unknown: bool,
    /// Its `*`, `?` and `[` are wildcards.
    pub glob: bool,
    /// The commands whose output it holds.
    pub from: Vec<u32>,
}

impl Word {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn unknown(text: impl Into<String>) -> Self {
        Self { unknown: true, ..Self::new(text) }
    }

    /// A part or a variation of this word.
    pub fn with(&self, text: impl Into<String>) -> Self {
        let text = text.into();
        Self {
            unknown: self.unknown && text.contains('$'),
            glob: self.glob && text.contains(['*', '?', '[']),
            from: self.from.clone(),
            text,
        }
    }

    pub fn append(&mut self, other: &Self) {
        self.text.push_str(&other.text);
        self.unknown |= other.unknown;
        self.glob |= other.glob;
        self.from.extend(&other.from);
    }

    pub fn joined(words: &[Self], separator: &str) -> Self {
        let mut all = Self::default();
        for (index, word) in words.iter().enumerate() {
            all.text.push_str(if index == 0 { "" } else { separator });
            all.append(word);
        }
        all
    }

    /// The last component of a path.
    pub fn name(&self) -> &str {
        self.text.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
    }

    /// The path `other`, seen from this directory.
    pub fn join(&self, other: &Self) -> Self {
        let stands_alone =
            other.text.starts_with(['/', '~']) || (other.unknown && other.text.starts_with('$'));
        let text = if stands_alone || self.text == "." {
            return Self { from: Vec::new(), ..other.with(other.text.as_str()) };
        } else {
            [self.text.trim_end_matches('/'), "/", &other.text].concat()
        };
        Self { text, unknown: self.unknown || other.unknown, glob: self.glob || other.glob, from: Vec::new() }
    }
}
