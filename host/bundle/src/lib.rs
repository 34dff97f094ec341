//! Signed bundles of a generation: making them, moving them and putting them in force.
//!
//! One signed [`Record`] names every byte of a bundle. The same bundle is a file or an artifact in a registry.

mod archive;
mod error;
mod export;
mod head;
mod key;
mod manifest;
mod pull;
mod record;
pub mod registry;
mod statement;
mod succession;

pub use archive::Bundle;
pub use error::Error;
pub use export::export;
pub use head::{Head, SignedHead};
pub use key::{PrivateKey, PublicKey};
pub use pull::{Consent, Outcome, pull};
pub use record::{Origin, Record, Trusted};
use serde::Serialize;
use sprag_model::Bytes;
pub use sprag_python::Interpreter;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// It rises when a release signs something that an older one must not ignore.
const FORMAT: u32 = 1;

/// What went to or came from a registry or file, besides the manifest.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Moved {
    pub parts: u64,
    pub bytes: u64,
}

impl Moved {
    fn add(&mut self, content: &[u8]) {
        self.parts += 1;
        self.bytes += content.len() as u64;
    }
}

fn json(value: &impl Serialize) -> Bytes {
    serde_json::to_vec(value).expect("a bundle's types have a JSON form").into()
}
