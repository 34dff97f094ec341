//! Puts many generated rules to the real gate in one process, and prints one JSON line for each.
//!
//! The rules share the code of `rules/features.rs` and differ in one data file. They run in the real
//! sandbox, but that code is compiled once, where `sprag replay` would compile it for each.

use std::error::Error;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use sprag_engine::{Candidate, Engine, Operator, Threads};
use sprag_model::{Artifact, Blobs, Bytes, Digest, Guest, HostError, LoadError, Loader, Package, Runtime};
use sprag_sandbox::{Limits, Options, Sandbox, THREAD_STACK_BYTES};
use sprag_store::{Actor, Store};

#[derive(Deserialize)]
struct Work {
    /// `replay`, `propose`, `promote` or `mend`.
    action: String,
    sprag: PathBuf,
    cache: PathBuf,
    store: PathBuf,
    code: PathBuf,
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
struct Rule {
    name: String,
    tool: String,
    when: Value,
}

/// Gives one artifact, whichever is asked for.
struct Always(Bytes);

impl Blobs for Always {
    fn get(&self, _: Digest) -> Result<Bytes, HostError> {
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
    ) -> Result<Arc<dyn Guest>, LoadError> {
        let artifact = Artifact::parse(blobs.get(digest)?).map_err(HostError::other)?;
        let code = if artifact.package().files.contains_key("when.json") { self.code } else { digest };
        self.sandbox.load(code, runtime, Arc::new(Always(artifact.bytes().clone())))
    }

    fn fingerprint(&self) -> Digest {
        self.sandbox.fingerprint()
    }
}

impl Rule {
    fn candidate(&self, loader: &Arc<dyn Loader>) -> Result<Candidate, Box<dyn Error>> {
        let files = [("when.json".to_owned(), self.when.to_string().into())].into();
        let package = Package { runtime: Runtime::Wasm, entry: String::new(), files };
        let mut candidate = Candidate::load(loader, &self.name, Artifact::assemble(None, &package)?, false)?;
        candidate.module.manifest.tools = vec![self.tool.clone()];
        Ok(candidate)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("give a file that describes the work")?;
    let Work { action, sprag, cache, store, code, rules } = serde_json::from_slice(&std::fs::read(path)?)?;
    let options = Options { cache, compiler: sprag, pool: Some(1), limits: Limits::default() };
    let (sandbox, code) = (Sandbox::new(options)?, Bytes::from(std::fs::read(code)?));
    let digest = Digest::of(&code);
    sandbox.load(digest, Runtime::Wasm, Arc::new(Always(code)))?;
    let (loader, actor) = (Arc::new(SharedCode { sandbox, code: digest }), Actor::Operator);
    let threads = Threads { count: NonZero::<usize>::MIN, stack_bytes: THREAD_STACK_BYTES };
    let engine = Engine::new(Store::open(&store)?, loader, threads, actor, Arc::new(drop));
    let operator = Operator::of(actor).expect("the actor is the operator");
    for rule in &rules {
        let candidate = rule.candidate(engine.loader())?;
        let report = match action.as_str() {
            "replay" => engine.replay(&candidate, &[])?,
            "propose" => engine.propose(&candidate, &[])?,
            _ => engine.promote(operator, &candidate, "it was admitted alone", false)?,
        };
        println!("{}", json!(report));
    }
    if action == "mend" {
        println!("{}", json!(engine.mend(operator)?));
    }
    Ok(())
}
