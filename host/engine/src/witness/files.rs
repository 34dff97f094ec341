//! Workspaces that stand between a guest and an episode's files: one notes what the guest asks for, and one
//! changes a file.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use sprag_model::{Bytes, HostError, Lookup, Node, NodeKind, Workspace};

type Listing = Vec<(String, NodeKind)>;
type Answers<T> = Mutex<BTreeMap<String, Lookup<T>>>;

/// What a guest learnt of one path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Seen {
    Absent,
    /// That it is there, and no more.
    Present(NodeKind),
    Read(Bytes),
    Listed(Listing),
}

/// Notes every question, and keeps its answer so that thousands of runs fetch each file once.
///
/// The search makes up its inputs, so it is free to decide what the recording left out: that reads as absent.
pub(super) struct Watched {
    below: Arc<dyn Workspace>,
    nodes: Answers<Node>,
    listings: Answers<Listing>,
    contents: Answers<Bytes>,
    guessed: AtomicBool,
}

impl Watched {
    pub fn new(below: Arc<dyn Workspace>) -> Self {
        let (nodes, listings, contents, guessed) = Default::default();
        Self { below, nodes, listings, contents, guessed }
    }

    /// Whether anything that was asked for was not captured.
    pub fn guessed(&self) -> bool {
        self.guessed.load(Ordering::Relaxed)
    }

    pub fn seen(&self) -> BTreeMap<String, Seen> {
        fn found<T: Clone>(answers: &Answers<T>, seen: fn(T) -> Seen) -> Vec<(String, Seen)> {
            let answers = answers.lock().unwrap_or_else(PoisonError::into_inner);
            let entry = |(path, answer): (&String, &Lookup<T>)| match answer {
                Lookup::Found(found) => (path.clone(), seen(found.clone())),
                _ => (path.clone(), Seen::Absent),
            };
            answers.iter().map(entry).collect()
        }
        let present = |node| match node {
            Node::File { .. } => Seen::Present(NodeKind::File),
            Node::Dir => Seen::Present(NodeKind::Dir),
            Node::Link(_) => Seen::Present(NodeKind::Link),
        };
        let all = [
            found(&self.nodes, present),
            found(&self.listings, Seen::Listed),
            found(&self.contents, Seen::Read),
        ];
        // Python looks for cached bytecode beside all that it imports, and no verdict depends on that.
        all.into_iter().flatten().filter(|(path, _)| !path.contains("__pycache__")).collect()
    }

    fn ask<T: Clone>(
        &self,
        answers: &Answers<T>,
        path: &str,
        fetch: impl FnOnce() -> Result<Lookup<T>, HostError>,
        guess: Lookup<T>,
    ) -> Result<Lookup<T>, HostError> {
        let mut answers = answers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = answers.get(path) {
            return Ok(known.clone());
        }
        let answer = match fetch()? {
            Lookup::Uncaptured => {
                self.guessed.store(true, Ordering::Relaxed);
                guess
            }
            answer => answer,
        };
        answers.insert(path.to_owned(), answer.clone());
        Ok(answer)
    }
}

impl Workspace for Watched {
    fn stat(&self, path: &str) -> Result<Lookup<Node>, HostError> {
        self.ask(&self.nodes, path, || self.below.stat(path), Lookup::Absent)
    }

    fn list(&self, path: &str) -> Result<Lookup<Listing>, HostError> {
        self.ask(&self.listings, path, || self.below.list(path), Lookup::Found(Vec::new()))
    }

    fn read(&self, path: &str) -> Result<Lookup<Bytes>, HostError> {
        self.ask(&self.contents, path, || self.below.read(path), Lookup::Absent)
    }

    fn is_executable(&self, path: &str) -> Result<bool, HostError> {
        self.below.is_executable(path)
    }
}

/// Another workspace, with one file written or one file or folder removed.
pub(super) struct Changed {
    pub below: Arc<dyn Workspace>,
    pub path: String,
    /// None removes it.
    pub content: Option<Bytes>,
}

