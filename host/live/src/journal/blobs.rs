//! The snapshots of a running episode, one file for each blob.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use sprag_files::BlobSink;
use sprag_model::{Blobs, Bytes, Digest, HostError};

use super::open_private;
use crate::error::At;

/// Only the holder of the journal's lock writes here.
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
        write().at(&path).map_err(HostError::new)
    }
}

impl Blobs for LooseBlobs {
    fn get(&self, digest: Digest) -> Result<Bytes, HostError> {
        let path = self.0.join(digest.hex());
        match fs::read(&path).at(&path).map_err(HostError::new)? {
            bytes if Digest::of(&bytes) == digest => Ok(bytes.into()),
            _ => Err(HostError(format!("`{}` does not match its digest", path.display()))),
        }
    }
}
