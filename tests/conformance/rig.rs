//! One sandbox that all these tests share, and the means to put guests into it.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};
use sprag_files::{BlobSink, Folder, Policy, Snapshot, capture};
use sprag_model::*;
use sprag_sandbox::{Limits, Options, Sandbox};
use sprag_toolchain::{Source, Toolchain};
use tempfile::TempDir;

use super::template::Wat;
use crate::support::{cache, recording};

pub static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| Sandbox::new(options()).unwrap());
pub static UNRULY_WASM: LazyLock<Bytes> = LazyLock::new(|| build("unruly"));
/// Picks what to do by the name of the tool.
pub static UNRULY: LazyLock<Arc<dyn Guest>> = LazyLock::new(|| load(&SANDBOX, &UNRULY_WASM).unwrap());

#[derive(Clone, Default)]
pub struct Store(pub BTreeMap<Digest, Bytes>);

impl Blobs for Store {
    fn get(&self, digest: Digest) -> Result<Bytes, HostError> {
        self.0.get(&digest).cloned().ok_or_else(|| HostError::new(format!("`{digest}` is missing")))
    }
}

impl BlobSink for Store {
    fn has(&mut self, digest: Digest) -> Result<bool, HostError> {
        Ok(self.0.contains_key(&digest))
    }

    fn put(&mut self, bytes: &[u8]) -> Result<(), HostError> {
        self.0.insert(Digest::of(bytes), bytes.to_vec().into());
        Ok(())
    }
}

pub fn options() -> Options {
    let compiler = env!("CARGO_BIN_EXE_sprag").into();
    Options { cache: cache().join("conformance"), compiler, pool: Some(2), limits: Limits::default() }
}

pub fn build(guest: &str) -> Bytes {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/conformance/guests/{guest}.rs"));
    let built = Toolchain::new(&cache().join("rust")).build(&Source::read(&path).unwrap());
    built.unwrap_or_else(|error| panic!("{error}")).bytes().clone()
}

pub fn load(sandbox: &Sandbox, wasm: &[u8]) -> Result<Arc<dyn Guest>, LoadError> {
    let mut store = Store::default();
    store.put(wasm)?;
    sandbox.load(Digest::of(wasm), Runtime::Wasm, Arc::new(store))
}

/// The view of the last call among `events`.
pub fn last_call(events: Vec<Value>) -> View {
    let recording = recording(json!({ "events": events }));
    View::of_call(recording.clone(), recording.calls() - 1, Arc::default())
}

pub fn call(tool: &str, input: Value) -> Value {
    json!({"type": "call", "tool": tool, "input": input, "time": "2026-03-01T09:30:00Z"})
}

pub fn view(tool: &str) -> View {
    last_call(vec![call(tool, Value::Null)])
}

pub fn assert_good_rule_runs(sandbox: &Sandbox) {
    let good = load(sandbox, &Wat::default().bytes()).unwrap();
    assert_eq!(good.judge(view("any"), None).unwrap().answer, Ok(Verdict::Allow));
}

pub fn judge(
    guest: &dyn Guest,
    view: View,
    workspace: Option<Arc<dyn Workspace>>,
) -> Result<Ran<Verdict>, HostError> {
    let ran = guest.judge(view, workspace);
    assert_good_rule_runs(&SANDBOX);
    ran
}

pub fn unruly(tool: &str) -> Ran<Verdict> {
    judge(&**UNRULY, view(tool), None).unwrap()
}

#[track_caller]
pub fn assert_fault<T: Debug>(ran: &Ran<T>, kind: FaultKind, words: &str) {
    let fits =
        matches!(&ran.answer, Err(Stop::Fault(fault)) if fault.kind == kind && fault.message.contains(words));
    assert!(fits, "wanted a `{kind}` fault with `{words}`, got {:?}", ran.answer);
}

/// The logs of a run that allowed the call.
#[track_caller]
pub fn printed(ran: Ran<Verdict>) -> String {
    assert_eq!(ran.answer, Ok(Verdict::Allow), "{}", ran.logs);
    ran.logs
}

pub fn folder_of(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, content) in files {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    folder
}

pub fn captured(folder: &Path) -> (Digest, Store) {
    let mut store = Store::default();
    (capture(&Folder::open_ambient(folder).unwrap(), &Policy::default(), &mut store).unwrap().root, store)
}

pub fn snapshot(folder: &Path) -> Arc<dyn Workspace> {
    let (root, store) = captured(folder);
    Arc::new(Snapshot::new(root, Arc::new(store)))
}
