//! A bundle as an OCI artifact. Its first layer is the signed record, which lists all the others, so
//! the manifest follows from the record and needs no signature of its own.

use std::collections::BTreeMap;

use crate::registry::MANIFEST_TYPE;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sprag_model::{Bytes, Digest};

use crate::{Error, Result};

pub(crate) const RECORD: &str = "application/vnd.sprag.generation.dsse+json";
pub(crate) const MODULE: &str = "application/wasm";
pub(crate) const ATTESTATION: &str = "application/vnd.dsse.envelope.v1+json";
pub(crate) const PYTHON: &str = "application/vnd.sprag.python+zip";
const CONFIG: &str = "application/vnd.wasm.config.v0+json";
const TITLE: &str = "org.opencontainers.image.title";

pub(crate) const MAX_BUNDLE_BYTES: u64 = 1 << 30;
pub(crate) const MAX_PART_BYTES: u64 = 256 << 20;
/// It is fetched before anything is known of its signer.
const MAX_RECORD_BYTES: u64 = 8 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Descriptor {
    pub media_type: String,
    pub digest: Digest,
    pub size: u64,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    annotations: BTreeMap<String, String>,
}

impl Descriptor {
    pub fn of(media_type: &str, content: &[u8]) -> Self {
        let (digest, size) = (Digest::of(content), content.len() as u64);
        Self { media_type: media_type.to_owned(), digest, size, annotations: BTreeMap::new() }
    }

    /// Other clients save a layer under its title.
    pub fn titled(self, title: &str) -> Self {
        Self { annotations: [(TITLE.to_owned(), title.to_owned())].into(), ..self }
    }

    pub fn title(&self) -> &str {
        self.annotations.get(TITLE).map_or("", String::as_str)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Manifest {
    schema_version: u32,
    #[serde(default)]
    media_type: String,
    pub config: Descriptor,
    pub layers: Vec<Descriptor>,
}

impl Manifest {
    /// The manifest of a signed record, and the content of its config.
    pub fn of(signed: &[u8], time: u64, parts: &[Descriptor]) -> (Self, Bytes) {
        let layers = [&[Descriptor::of(RECORD, signed).titled("generation.dsse.json")], parts].concat();
        let config = crate::json(&json!({
            "created": jiff::Timestamp::from_second(time.cast_signed()).unwrap_or_default().to_string(),
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": layers.iter().map(|layer| layer.digest).collect::<Vec<_>>(),
            "component": { "exports": [], "imports": [] },
        }));
        let media_type = MANIFEST_TYPE.to_owned();
        (Self { schema_version: 2, media_type, config: Descriptor::of(CONFIG, &config), layers }, config)
    }

    /// It has a record, and is within the limits.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let has_record =
            |manifest: &Self| manifest.layers.first().is_some_and(|first| first.media_type == RECORD);
        let manifest = serde_json::from_slice(bytes).ok().filter(has_record).ok_or(Error::NotABundle)?;
        for layer in &manifest.layers {
            let limit = if layer.media_type == RECORD { MAX_RECORD_BYTES } else { MAX_PART_BYTES };
            within(&format!("`{}`", layer.title()), layer.size, limit)?;
        }
        within("it", manifest.layers.iter().map(|layer| layer.size).sum(), MAX_BUNDLE_BYTES)?;
        Ok(manifest)
    }
}

pub(crate) fn within(what: &str, size: u64, limit: u64) -> Result<()> {
    if size > limit { Err(Error::TooLarge { what: what.to_owned(), limit }) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limits_hold_to_the_byte() {
        let fits = |record: u64, parts: &[u64]| {
            let sized = |&size| Descriptor { size, ..Descriptor::of(MODULE, b"") };
            let (mut manifest, _) = Manifest::of(b"", 0, &parts.iter().map(sized).collect::<Vec<_>>());
            manifest.layers[0].size = record;
            !matches!(Manifest::parse(&crate::json(&manifest)), Err(Error::TooLarge { .. }))
        };
        assert!(fits(8 << 20, &[256 << 20]) && fits(0, &[256 << 20; 4]));
        assert!(!fits((8 << 20) + 1, &[]) && !fits(0, &[(256 << 20) + 1]) && !fits(1, &[256 << 20; 4]));
    }
}
