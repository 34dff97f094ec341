//! Moves episodes between stores, with their labels, marks and snapshots.
//!
//! No store's key travels. A placeholder stays as the first store wrote it, and whatever that store
//! left in the clear is redacted on arrival, if this one redacts.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sprag_files::{Entry, Reachable, Rewrite, Tree};
use sprag_model::{Annotations, Blobs, Digest, Episode, HostError};
use sprag_store::{Actor, Arrival, Change, Filed};

use super::parcel::{Cargo, Content, FULL_BYTES};
use super::{Collection, Error, Parcel, Result};
use crate::{Engine, Operator, Progress, capture_policy};

/// Far deeper than any capture goes, and shallow enough for the stack.
const MAX_DEPTH: u32 = 1_024;
const FULL_EPISODES: usize = 4_096;

#[derive(Serialize, Deserialize)]
pub(super) struct Recorded {
    name: String,
    task: Option<String>,
    annotations: Annotations,
    content: Content,
}

#[derive(Debug, Default, Serialize)]
pub struct Gathered {
    pub added: u64,
    pub grown: u64,
    pub known: u64,
    /// Stored already, but without the label that they now have.
    pub labelled: u64,
    /// Stored already, but without some of the marks that they now have.
    pub marked: u64,
    /// Left out because the operator had them forgotten.
    pub forgotten: u64,
}

impl Engine {
    /// Hands `send` the whole corpus, in parts.
    pub fn collect(
        &self,
        _: Operator,
        mut send: impl FnMut(&Parcel<Collection>) -> io::Result<()>,
    ) -> Result<()> {
        let empty = || Parcel { heading: Collection::default(), cargo: Cargo::default() };
        let (mut parcel, files, mut done) = (empty(), self.store.blobs(), 0);
        self.store.each_episode(|episode| -> Result<()> {
            if parcel.cargo.bytes >= FULL_BYTES || parcel.heading.episodes.len() >= FULL_EPISODES {
                send(&std::mem::replace(&mut parcel, empty()))?;
            }
            let content = parcel.cargo.load(&self.store, &episode, Some(&files))?;
            let (name, task, annotations) = (episode.name, episode.task, episode.annotations);
            parcel.heading.episodes.push(Recorded { name, task, annotations, content });
            done += 1;
            (self.on_progress)(Progress { doing: "collecting", done, total: 0 });
            Ok(())
        })?;
        Ok(send(&parcel)?)
    }

    /// Files episodes as an import does. Where the stores disagree on a label or a mark, this one's stands.
    pub fn gather(&self, _: Operator, parcel: Parcel<Collection>, total: &mut Gathered) -> Result<()> {
        let redactor = self.redactor()?.map(Arc::new);
        let rewrite = capture_policy(redactor.clone()).rewrite;
        let mut files = Files { cargo: parcel.cargo.clone(), rewrite, redacted: HashMap::new() };
        let (cargo, mut writing) = (Arc::new(parcel.cargo), self.store.write()?);
        let (mut needed, mut marked) = (Reachable::default(), BTreeMap::new());
        let (mut added, mut grown, mut labelled) = (0, 0, 0);
        for Recorded { name, task, annotations, content } in parcel.heading.episodes {
            let mut episode = Episode { name, task, ..content.open(&cargo)?.unpack()? };
            episode.annotate(&annotations);
            redactor.iter().for_each(|redactor| redactor.episode(&mut episode));
            let mut workspace = content.workspace;
            for root in episode.calls_mut().flat_map(|call| &mut call.context.files).chain(&mut workspace) {
                *root = files.redact(*root, 0)?;
            }
            let arrival = Arrival::new(&episode, workspace).map_err(HostError::other)?;
            let roots = arrival.snapshots().to_vec();
            let filed = writing.file(arrival)?;
            *match filed {
                Filed::Added(_) => &mut added,
                Filed::Grown(_) => &mut grown,
                Filed::Labelled(_) => &mut labelled,
                Filed::Known(_) => &mut total.known,
                Filed::Forgotten => &mut total.forgotten,
            } += 1;
            match filed {
                Filed::Added(_) | Filed::Grown(_) => {
                    roots.into_iter().try_for_each(|root| needed.add(root, &files.cargo))?
                }
                Filed::Known(name) | Filed::Labelled(name) if !annotations.marks.is_empty() => {
                    marked.insert(name, annotations.marks);
                }
                _ => {}
            }
        }
        for digest in needed.digests() {
            writing.put_content(&files.cargo.get(digest)?)?;
        }
        if added + grown + labelled > 0 {
            writing.commit(Actor::Operator, Change::Import { added, grown, labelled })?;
        } else {
            drop(writing);
        }
        total.added += added;
        total.grown += grown;
        total.labelled += labelled;
        (self.on_progress)(Progress {
            doing: "gathering",
            done: total.added + total.grown + total.known,
            total: 0,
        });

        let (writing, mut changed) = (self.store.write()?, BTreeMap::new());
        for (name, mut marks) in marked {
            let stored = writing.episode(&name)?;
            marks.retain(|&call, _| call < stored.calls);
            marks.extend(&stored.annotations.marks);
            if marks != stored.annotations.marks {
                changed.insert(name, Annotations { marks, ..stored.annotations });
            }
        }
        if !changed.is_empty() {
            total.marked += changed.len() as u64;
            writing.annotate(changed)?;
        }
        Ok(())
    }
}

/// A collection's snapshots, with their redacted forms beside them.
struct Files {
    cargo: Cargo,
    rewrite: Option<Rewrite>,
    redacted: HashMap<Digest, Digest>,
}

impl Files {
    /// The snapshot as this store would have captured it.
    fn redact(&mut self, root: Digest, depth: u32) -> Result<Digest> {
        let Some(rewrite) = self.rewrite.clone() else { return Ok(root) };
        if let Some(&known) = self.redacted.get(&root) {
            return Ok(known);
        }
        if depth > MAX_DEPTH {
            return Err(Error::Damaged);
        }
        let mut tree = Tree::load(root, &self.cargo)?;
        for (name, entry) in &mut tree.entries {
            match entry {
                Entry::Dir(inner) => *inner = self.redact(*inner, depth + 1)?,
                Entry::File { size, content, .. } => {
                    let Some(digest) = *content else { continue };
                    let kept = rewrite(name, self.cargo.get(digest)?.to_vec());
                    *size = kept.as_ref().map_or(*size, |kept| kept.len() as u64);
                    *content = kept.map(|kept| self.cargo.add(kept));
                }
                Entry::Link(_) | Entry::Uncaptured(_) | Entry::Absent => {}
            }
        }
        let redacted = tree.store(&mut self.cargo)?;
        self.redacted.insert(root, redacted);
        Ok(redacted)
    }
}
