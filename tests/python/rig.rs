//! The means to run Python in the sandbox, and under CPython with the real pytest.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use serde_json::json;
use sprag_files::InMemory;
use sprag_model::*;
use sprag_sandbox::{Limits, Options, Sandbox};

use crate::support::{Finished, SPRAG, cache, recording};

pub static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| sandbox(&cache().join("native"), Limits::default()));

pub fn sandbox(cache: &Path, limits: Limits) -> Sandbox {
    Sandbox::new(Options { cache: cache.into(), compiler: SPRAG.into(), pool: Some(2), limits }).unwrap()
}

struct Only(Bytes);

impl Blobs for Only {
    fn get(&self, _: Digest) -> Result<Bytes, HostError> {
        Ok(self.0.clone())
    }
}

fn contents(files: &[(&str, &str)]) -> std::collections::BTreeMap<String, Bytes> {
    files.iter().map(|&(path, text)| (path.to_owned(), text.to_owned().into())).collect()
}

pub fn load_in(sandbox: &Sandbox, package: &Package) -> Arc<dyn Guest> {
    let artifact = Artifact::assemble(None, package).unwrap();
    sandbox.load(artifact.digest(), Runtime::Python, Arc::new(Only(artifact.bytes().clone()))).unwrap()
}

/// The first file is the entry.
pub fn package(files: &[(&str, &str)]) -> Package {
    Package { runtime: Runtime::Python, entry: files[0].0.into(), files: contents(files) }
}

pub fn load(source: &str) -> Arc<dyn Guest> {
    load_in(&SANDBOX, &package(&[("check.py", source)]))
}

pub fn workspace(files: &[(&str, &str)]) -> Option<Arc<dyn Workspace>> {
    Some(Arc::new(InMemory(contents(files))))
}

/// An episode of one call, whose input is `text`.
pub fn episode(text: &str) -> View {
    View::of_episode(
        recording(json!({"events": [{"type": "call", "tool": "a", "input": text}]})),
        &Blocked::default(),
    )
}

/// Runs a checker on a workspace of one small file.
pub fn check(source: &str) -> Ran<Score> {
    load(source).check(episode(""), workspace(&[("answer.txt", "41")])).unwrap()
}

#[track_caller]
pub fn scored(ran: Ran<Score>) -> (f64, String) {
    let score = ran.answer.unwrap_or_else(|stop| panic!("{stop}\n{}", ran.logs));
    (score.value.expect("it abstained").to_f64(), score.reason)
}

#[track_caller]
pub fn faults_with<T: std::fmt::Debug>(ran: Ran<T>, parts: &[&str]) -> Fault {
    match ran.answer {
        Err(Stop::Fault(fault)) if parts.iter().all(|part| fault.message.contains(part)) => fault,
        other => panic!("wanted a fault with {parts:?}, got {other:?}\n{}", ran.logs),
    }
}

#[track_caller]
pub fn output(command: &mut Command) -> String {
    Finished::from(command.env("PYTHONDONTWRITEBYTECODE", "1").output().unwrap()).exits(0).stdout
}

/// A CPython that has pytest, in an environment made on first use.
pub fn native_python() -> Command {
    const PYTEST: &str = "pytest==9.2.0";
    static PYTHON: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(PYTEST.replace("==", "-"));
        let (python, ready) = (folder.join("bin/python"), folder.join("ready"));
        let lock = File::create(folder.with_added_extension("lock")).unwrap();
        lock.lock().unwrap();
        if !ready.exists() {
            output(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&folder));
            output(Command::new(&python).args(["-m", "pip", "install", "--quiet", PYTEST]));
            File::create(ready).unwrap();
        }
        python
    });
    Command::new(&*PYTHON)
}
