//! The signed record of a generation, and the checks that lead from it to every other part.

use crate::registry::Repository;
use serde::{Deserialize, Serialize};
use sprag_model::{Bytes, Digest, Module};
use sprag_store::ActiveSet;

use crate::manifest::{ATTESTATION, Descriptor, Manifest};
use crate::statement::{Statement, Subject};
use crate::{Bundle, Error, FORMAT, Head, PublicKey, Result, json};

pub(crate) const ABOUT: &str = "generation";
/// The kind of a module's attestation.
pub(crate) const ADMISSION: &str = "admission";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub project: String,
    pub generation: u64,
    /// The version of Sprag that made it.
    pub sprag: String,
    /// The log of the store that it came from.
    pub head: Head,
    pub set: ActiveSet,
    /// The identity of the Python interpreter among the parts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub python: Option<Digest>,
    pub(crate) parts: Vec<Descriptor>,
}

/// The format of a record with provisional rules or floors. A worker that knows only format 1 would enforce
/// the first as firm and drop the second, so it must refuse such a record.
pub(crate) const WITH_AUTHORITY: u32 = 2;

impl Record {
    pub(crate) fn format(&self) -> u32 {
        if self.set.modules.iter().all(|module| *module == module.alone()) { FORMAT } else { WITH_AUTHORITY }
    }
}

pub(crate) fn attestation_title(module: &Module) -> String {
    format!("{}.attestation.json", module.name)
}

pub enum Origin {
    File(Bundle),
    Registry(Box<Repository>),
}

impl Origin {
    /// The content matches the part's digest.
    fn fetch(&mut self, part: &Descriptor) -> Result<Bytes> {
        match self {
            Self::Registry(repository) => Ok(repository.blob(part.digest, part.size)?),
            Self::File(bundle) => {
                bundle.blobs.get(&part.digest).cloned().ok_or_else(|| missing(part.title()))
            }
        }
    }
}

/// A bundle whose record a trusted key has signed. Its other parts are fetched as they are needed.
pub struct Trusted {
    pub record: Record,
    pub key: PublicKey,
    pub digest: Digest,
    pub(crate) signed: Bytes,
    origin: Origin,
}

impl Trusted {
    pub fn open(mut origin: Origin, trusted: &[PublicKey]) -> Result<Self> {
        let manifest = match &mut origin {
            Origin::File(bundle) => bundle.manifest.clone(),
            Origin::Registry(repository) => repository.manifest()?,
        };
        let signed = origin.fetch(&Manifest::parse(&manifest)?.layers[0])?;
        let (statement, key) = Statement::verify(&signed, trusted)?;
        let record: Record = statement.predicate(ABOUT)?;
        if json(&Manifest::of(&signed, record.head.time, &record.parts).0) != manifest {
            return Err(Error::Altered("its manifest does not match its signed record".into()));
        }
        Ok(Self { record, key, digest: Digest::of(manifest), signed, origin })
    }

    pub(crate) fn fetch(&mut self, part: &Descriptor) -> Result<Bytes> {
        self.origin.fetch(part)
    }

    pub(crate) fn part(&self, what: &str, is_it: impl Fn(&Descriptor) -> bool) -> Result<Descriptor> {
        self.record.parts.iter().find(|part| is_it(part)).cloned().ok_or_else(|| missing(what))
    }

    pub(crate) fn attestation_of(&self, module: &Module) -> Result<Descriptor> {
        let title = attestation_title(module);
        self.part(&title, |part| part.media_type == ATTESTATION && part.title() == title)
    }

    /// The key that signed the record must have attested this very module.
    pub(crate) fn check_attestation(&self, module: &Module, signed: &[u8]) -> Result<()> {
        let (statement, _) = Statement::verify(signed, std::slice::from_ref(&self.key))?;
        statement.predicate::<serde::de::IgnoredAny>(ADMISSION)?;
        if statement.subject != [Subject::new(&module.name, module.digest)] {
            return Err(Error::Altered(format!(
                "the attestation of `{}` is about another module",
                module.name
            )));
        }
        Ok(())
    }
}

fn missing(what: &str) -> Error {
    Error::Altered(format!("it lacks `{what}`"))
}