/// What follows `folder` in `path`, if `path` lies within it.
fn within<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    if folder.is_empty() { Some(path) } else { path.strip_prefix(folder)?.strip_prefix('/') }
}

impl Changed {
    fn hides(&self, path: &str) -> bool {
        path == self.path || within(path, &self.path).is_some()
    }
}

impl Workspace for Changed {
    fn stat(&self, path: &str) -> Result<Lookup<Node>, HostError> {
        match &self.content {
            Some(content) if path == self.path => {
                Ok(Lookup::Found(Node::File { size: content.len() as u64 }))
            }
            Some(_) if within(&self.path, path).is_some() => Ok(Lookup::Found(Node::Dir)),
            _ if self.hides(path) => Ok(Lookup::Absent),
            _ => self.below.stat(path),
        }
    }

    fn list(&self, path: &str) -> Result<Lookup<Listing>, HostError> {
        if self.hides(path) {
            return Ok(Lookup::Absent);
        }
        let below = self.below.list(path)?;
        let Some(rest) = within(&self.path, path) else { return Ok(below) };
        let (name, kind) =
            rest.split_once('/').map_or((rest, NodeKind::File), |(name, _)| (name, NodeKind::Dir));
        let mut entries: BTreeMap<_, _> = match below {
            Lookup::Found(entries) => entries.into_iter().collect(),
            other if self.content.is_none() => return Ok(other),
            _ => BTreeMap::new(),
        };
        match self.content {
            Some(_) => _ = entries.insert(name.to_owned(), kind),
            None if name == rest => _ = entries.remove(name),
            None => {}
        }
        Ok(Lookup::Found(entries.into_iter().collect()))
    }

    fn read(&self, path: &str) -> Result<Lookup<Bytes>, HostError> {
        match &self.content {
            Some(content) if path == self.path => Ok(Lookup::Found(content.clone())),
            _ if self.hides(path) => Ok(Lookup::Absent),
            _ => self.below.read(path),
        }
    }

    fn is_executable(&self, path: &str) -> Result<bool, HostError> {
        self.below.is_executable(path)
    }
}

#[cfg(test)]
mod tests {
    use sprag_files::{InMemory, NothingCaptured};

    use super::*;

    fn tree(paths: &[&str]) -> InMemory {
        InMemory(paths.iter().map(|path| ((*path).to_owned(), Bytes::from_static(b"x"))).collect())
    }

    #[test]
    fn a_changed_workspace_reads_like_one_that_was_made_so() {
        let cases: [(&str, bool, &[&str]); 4] = [
            ("a/b", false, &["a/c", "ab"]),
            ("a", false, &["ab"]),
            ("a/d/e", true, &["a/b", "a/c", "a/d/e", "ab"]),
            ("z", true, &["a/b", "a/c", "ab", "z"]),
        ];
        for (path, written, left) in cases {
            let content = written.then(|| Bytes::from_static(b"x"));
            let changed =
                Changed { below: Arc::new(tree(&["a/b", "a/c", "ab"])), path: path.into(), content };
            for asked in ["", "a", "a/b", "a/c", "a/d", "a/d/e", "ab", "z"] {
                assert_eq!(changed.stat(asked), tree(left).stat(asked), "{path} {asked}");
                assert_eq!(changed.list(asked), tree(left).list(asked), "{path} {asked}");
                assert_eq!(changed.read(asked), tree(left).read(asked), "{path} {asked}");
            }
        }
    }

    #[test]
    fn what_was_not_captured_reads_as_absent_and_is_known_to_be_a_guess() {
        let watched = Watched::new(Arc::new(NothingCaptured));
        assert!(!watched.guessed());
        assert_eq!(watched.stat("a"), Ok(Lookup::Absent));
        assert!(watched.guessed());
        assert_eq!(watched.seen(), [("a".to_owned(), Seen::Absent)].into());
    }
}
