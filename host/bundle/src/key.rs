//! Ed25519 keys, in the PEM files that OpenSSL reads and writes.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{PrivatePkcs8KeyDer, SubjectPublicKeyInfoDer};
use sprag_model::HostError;

use crate::{Error, Result};

/// What precedes the 32 bytes of a key in its DER form (RFC 8410).
const PRIVATE_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
const PUBLIC_PREFIX: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";
const ID_PREFIX: &str = "ed25519:";

pub struct PrivateKey(Ed25519KeyPair);

impl PrivateKey {
    /// The text of a new key's file.
    pub fn generate() -> Result<String> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(HostError::other)?;
        Ok(pem("PRIVATE KEY", PRIVATE_PREFIX, &seed))
    }

    pub fn parse(text: &str) -> Result<Self> {
        let der = PrivatePkcs8KeyDer::from_pem_slice(text.trim().as_bytes()).ok();
        let pair =
            der.and_then(|der| Ed25519KeyPair::from_pkcs8_maybe_unchecked(der.secret_pkcs8_der()).ok());
        pair.map(Self).ok_or(Error::NotAKey("private"))
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.public_key().as_ref().to_vec())
    }

    pub(crate) fn sign(&self, message: &[u8]) -> Vec<u8> {
        self.0.sign(message).as_ref().to_vec()
    }
}

/// It is shown as its id, which is the whole key: `ed25519:` and 64 hexadecimal digits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey(Vec<u8>);

impl PublicKey {
    /// Every key in a file, which has at least one.
    pub fn parse_all(text: &str) -> Result<Vec<Self>> {
        let key = |der: SubjectPublicKeyInfoDer| {
            der.strip_prefix(PUBLIC_PREFIX).filter(|key| key.len() == 32).map(|key| Self(key.to_vec()))
        };
        let keys: Option<Vec<_>> = SubjectPublicKeyInfoDer::pem_slice_iter(text.trim().as_bytes())
            .map(|der| key(der.ok()?))
            .collect();
        keys.filter(|keys| !keys.is_empty()).ok_or(Error::NotAKey("public"))
    }

    pub fn to_pem(&self) -> String {
        pem("PUBLIC KEY", PUBLIC_PREFIX, &self.0)
    }

    pub(crate) fn from_id(id: &str) -> Option<Self> {
        hex::decode(id.strip_prefix(ID_PREFIX)?).ok().map(Self).filter(|key| key.to_string() == id)
    }

    pub(crate) fn signed(&self, message: &[u8], signature: &[u8]) -> bool {
        UnparsedPublicKey::new(&ED25519, &self.0).verify(message, signature).is_ok()
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{ID_PREFIX}{}", hex::encode(&self.0))
    }
}

/// Either key fits on one line.
fn pem(label: &str, prefix: &[u8], key: &[u8]) -> String {
    format!(
        "-----BEGIN {label}-----\n{}\n-----END {label}-----\n",
        BASE64_STANDARD.encode([prefix, key].concat())
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_read_as_people_save_them() {
        let text = PrivateKey::generate().unwrap();
        let public = PrivateKey::parse(&text).unwrap().public();
        assert_eq!(
            PrivateKey::parse(&format!("\r\n {}", text.replace('\n', "\r\n"))).unwrap().public(),
            public
        );
        let two = format!("# old\n{0}\n# new\n{0}", public.to_pem());
        assert_eq!(PublicKey::parse_all(&two).unwrap(), [public.clone(), public.clone()]);
        assert!(PublicKey::parse_all(&text).is_err() && PrivateKey::parse(&public.to_pem()).is_err());
    }
}
