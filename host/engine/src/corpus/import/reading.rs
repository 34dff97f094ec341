//! The thread of an import that reads, redacts and packs.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use sprag_import::redact::{Known, Redactor};
use sprag_import::{Gathered, ImportError, Options, Source, Summary, Transcript};
use sprag_model::{Digest, Episode, Time};
use sprag_store::{Arrival, Provenance, UNIQUE_ID_BYTES};

use super::SourceNote;

const BATCH_BYTES: usize = 1 << 20;
const BATCH_EPISODES: usize = 512;

pub enum Item {
    Packed(Arrival),
    /// It has snapshots, which only the store's thread can take or look for. The redactor knows its secrets.
    WithFiles(Episode, Option<Arc<Redactor>>),
}

/// Episodes of one source.
pub struct Batch<'a> {
    pub source: &'a Source,
    pub items: Vec<(Item, Provenance)>,
    /// Set on its last batch.
    pub end: Option<Result<Summary, SourceNote>>,
}

/// A source that begins with a fork, whose parents have not been read yet.
struct Postponed<'a> {
    source: &'a Source,
    name: String,
    parents: Vec<String>,
}

pub struct Reading<'a> {
    options: &'a Options,
    redactor: Option<&'a Redactor>,
    sender: SyncSender<Batch<'a>>,
    postponed: Vec<Postponed<'a>>,
    /// By the id and time of their first call, the sessions so far. A copy of a session keeps both.
    sessions: HashMap<(String, Time), Vec<String>>,
}

impl<'a> Reading<'a> {
    pub fn new(options: &'a Options, redactor: Option<&'a Redactor>, sender: SyncSender<Batch<'a>>) -> Self {
        Self { options, redactor, sender, postponed: Vec::new(), sessions: HashMap::new() }
    }

    /// Reads forks after their parents, so that the store can tell what they have copied. None once the
    /// writer has stopped listening.
    pub fn all(mut self, sources: &'a [Source]) -> Option<()> {
        let (options, mut gathered) = (self.options, Gathered::default());
        for (number, source) in sources.iter().enumerate() {
            gathered.source = number;
            // A pipe cannot be read twice.
            let may_wait = sources.len() > 1 && source.bytes > 0;
            self.source(source, may_wait, |each| source.read_with(options, Some(&mut gathered), each))?;
            if gathered.is_full() || number + 1 == sources.len() {
                for (number, conversations) in gathered.take() {
                    self.source(&sources[number], false, |each| conversations.read(options, each))?;
                }
            }
        }
        let mut waiting = std::mem::take(&mut self.postponed);
        while !waiting.is_empty() {
            let names: HashSet<_> = waiting.iter().map(|fork| fork.name.clone()).collect();
            let waits = |fork: &Postponed| fork.parents.iter().any(|parent| names.contains(parent));
            let is_cycle = waiting.iter().all(waits);
            let ready: Vec<_> = waiting.extract_if(.., |fork| is_cycle || !waits(fork)).collect();
            for Postponed { source, .. } in ready {
                self.source(source, false, |each| source.read_with(options, None, each))?;
            }
        }
        Some(())
    }

    fn source(
        &mut self,
        source: &'a Source,
        mut may_wait: bool,
        read: impl FnOnce(&mut dyn FnMut(Transcript) -> ControlFlow<()>) -> Result<Summary, ImportError>,
    ) -> Option<()> {
        let (mut items, mut bytes, mut failure) = (Vec::new(), 0, None);
        let postponed = self.postponed.len();
        let mut take = |read: Transcript| {
            if std::mem::take(&mut may_wait) && !read.parents.is_empty() {
                self.postponed.push(Postponed { source, name: read.episode.name, parents: read.parents });
                return ControlFlow::Break(());
            }
            match self.item(source, read) {
                Ok((size, item)) => {
                    bytes += size;
                    items.push(item);
                }
                Err(refusal) => failure = Some(refusal),
            }
            let is_full = bytes >= BATCH_BYTES || items.len() >= BATCH_EPISODES;
            let mut send = || {
                bytes = 0;
                self.sender.send(Batch { source, items: std::mem::take(&mut items), end: None }).is_ok()
            };
            if failure.is_none() && (!is_full || send()) {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        let summary = read(&mut take);
        if self.postponed.len() > postponed {
            return Some(());
        }
        let summary = summary.map_err(|error| SourceNote::new(&source.path, error.line, error.cause));
        self.sender.send(Batch { source, items, end: Some(failure.map_or(summary, Err)) }).ok()
    }

    /// Also returns the item's size.
    fn item(&mut self, source: &Source, read: Transcript) -> Result<(usize, (Item, Provenance)), SourceNote> {
        let Transcript { mut episode, is_reading, has_own_id, is_session, mut parents, former_names } = read;
        if let Some(first) =
            episode.calls().next().filter(|call| is_session && call.id.len() >= UNIQUE_ID_BYTES)
            && let Some(time) = first.time
        {
            let earlier = self.sessions.entry((first.id.clone(), time)).or_default();
            parents.extend(earlier.iter().filter(|&name| *name != episode.name).cloned());
            earlier.push(episode.name.clone());
        }
        parents.sort();
        parents.dedup();
        let redactor = self.redactor.map(|redactor| redactor.for_episode(Known::default()));
        redactor.iter().for_each(|redactor| redactor.episode(&mut episode));
        let arrival = pack(source, &episode, None)?;
        let has_files =
            episode.workspace.is_some() || episode.calls().any(|call| call.context.files.is_some());
        let size = arrival.bytes();
        let item =
            if has_files { Item::WithFiles(episode, redactor.map(Arc::new)) } else { Item::Packed(arrival) };
        Ok((
            size,
            (
                item,
                Provenance { is_reading, has_own_id, parents, former_names, replaces: self.options.replaces },
            ),
        ))
    }
}

pub fn pack(source: &Source, episode: &Episode, workspace: Option<Digest>) -> Result<Arrival, SourceNote> {
    Arrival::new(episode, workspace)
        .map_err(|cause| SourceNote::new(&source.path, None, format!("`{}`: {cause}", episode.name)))
}
