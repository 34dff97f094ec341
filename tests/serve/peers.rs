//! Sprag between other people's clients and servers. They are installed once, in the target folder.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use super::rig::careful;
use crate::support::{Finished, Project, SPRAG, beside, repository};

const FILESYSTEM: &str = "@modelcontextprotocol/server-filesystem@2026.8.31";
/// Each major version of the Vercel AI SDK that the TypeScript client is tested with.
const AI_SDKS: [&str; 2] = ["ai@6.0.357", "ai@7.1.24"];
const REQUIREMENTS: &str = include_str!("peers/requirements.txt");

/// Runs `script` in a folder named for `pins`, unless it has succeeded there before.
fn installed(pins: &str, script: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join(format!("peers-{}", sprag_model::Digest::of(pins).short()));
    std::fs::create_dir_all(&folder).unwrap();
    let lock = File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    let script = format!("test -e installed || {{ {script} && touch installed; }}");
    Finished::from(Command::new("sh").args(["-c", &script]).current_dir(&folder).output().unwrap()).exits(0);
    folder
}

static PYTHON: LazyLock<PathBuf> = LazyLock::new(|| {
    let list = repository("tests/serve/peers/requirements.txt");
    installed(REQUIREMENTS, &format!("python3 -m venv . && bin/pip install --quiet --no-compile -r '{list}'"))
        .join("bin/python")
});

pub(super) fn python(project: &Project, arguments: &[&str]) -> Finished {
    let mut command = beside(project, &*PYTHON);
    command.args(arguments).env("PYTHONPATH", repository("guest-sdk/python"));
    // Nothing is written beside the sources, and no trace is sent anywhere.
    command.env("PYTHONPYCACHEPREFIX", PYTHON.with_file_name("bytecode"));
    command.env_remove("PYTHONDONTWRITEBYTECODE");
    command.env("LANGSMITH_TRACING", "false").env("OPENAI_AGENTS_DISABLE_TRACING", "1");
    command.output().unwrap().into()
}

/// A project where `careful` is firm, and a provisional rule objects to `pip install`.
fn careful_and_objecting() -> Project {
    let project = careful();
    let mut forbid = project.command(&["forbid", "pip install", "--say", "Use uv."]);
    Finished::from(forbid.env("SPRAG_ROLE", "proposer").output().unwrap()).exits(0);
    project
}

fn pytest(file: &str) {
    let tests = repository(&format!("tests/serve/peers/{file}"));
    python(&careful_and_objecting(), &["-m", "pytest", "-q", "-p", "no:cacheprovider", &tests]).exits(0);
}

/// The `node_modules` folder that holds `packages`. Without Node it says that `test` is skipped.
fn node_modules(packages: &str, test: &str) -> Option<PathBuf> {
    if Command::new("npm").arg("--version").output().is_err() {
        assert!(std::env::var_os("CI").is_none(), "this test needs node and npm");
        _ = writeln!(std::io::stderr(), "{test}: skipped: node is not installed");
        return None;
    }
    let install = format!("npm install --prefix . --ignore-scripts --no-audit --no-fund {packages}");
    Some(installed(packages, &install).join("node_modules"))
}

#[test]
fn the_official_client_works_through_the_proxy_with_the_official_filesystem_server() {
    let Some(modules) = node_modules(FILESYSTEM, "the proxy before the filesystem server") else { return };
    let server = modules.join(".bin/mcp-server-filesystem");
    let project = careful();
    let script = repository("tests/serve/peers/client.py");
    python(&project, &[&script, "legacy", SPRAG, "mcp", "proxy", "--", server.to_str().unwrap(), "."])
        .exits(0);
    assert_eq!(project.json(&["status"], 0)["episodes"]["calls"], 5);
}

#[test]
fn the_official_client_works_with_the_file_tools_in_both_revisions() {
    let script = repository("tests/serve/peers/client.py");
    for mode in ["legacy", "auto"] {
        let project = careful();
        // The inner server has a store with no rules, so the outer proxy does the asking.
        let inner = Project::new();
        let store = inner.store();
        let server = [SPRAG, "mcp", "files", ".", "--store", store.to_str().unwrap()];
        let line = [&[&script, mode, SPRAG, "mcp", "proxy", "--"], &server[..]].concat();
        python(&project, &line).exits(0).says(if mode == "auto" { "2026-07-28" } else { "2025-11-25" });
    }
}

#[test]
fn the_python_client_passes_its_tests() {
    pytest("test_client.py");
}

#[test]
fn the_python_client_outlasts_restarts_and_changes_of_replica() {
    pytest("test_servers.py");
}

#[test]
fn the_tools_of_python_frameworks_are_guarded() {
    pytest("test_frameworks.py");
}

#[test]
fn the_typescript_client_is_packed_and_installed_and_passes_its_tests() {
    let package = repository("guest-sdk/typescript");
    let manifest: Value =
        serde_json::from_slice(&std::fs::read(format!("{package}/package.json")).unwrap()).unwrap();
    assert_eq!(
        (&manifest["version"], &manifest["dependencies"]),
        (&env!("CARGO_PKG_VERSION").into(), &Value::Null)
    );
    let pins = manifest["devDependencies"].as_object().unwrap().iter();
    let pins: Vec<_> = pins.map(|(name, version)| format!("{name}@{}", version.as_str().unwrap())).collect();
    let Some(tools) = node_modules(&pins.join(" "), "the TypeScript client") else { return };
    let sdks = AI_SDKS.map(|sdk| node_modules(&format!("{sdk} zod@4.7.2"), sdk).unwrap());
    let (project, tests) = (careful_and_objecting(), repository("tests/serve/peers/typescript"));
    let mut script = beside(&project, "sh");
    script.arg(format!("{tests}/run.sh")).arg(package).arg(tools).args(sdks);
    Finished::from(script.output().unwrap()).exits(0);
}
