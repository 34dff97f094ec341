//! The command that runs a project's tests, as far as its files tell.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sprag_model::text::wildcard;

use super::plan::names_in;

const JAVASCRIPT_LOCKS: [(&str, &str); 3] =
    [("pnpm-lock.yaml", "pnpm test"), ("yarn.lock", "yarn test"), ("bun.lock", "bun run test")];
const PYTHON_TESTS: [&str; 3] = ["test_*.py", "*_test.py", "conftest.py"];

/// The usual command of the first kind of project that `root` is.
pub fn find(root: &Path) -> Option<String> {
    let by_manifest = [("go.mod", "go test ./..."), ("Cargo.toml", "cargo test")];
    let has_target = || text(&root.join("Makefile")).lines().any(|line| line.starts_with("test:"));
    first_present(root, &by_manifest)
        .or_else(|| javascript(root))
        .or_else(|| python(root))
        .or_else(|| has_target().then(|| "make test".to_owned()))
}

fn text(file: &Path) -> String {
    fs::read_to_string(file).unwrap_or_default()
}

/// The command that goes with the first of these files that `root` has.
fn first_present(root: &Path, commands: &[(&str, &str)]) -> Option<String> {
    commands.iter().find(|(file, _)| root.join(file).exists()).map(|(_, command)| (*command).to_owned())
}

fn javascript(root: &Path) -> Option<String> {
    let package: Value =
        serde_json::from_str(text(&root.join("package.json")).trim_start_matches('\u{feff}')).ok()?;
    // `npm init` writes a script that only fails.
    let is_real = !package["scripts"]["test"].as_str()?.contains("no test specified");
    is_real.then(|| first_present(root, &JAVASCRIPT_LOCKS).unwrap_or_else(|| "npm test".to_owned()))
}

/// Tests that need only `unittest` are run with that, since pytest may not be installed.
fn python(root: &Path) -> Option<String> {
    let below = names_in(&root.join("tests")).into_iter().map(|name| Path::new("tests").join(name));
    let mut files = Vec::new();
    for folder in ["", "tests", "test"].into_iter().map(PathBuf::from).chain(below) {
        let mut names = names_in(&root.join(&folder));
        names.retain(|name| PYTHON_TESTS.iter().any(|pattern| wildcard(pattern, name)));
        files.extend(names.iter().map(|name| folder.join(name)));
    }
    let python = if root.join(".venv/bin/python").exists() { ".venv/bin/python" } else { "python3" };
    let has_settings =
        root.join("pytest.ini").exists() || text(&root.join("pyproject.toml")).contains("[tool.pytest");
    let folder = files.first().and_then(|file| file.parent()).filter(|folder| folder.iter().count() < 2);
    // `unittest discover` starts in one folder, and finds only the classes in files that are named `test*`.
    let is_plain = |file: &PathBuf| {
        let (source, name) = (text(&root.join(file)), file.file_name().unwrap_or_default().to_string_lossy());
        let has_functions = source.lines().any(|line| line.starts_with("def test"));
        file.parent() == folder
            && name.starts_with("test")
            && source.contains("unittest")
            && source.contains("TestCase")
            && !source.contains("pytest")
            && !has_functions
    };
    match folder.filter(|_| !has_settings && files.iter().all(is_plain)) {
        Some(folder) if folder.as_os_str().is_empty() => Some(format!("{python} -m unittest discover -v")),
        Some(folder) => Some(format!("{python} -m unittest discover -v -s {}", folder.display())),
        None => (has_settings || !files.is_empty()).then(|| format!("{python} -m pytest -q")),
    }
}
