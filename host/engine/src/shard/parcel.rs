//! How shards, answers and collections travel. Parcels can follow one another in a file or a pipe.
//!
//! A parcel is an 8-byte tag, the length of its body (8 bytes, little-endian), the body's SHA-256, and the
//! body. The body is a row of parts, each after its length: a JSON heading, then each blob's digest and content.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sprag_files::{BlobSink, Reachable};
use sprag_model::{Blobs, Bytes, Digest, HostError, Packed, Prose, Recording};
use sprag_store::{Store, StoredEpisode};

use super::{Answer, Collection, Error, Result, Shard};

/// A parcel takes no more episodes once their content has reached this size.
pub(super) const FULL_BYTES: usize = 32 << 20;

pub trait Heading: Serialize + DeserializeOwned {
    const TAG: &[u8; 8];
    /// What it is, and what makes one.
    const KIND: (&str, &str);
}

impl Heading for Shard {
    const TAG: &[u8; 8] = b"spragS01";
    const KIND: (&str, &str) = ("a shard", "`sprag shard split`");
}

impl Heading for Answer {
    const TAG: &[u8; 8] = b"spragA01";
    const KIND: (&str, &str) = ("a worker's answer", "`sprag shard work`");
}

impl Heading for Collection {
    const TAG: &[u8; 8] = b"spragC01";
    const KIND: (&str, &str) = ("a collection of episodes", "`sprag shard collect`");
}

pub struct Parcel<H> {
    pub heading: H,
    pub(super) cargo: Cargo,
}

impl<H: Heading> Parcel<H> {
    pub fn write(&self, out: &mut dyn Write) -> std::io::Result<()> {
        let heading = serde_json::to_vec(&self.heading)?;
        let blobs = self.cargo.blobs.iter().flat_map(|(digest, content)| [&digest.0[..], content]);
        let mut body = Vec::new();
        for part in [&heading[..]].into_iter().chain(blobs) {
            body.extend((part.len() as u64).to_le_bytes());
            body.extend(part);
        }
        let length = (body.len() as u64).to_le_bytes();
        [&H::TAG[..], &length, &Digest::of(&body).0, &body]
            .iter()
            .try_for_each(|part| out.write_all(part))?;
        out.flush()
    }

    /// None at the end of the input.
    pub fn read(input: &mut dyn Read) -> Result<Option<Self>> {
        let mut take = |length: u64| {
            let mut bytes = Vec::new();
            input.take(length).read_to_end(&mut bytes).map(|_| bytes)
        };
        match take(8)? {
            tag if tag.is_empty() => return Ok(None),
            tag if tag != H::TAG => return Err(Error::WrongKind(H::KIND)),
            _ => {}
        }
        let length = take(8)?.try_into().map(u64::from_le_bytes).map_err(|_| Error::Damaged)?;
        let (checksum, body) = (take(32)?, take(length)?);
        let sound = checksum == Digest::of(&body).0;
        sound.then(|| Self::parse(body.into())).flatten().map(Some).ok_or(Error::Damaged)
    }

    fn parse(mut body: Bytes) -> Option<Self> {
        let mut part = || {
            let (length, rest) = body.split_first_chunk()?;
            let length = usize::try_from(u64::from_le_bytes(*length)).ok().filter(|&n| n <= rest.len())?;
            Some(body.split_to(8 + length).slice(8..))
        };
        let (heading, mut cargo) = (serde_json::from_slice(&part()?).ok()?, Cargo::default());
        while let Some(digest) = part() {
            cargo.insert(Digest(digest[..].try_into().ok()?), part()?);
        }
        Some(Self { heading, cargo })
    }
}

/// An episode, as the digests of its parts in a parcel.
#[derive(Serialize, Deserialize)]
pub(super) struct Content {
    index: Digest,
    text: Digest,
    prose: Digest,
    pub workspace: Option<Digest>,
    pub digest: Digest,
}

impl Content {
    pub fn open(&self, cargo: &Arc<Cargo>) -> Result<Recording, HostError> {
        Recording::open(
            &cargo.get(self.index)?,
            cargo.get(self.text)?,
            Prose::Stored(self.prose, cargo.clone()),
        )
    }
}

/// A parcel's blobs.
#[derive(Clone, Default)]
pub(super) struct Cargo {
    blobs: BTreeMap<Digest, Bytes>,
    pub bytes: usize,
}

impl Cargo {
    pub fn add(&mut self, content: impl Into<Bytes>) -> Digest {
        let content = content.into();
        let digest = Digest::of(&content);
        self.insert(digest, content);
        digest
    }

    fn insert(&mut self, digest: Digest, content: Bytes) {
        let size = content.len();
        self.bytes += if self.blobs.insert(digest, content).is_none() { size } else { 0 };
    }

    /// Takes in an episode and, given the store's `files`, its snapshots.
    pub fn load(
        &mut self,
        store: &Store,
        episode: &StoredEpisode,
        files: Option<&Arc<dyn Blobs>>,
    ) -> Result<Content> {
        if let Some(files) = files {
            let (recording, mut reachable) = (store.recording(episode, files)?, Reachable::default());
            for call in 0..recording.calls() {
                recording
                    .call(call)
                    .context()?
                    .files
                    .map(|root| reachable.add(root, &**files))
                    .transpose()?;
            }
            episode.workspace.map(|root| reachable.add(root, &**files)).transpose()?;
            for digest in reachable.digests() {
                if !self.blobs.contains_key(&digest) {
                    self.insert(digest, store.blob(digest)?);
                }
            }
        }
        let Packed { index, text, prose, .. } = store.packed(episode)?;
        let [index, text, prose] = [index, text, prose].map(|part| self.add(part));
        Ok(Content { index, text, prose, workspace: episode.workspace, digest: episode.digest })
    }
}

impl Blobs for Cargo {
    fn get(&self, digest: Digest) -> Result<Bytes, HostError> {
        self.blobs.get(&digest).cloned().ok_or_else(|| HostError::new(format!("blob {digest} was not sent")))
    }
}

impl BlobSink for Cargo {
    fn has(&mut self, digest: Digest) -> Result<bool, HostError> {
        Ok(self.blobs.contains_key(&digest))
    }

    fn put(&mut self, bytes: &[u8]) -> Result<(), HostError> {
        self.add(bytes.to_vec());
        Ok(())
    }
}
