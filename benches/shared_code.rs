//! Generated rules share the code of `rules/features.rs` and differ in one data file. They run in the real
//! sandbox, but that code is compiled once, where `sprag propose` would compile it for each.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use sprag_engine::Candidate;
use sprag_model::{Artifact, Blobs, Bytes, Digest, Guest, HostError, LoadError, Loader, Package, Runtime};
use sprag_sandbox::{Limits, Options, Sandbox};

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Deserialize)]
pub struct Rule {
    name: String,
    tool: String,
    when: Value,
}

impl Rule {
    pub fn candidate(&self, loader: &Arc<dyn Loader>) -> Result<Candidate> {
        let files = [("when.json", self.when.to_string()), ("tool", self.tool.clone())];
        let files = files.map(|(name, content)| (name.to_owned(), content.into())).into();
        let package = Package { runtime: Runtime::Wasm, entry: String::new(), files };
        let mut candidate = Candidate::load(loader, &self.name, Artifact::assemble(None, &package)?, false)?;
        candidate.module.manifest.tools = vec![self.tool.clone()];
        Ok(candidate)
    }
}

/// Gives one artifact, whichever is asked for.
struct Always(Bytes);

impl Blobs for Always {
    fn get(&self, _: Digest) -> std::result::Result<Bytes, HostError> {
        Ok(self.0.clone())
    }
}

/// Runs a module that has only data with the shared code, and any other as it is.
struct SharedCode {
    sandbox: Sandbox,
    code: Digest,
}

impl Loader for SharedCode {
    fn load(
        &self,
        digest: Digest,
        runtime: Runtime,
        blobs: Arc<dyn Blobs>,
    ) -> std::result::Result<Arc<dyn Guest>, LoadError> {
        let artifact = Artifact::parse(blobs.get(digest)?).map_err(HostError::other)?;
        let code = if artifact.package().files.contains_key("when.json") { self.code } else { digest };
        self.sandbox.load(code, runtime, Arc::new(Always(artifact.bytes().clone())))
    }

    fn fingerprint(&self) -> Digest {
        self.sandbox.fingerprint()
    }
}

pub fn loader(sprag: PathBuf, cache: PathBuf, code: &Path) -> Result<Arc<dyn Loader>> {
    let options = Options { cache, compiler: sprag, pool: Some(1), limits: Limits::default() };
    let (sandbox, code) = (Sandbox::new(options)?, Bytes::from(std::fs::read(code)?));
    let digest = Digest::of(&code);
    sandbox.load(digest, Runtime::Wasm, Arc::new(Always(code)))?;
    Ok(Arc::new(SharedCode { sandbox, code: digest }))
}
