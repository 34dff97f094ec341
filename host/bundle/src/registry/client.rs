//! Manifests and blobs. Whatever is fetched by digest is checked against it.

use sprag_model::{Bytes, Digest};
use url::Url;

use crate::registry::session::{Ask, Session};
use crate::registry::{Access, Error, Reference, Result};

pub const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
/// The size that the distribution API asks every registry to take.
pub const MAX_MANIFEST_BYTES: u64 = 4 << 20;
const BLOB_TYPE: &str = "application/octet-stream";

pub struct Repository(Session);

impl Repository {
    /// Sends nothing yet.
    pub fn to_pull(reference: &Reference, access: &Access) -> Result<Self> {
        Session::new(reference, access, false).map(Self)
    }

    pub fn to_push(reference: &Reference, access: &Access) -> Result<Self> {
        Session::new(reference, access, true).map(Self)
    }

    /// The manifest that the reference names.
    pub fn manifest(&mut self) -> Result<Bytes> {
        let ask = Ask { method: "GET", media_type: MANIFEST_TYPE, body: None };
        let response = self.0.send(&self.manifest_url()?, ask)?;
        let response = self.0.succeeded(response, &format!("`{}`", self.0.reference))?;
        self.checked(self.0.read(response, MAX_MANIFEST_BYTES)?, self.0.reference.digest)
    }

    pub fn blob(&mut self, digest: Digest, size: u64) -> Result<Bytes> {
        let ask = Ask { method: "GET", media_type: "*/*", body: None };
        let response = self.0.send(&self.url(&format!("blobs/{digest}"))?, ask)?;
        let response = self.0.succeeded(response, &format!("blob {digest}"))?;
        self.checked(self.0.read(response, size)?, Some(digest))
    }

    /// False if the registry had it already.
    pub fn put_blob(&mut self, digest: Digest, content: &[u8]) -> Result<bool> {
        let ask = |method, body| Ask { method, media_type: BLOB_TYPE, body };
        if self.0.send(&self.url(&format!("blobs/{digest}"))?, ask("HEAD", None))?.status() == 200 {
            return Ok(false);
        }
        let begun = self.0.send(&self.url("blobs/uploads/")?, ask("POST", Some(&[])))?;
        let mut upload = self.0.location(&self.0.succeeded(begun, "upload")?)?;
        upload.query_pairs_mut().append_pair("digest", &digest.to_string());
        let ended = self.0.send(&upload, ask("PUT", Some(content)))?;
        self.0.succeeded(ended, "upload").map(|_| true)
    }

    /// Moves the reference's tag. All the blobs must be there first.
    pub fn put_manifest(&mut self, manifest: &[u8]) -> Result<()> {
        let ask = Ask { method: "PUT", media_type: MANIFEST_TYPE, body: Some(manifest) };
        let response = self.0.send(&self.manifest_url()?, ask)?;
        self.0.succeeded(response, "repository").map(drop)
    }

    fn manifest_url(&self) -> Result<Url> {
        self.url(&format!("manifests/{}", self.0.reference.version()))
    }

    fn url(&self, path: &str) -> Result<Url> {
        self.0.root.join(path).map_err(|cause| self.0.misbehaved(format!("has no `{path}`: {cause}")))
    }

    fn checked(&self, content: Vec<u8>, wanted: Option<Digest>) -> Result<Bytes> {
        match wanted.filter(|wanted| *wanted != Digest::of(&content)) {
            Some(wanted) => Err(Error::WrongContent { host: self.0.reference.host.clone(), wanted }),
            None => Ok(content.into()),
        }
    }
}
