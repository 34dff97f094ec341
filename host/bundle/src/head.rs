//! The end of a log, signed. Kept elsewhere, it shows later whether the log was cut short.

use serde::{Deserialize, Serialize};
use sprag_model::{Bytes, Digest};
use sprag_store::{Logged, Store};

use crate::statement::{Statement, Subject};
use crate::{Bundle, Origin, PrivateKey, PublicKey, Result, Trusted};

const ABOUT: &str = "head";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub seq: u64,
    pub hash: Digest,
    /// When the entry was made, in seconds since 1970.
    pub time: u64,
}

impl Head {
    pub(crate) fn of(store: &Store) -> Result<Self> {
        let last = store
            .log(Some(1))?
            .pop()
            .ok_or_else(|| sprag_store::Error::Damaged("the log is empty".into()))?;
        Ok(Self::from(&last))
    }
}

impl From<&Logged> for Head {
    fn from(Logged { hash, entry }: &Logged) -> Self {
        Self { seq: entry.seq, hash: *hash, time: entry.time }
    }
}

#[derive(Serialize, Deserialize)]
pub struct SignedHead {
    pub project: String,
    pub head: Head,
}

impl SignedHead {
    pub fn sign(project: String, entry: &Logged, keys: &[PrivateKey]) -> Bytes {
        let predicate = serde_json::json!(Self { project, head: entry.into() });
        Statement::new(ABOUT, vec![Subject::new("log", entry.hash)], predicate).sign(keys)
    }

    /// From what [`sign`](Self::sign) gave, or from a bundle, which has one too.
    pub fn verify(file: &[u8], trusted: &[PublicKey]) -> Result<Self> {
        if file.trim_ascii_start().starts_with(b"{") {
            return Statement::verify(file, trusted)?.0.predicate(ABOUT);
        }
        let record = Trusted::open(Origin::File(Bundle::read(file, file.len() as u64)?), trusted)?.record;
        Ok(Self { project: record.project, head: record.head })
    }
}
