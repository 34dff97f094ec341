//! A bundle as one file: a tar archive in the OCI image layout.
//!
//! Nothing in it is ever unpacked to disk. The archive follows from the manifest, so it is checked by
//! writing it again, which covers headers and padding too.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use crate::registry::{MANIFEST_TYPE, Repository};
use serde::{Deserialize, Serialize};
use sprag_model::{Bytes, Digest};

use crate::manifest::{Descriptor, MAX_BUNDLE_BYTES, MAX_PART_BYTES, Manifest, within};
use crate::{Error, Moved, Result, json};

const LAYOUT: &str = "oci-layout";
const INDEX: &str = "index.json";
const BLOBS: &str = "blobs/sha256/";
/// More than the manifest, headers and padding can add to the parts, which are what the limit counts.
const FRAMING_BYTES: u64 = 64 << 20;

/// Whole, but not known to be signed by anyone trusted.
pub struct Bundle {
    pub(crate) manifest: Bytes,
    /// The config and every layer.
    pub(crate) blobs: BTreeMap<Digest, Bytes>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Index {
    schema_version: u32,
    manifests: [Descriptor; 1],
}

impl Bundle {
    /// The digest of the manifest, by which a registry knows the bundle.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.manifest)
    }

    pub fn write(&self, out: impl Write) -> io::Result<()> {
        let mut archive = tar::Builder::new(out);
        let mut add = |path: &str, content: &[u8]| {
            let mut header = tar::Header::new_ustar();
            header.set_entry_type(tar::EntryType::Regular);
            header.set_size(content.len() as u64);
            header.set_mode(0o644);
            header.set_uid(0);
            header.set_gid(0);
            archive.append_data(&mut header, path, content)
        };
        add(LAYOUT, br#"{"imageLayoutVersion":"1.0.0"}"#)?;
        add(
            INDEX,
            &json(&Index { schema_version: 2, manifests: [Descriptor::of(MANIFEST_TYPE, &self.manifest)] }),
        )?;
        for (digest, content) in [(&self.digest(), &self.manifest)].into_iter().chain(&self.blobs) {
            add(&format!("{BLOBS}{}", digest.hex()), content)?;
        }
        archive.into_inner()?.flush()
    }

    /// `size` is the length of the file, or 0 where that is not known.
    pub fn read(file: impl Read, size: u64) -> Result<Self> {
        let fits = |size: u64| within("it", size.saturating_sub(FRAMING_BYTES), MAX_BUNDLE_BYTES);
        fits(size)?;
        let mut bytes = Vec::with_capacity(size as usize);
        fits(file.take(MAX_BUNDLE_BYTES + FRAMING_BYTES + 1).read_to_end(&mut bytes)? as u64)?;
        let bytes = Bytes::from(bytes);

        let members = members(&bytes)?;
        let index = members.get(INDEX).and_then(|index| serde_json::from_slice(index).ok());
        let Index { manifests: [listed], .. } =
            index.ok_or_else(|| altered("its index is missing or unreadable"))?;
        let blob = |&Descriptor { digest, .. }: &Descriptor| match members
            .get(&format!("{BLOBS}{}", digest.hex()))
        {
            Some(content) if Digest::of(content) == digest => Ok((digest, content.clone())),
            Some(_) => Err(altered(format!("part {digest} does not match its digest"))),
            None => Err(altered(format!("part {digest} is missing"))),
        };
        let (_, manifest) = blob(&listed)?;
        let Manifest { config, layers, .. } = Manifest::parse(&manifest)?;
        let bundle =
            Self { manifest, blobs: layers.iter().chain([&config]).map(blob).collect::<Result<_>>()? };

        let mut expected = Expecting(&bytes);
        if bundle.write(&mut expected).is_err() || !expected.0.is_empty() {
            return Err(altered("the archive is not as `sprag export` wrote it"));
        }
        Ok(bundle)
    }

    /// Uploads what the repository lacks. Its tag moves last, so a push that fails changes nothing.
    pub fn push(&self, repository: &mut Repository) -> Result<Moved> {
        let mut moved = Moved::default();
        for (&digest, content) in &self.blobs {
            if repository.put_blob(digest, content)? {
                moved.add(content);
            }
        }
        repository.put_manifest(&self.manifest)?;
        Ok(moved)
    }
}

fn altered(how: impl Into<String>) -> Error {
    Error::Altered(how.into())
}

fn members(bytes: &Bytes) -> Result<BTreeMap<String, Bytes>> {
    let mut members = BTreeMap::new();
    let mut archive = tar::Archive::new(io::Cursor::new(&bytes[..]));
    // Raw, so that the library gathers no long names or extended headers of any size.
    for entry in archive.entries_with_seek()?.raw(true) {
        let entry = entry.map_err(|_| {
            if members.is_empty() { Error::NotABundle } else { altered("a header is cut short or damaged") }
        })?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let is_blob =
            name.strip_prefix(BLOBS).is_some_and(|hex| format!("sha256:{hex}").parse::<Digest>().is_ok());
        if !entry.header().entry_type().is_file() || !(is_blob || name == LAYOUT || name == INDEX) {
            return Err(Error::Stray(name));
        }
        within(&format!("`{name}`"), entry.size(), MAX_PART_BYTES)?;
        let start = entry.raw_file_position() as usize;
        let content =
            bytes.get(start..start + entry.size() as usize).ok_or_else(|| altered("it is cut short"))?;
        members.insert(name, bytes.slice_ref(content));
    }
    if members.is_empty() { Err(Error::NotABundle) } else { Ok(members) }
}

/// Takes only the bytes that it holds, in order.
struct Expecting<'a>(&'a [u8]);

impl Write for Expecting<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self.0.strip_prefix(bytes).ok_or(io::ErrorKind::InvalidData)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
