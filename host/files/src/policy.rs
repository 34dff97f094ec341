//! What a snapshot takes in, and why it leaves something out.

use std::sync::Arc;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Default: 32 MiB.
    pub file_bytes: u64,
    /// Default: 512 MiB.
    pub total_bytes: u64,
    /// Files, folders and links. Default: 200,000.
    pub entries: u64,
    /// Default: 64.
    pub depth: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { file_bytes: 32 << 20, total_bytes: 512 << 20, entries: 200_000, depth: 64 }
    }
}

/// Given a file's path and content, returns the content to keep, or none to leave the file out.
/// It may learn from one file what to replace in another.
pub type Rewrite = Arc<dyn Fn(&str, Vec<u8>) -> Option<Vec<u8>> + Send + Sync>;

#[derive(Clone, Default)]
pub struct Policy {
    pub limits: Limits,
    pub rewrite: Option<Rewrite>,
}

impl Policy {
    /// The content to keep of a file, with `held` bytes kept so far.
    pub(crate) fn admit(&self, path: &str, content: Vec<u8>, held: u64) -> Result<Vec<u8>, Omission> {
        let content = match &self.rewrite {
            Some(rewrite) => rewrite(path, content).ok_or(Omission::Withheld)?,
            None => content,
        };
        if held + content.len() as u64 > self.limits.total_bytes { Err(Omission::Full) } else { Ok(content) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Omission {
    #[error("ignored")]
    Ignored,
    #[error("withheld for its content")]
    Withheld,
    #[error("over the size limit for one file")]
    TooLarge,
    #[error("nested too deeply")]
    TooDeep,
    #[error("past the limit on a snapshot's size or number of files")]
    Full,
    #[error("a pipe, socket or device")]
    Special,
    #[error("its name or target is not UTF-8")]
    NotUtf8,
    #[error("not readable")]
    Unreadable,
    #[error("changed while it was read")]
    Changed,
    #[error("not captured")]
    Uncaptured,
    #[error("a link that may lead out of the folder")]
    OutwardLink,
}

/// A file, or a folder with all that is in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LeftOut {
    pub path: String,
    pub why: Omission,
}
