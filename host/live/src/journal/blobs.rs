//! The snapshots of a running episode. Only the holder of the journal's lock writes them.

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::FileExt;
use fs_err::{self as fs, File};
use sprag_files::BlobSink;
use sprag_model::{Blobs, Bytes, Digest, HostError};

use super::open_private;

/// One file for each blob, which suits the few that a call adds.
pub(crate) struct LooseBlobs(pub PathBuf);

impl LooseBlobs {
    pub fn holds(&self, digest: Digest) -> bool {
        self.0.join(digest.hex()).exists()
    }
}

impl BlobSink for LooseBlobs {
    fn has(&mut self, digest: Digest) -> Result<bool, HostError> {
        Ok(self.holds(digest))
    }

    fn put(&mut self, bytes: &[u8]) -> Result<(), HostError> {
        let (fresh, path) = (self.0.join("fresh"), self.0.join(Digest::of(bytes).hex()));
        let write = || {
            let mut file = open_private(&fresh)?;
            file.set_len(0)?;
            file.write_all(bytes)?;
            fs::rename(&fresh, &path)
        };
        write().map_err(HostError::other)
    }
}

impl Blobs for LooseBlobs {
    fn get(&self, digest: Digest) -> Result<Bytes, HostError> {
        let path = self.0.join(digest.hex());
        checked(fs::read(&path).map_err(HostError::other)?, digest, &path)
    }
}

/// The blobs of whole workspaces, in one file. Each has its digest before it, and its length in eight
/// bytes, little-endian.
pub(crate) struct PackedBlobs {
    file: File,
    /// Where each begins, and its length.
    places: HashMap<Digest, (u64, u64)>,
    end: u64,
}

impl PackedBlobs {
    const HEADER_BYTES: u64 = 40;

    /// Cuts off what a writer that was killed left unfinished.
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let file = open_private(path)?;
        let (size, mut reader) = (file.metadata()?.len(), BufReader::new(&file));
        let (mut places, mut end, mut digest, mut length) = (HashMap::new(), 0, [0; 32], [0; 8]);
        while let Some(room) = size.checked_sub(end + Self::HEADER_BYTES) {
            reader.read_exact(&mut digest).and_then(|()| reader.read_exact(&mut length))?;
            let length = u64::from_le_bytes(length);
            if length > room {
                break;
            }
            places.insert(Digest(digest), (end + Self::HEADER_BYTES, length));
            reader.seek_relative(length as i64)?;
            end += Self::HEADER_BYTES + length;
        }
        if end < size {
            file.set_len(end)?;
        }
        Ok(Self { file, places, end })
    }

    pub fn holds(&self, digest: Digest) -> bool {
        self.places.contains_key(&digest)
    }
}

impl BlobSink for PackedBlobs {
    fn has(&mut self, digest: Digest) -> Result<bool, HostError> {
        Ok(self.holds(digest))
    }

    fn put(&mut self, bytes: &[u8]) -> Result<(), HostError> {
        let (digest, length) = (Digest::of(bytes), bytes.len() as u64);
        let record = [&digest.0[..], &length.to_le_bytes(), bytes].concat();
        self.file.write_all_at(&record, self.end).map_err(HostError::other)?;
        self.places.insert(digest, (self.end + Self::HEADER_BYTES, length));
        self.end += Self::HEADER_BYTES + length;
        Ok(())
    }
}

impl Blobs for PackedBlobs {
    fn get(&self, digest: Digest) -> Result<Bytes, HostError> {
        let (start, length) = self.places.get(&digest).copied().unwrap_or_default();
        let mut bytes = vec![0; length as usize];
        self.file.read_exact_at(&mut bytes, start).map_err(HostError::other)?;
        checked(bytes, digest, self.file.path())
    }
}

fn checked(bytes: Vec<u8>, digest: Digest, path: &Path) -> Result<Bytes, HostError> {
    let damaged = || HostError::new(format!("`{}` lacks the content {}", path.display(), digest.short()));
    (Digest::of(&bytes) == digest).then(|| bytes.into()).ok_or_else(damaged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pack_cut_anywhere_keeps_its_whole_blobs_and_goes_on() {
        let folder = tempfile::tempdir().unwrap();
        let (path, contents) = (folder.path().join("pack"), ["first", "", "third"]);
        let mut pack = PackedBlobs::open(&path).unwrap();
        let ends = contents.map(|content| pack.put(content.as_bytes()).map(|()| pack.end as usize).unwrap());
        let whole = fs::read(&path).unwrap();
        for cut in 0..=whole.len() {
            fs::write(&path, &whole[..cut]).unwrap();
            PackedBlobs::open(&path).unwrap().put(b"next").unwrap();
            let pack = PackedBlobs::open(&path).unwrap();
            assert_eq!(contents.map(|content| pack.holds(Digest::of(content))), ends.map(|end| end <= cut));
            assert_eq!(pack.get(Digest::of("next")).unwrap(), "next");
        }
    }
}
