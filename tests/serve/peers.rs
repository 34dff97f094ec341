//! Sprag between other people's clients and servers. They are installed once, in the target folder.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::rig::careful;
use crate::support::{Finished, SPRAG, beside, repository};

const FILESYSTEM: &str = "@modelcontextprotocol/server-filesystem@2026.8.31";
const REQUIREMENTS: &str = include_str!("peers/requirements.txt");

/// Runs `script` in a folder named for `pins`, unless it has succeeded there before.
fn installed(pins: &str, script: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join(format!("peers-{}", sprag_model::Digest::of(pins).short()));
    std::fs::create_dir_all(&folder).unwrap();
    let script = format!("test -e installed || {{ {script} && touch installed; }}");
    Finished::from(Command::new("sh").args(["-c", &script]).current_dir(&folder).output().unwrap()).exits(0);
    folder
}

static PYTHON: LazyLock<PathBuf> = LazyLock::new(|| {
    let list = repository("tests/serve/peers/requirements.txt");
    installed(REQUIREMENTS, &format!("python3 -m venv . && bin/pip install --quiet --no-compile -r '{list}'"))
        .join("bin/python")
});

pub(super) fn python(project: &crate::support::Project, arguments: &[&str]) -> Finished {
    let mut command = beside(project, &*PYTHON);
    command.args(arguments).env("PYTHONPATH", repository("guest-sdk/python"));
    // Nothing is written beside the sources, and no trace is sent anywhere.
    command.env("PYTHONPYCACHEPREFIX", PYTHON.with_file_name("bytecode")).env("LANGSMITH_TRACING", "false");
    command.output().unwrap().into()
}

#[test]
fn the_official_client_works_through_the_proxy_with_the_official_filesystem_server() {
    if Command::new("npm").arg("--version").output().is_err() {
        assert!(std::env::var_os("CI").is_none(), "this test needs node and npm");
        _ = writeln!(
            std::io::stderr(),
            "the proxy before the filesystem server: skipped: node is not installed"
        );
        return;
    }
    let install = format!("npm install --prefix . --ignore-scripts --no-audit --no-fund {FILESYSTEM}");
    let server = installed(FILESYSTEM, &install).join("node_modules/.bin/mcp-server-filesystem");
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
        let inner = crate::support::Project::new();
        let store = inner.store();
        let server = [SPRAG, "mcp", "files", ".", "--store", store.to_str().unwrap()];
        let line = [&[&script, mode, SPRAG, "mcp", "proxy", "--"], &server[..]].concat();
        python(&project, &line).exits(0).says(if mode == "auto" { "2026-07-28" } else { "2025-11-25" });
    }
}

#[test]
fn the_python_client_passes_its_tests() {
    let tests = repository("tests/serve/peers/test_client.py");
    python(&careful(), &["-m", "pytest", "-q", "-p", "no:cacheprovider", &tests]).exits(0);
}

#[test]
fn a_langgraph_agent_is_told_of_a_denial() {
    let project = careful();
    let said = python(&project, &[&repository("guest-sdk/python/examples/langgraph_agent.py")]).exits(0);
    let tools: Vec<_> = said.stdout.lines().filter_map(|line| line.strip_prefix("tool: ")).collect();
    assert_eq!(tools, ["Refunded 20 on order 17.", "careful: This order was refunded already."]);
    assert_eq!(project.json(&["status"], 0)["episodes"]["calls"], 2);
}
