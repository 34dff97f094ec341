//! In-toto statements in DSSE envelopes: the one form of all that Sprag signs.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sprag_model::{Bytes, Digest};

use crate::record::{ABOUT, WITH_AUTHORITY};
use crate::{Error, FORMAT, PrivateKey, PublicKey, Result, json};

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";
const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Dsse {
    payload_type: String,
    payload: String,
    signatures: Vec<Signature>,
}

#[derive(Serialize, Deserialize)]
struct Signature {
    keyid: String,
    sig: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Statement {
    #[serde(rename = "_type")]
    kind: String,
    pub subject: Vec<Subject>,
    predicate_type: String,
    predicate: Value,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Subject {
    name: String,
    digest: Value,
}

impl Subject {
    pub fn new(name: &str, digest: Digest) -> Self {
        Self { name: name.to_owned(), digest: serde_json::json!({ "sha256": digest.hex() }) }
    }
}

impl Statement {
    /// `about` names the kind of predicate, so that one cannot pass for another.
    pub fn new(about: &str, subject: Vec<Subject>, predicate: Value) -> Self {
        Self::in_format(FORMAT, about, subject, predicate)
    }

    pub fn in_format(format: u32, about: &str, subject: Vec<Subject>, predicate: Value) -> Self {
        let predicate_type = format!("urn:sprag:{about}:{format}");
        Self { kind: STATEMENT_TYPE.to_owned(), subject, predicate_type, predicate }
    }

    pub fn predicate<T: DeserializeOwned>(&self, about: &str) -> Result<T> {
        let format = self.predicate_type.strip_prefix(&format!("urn:sprag:{about}:"));
        match format.and_then(|format| format.parse().ok()) {
            Some(format) if format == FORMAT || (about, format) == (ABOUT, WITH_AUTHORITY) => {
                T::deserialize(&self.predicate)
                    .map_err(|cause| Error::Altered(format!("its {about} cannot be read: {cause}")))
            }
            Some(newer) => Err(Error::Newer(newer)),
            None => {
                Err(Error::Altered(format!("it holds `{}` in place of its {about}", self.predicate_type)))
            }
        }
    }

    /// The same statement and keys give the same bytes.
    pub fn sign(&self, keys: &[PrivateKey]) -> Bytes {
        let payload = json(self);
        let message = message(&payload);
        let sign = |key: &PrivateKey| Signature {
            keyid: key.public().to_string(),
            sig: BASE64_STANDARD.encode(key.sign(&message)),
        };
        json(&Dsse {
            payload_type: PAYLOAD_TYPE.to_owned(),
            payload: BASE64_STANDARD.encode(&payload),
            signatures: keys.iter().map(sign).collect(),
        })
    }

    /// The statement, and the trusted key that signed it.
    pub fn verify(signed: &[u8], trusted: &[PublicKey]) -> Result<(Self, PublicKey)> {
        let (statement, signers) = Self::open(signed)?;
        match signers.iter().find(|signer| trusted.contains(signer)) {
            Some(signer) => Ok((statement, signer.clone())),
            None => Err(Error::Untrusted(signers.iter().map(ToString::to_string).collect())),
        }
    }

    /// The statement and its signers. Every signature must hold, trusted or not, so that no byte can change.
    pub fn open(signed: &[u8]) -> Result<(Self, Vec<PublicKey>)> {
        let open = || {
            let dsse: Dsse = serde_json::from_slice(signed).ok()?;
            let payload = BASE64_STANDARD.decode(&dsse.payload).ok()?;
            let message = message(&payload);
            let signer = |Signature { keyid, sig }: &Signature| {
                let signature = BASE64_STANDARD.decode(sig).ok()?;
                PublicKey::from_id(keyid).filter(|key| key.signed(&message, &signature))
            };
            let signers: Vec<_> = dsse.signatures.iter().map(signer).collect::<Option<_>>()?;
            let is_whole = dsse.payload_type == PAYLOAD_TYPE && !signers.is_empty();
            is_whole.then_some((serde_json::from_slice(&payload).ok()?, signers))
        };
        open().ok_or_else(|| Error::Altered("a signature does not match what it signs".into()))
    }
}

/// DSSE's pre-authentication encoding.
fn message(payload: &[u8]) -> Vec<u8> {
    [format!("DSSEv1 {} {PAYLOAD_TYPE} {} ", PAYLOAD_TYPE.len(), payload.len()).as_bytes(), payload].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key() -> PrivateKey {
        PrivateKey::parse(&PrivateKey::generate().unwrap()).unwrap()
    }

    #[test]
    fn no_byte_can_change_even_in_the_signature_of_an_untrusted_key() {
        let keys = [key(), key()];
        let trusted = [keys[1].public()];
        let signed = Statement::new("head", Vec::new(), 7.into()).sign(&keys);
        assert_eq!(Statement::verify(&signed, &trusted).unwrap().0.predicate::<u8>("head").unwrap(), 7);
        assert!(matches!(Statement::verify(&signed, &[key().public()]), Err(Error::Untrusted(_))));
        for (at, bit) in (0..signed.len()).flat_map(|at| [(at, 1), (at, 0x20)]) {
            let mut altered = signed.to_vec();
            altered[at] ^= bit;
            assert!(Statement::verify(&altered, &trusted).is_err(), "byte {at}");
        }
    }

    #[test]
    fn a_predicate_is_read_only_as_its_own_kind_and_format() {
        let mut statement = Statement::new("head", Vec::new(), 7.into());
        assert!(matches!(statement.predicate::<u8>("generation"), Err(Error::Altered(_))));
        statement.predicate_type = "urn:sprag:head:2".into();
        assert!(matches!(statement.predicate::<u8>("head"), Err(Error::Newer(2))));
    }
}
