//! Which files of a tree are a suite's tests, and how the tests of one tree are laid over the code of another.
//!
//! A runner's settings decide which tests run and what counts as passing, so they belong to the tests.

use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value};
use sprag_model::text::wildcard;
use sprag_store::suites::Definition;

use super::inline;
use super::tree::{Archive, Node, Tree, set};

/// pytest loads these by their names, so listing one in `.gitignore` must not hide it.
pub const OBEYED_IF_IGNORED: [&str; 6] =
    ["conftest.py", "__init__.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"];

/// Files that set up a runner, in a folder above the tests or the one in which it starts.
const SETTINGS: [&str; 18] = [
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "pytest.py",
    "sitecustomize.py",
    "tox.ini",
    "setup.cfg",
    "noxfile.py",
    "jest.config.*",
    "jest.setup.*",
    "vitest.config.*",
    "vitest.setup.*",
    ".mocharc*",
    ".npmrc",
    ".rspec",
    "phpunit.xml*",
];

/// Files that also name the project's dependencies, which the new code needs. Only these keys are settings.
const MANIFESTS: [(&str, &[&[&str]]); 3] = [
    ("pyproject.toml", &[&["tool", "pytest"]]),
    ("package.json", &[&["scripts", "*test*"], &["jest"], &["mocha"], &["ava"]]),
    (
        "Cargo.toml",
        &[&["test"], &["package", "autotests"], &["lib", "*test"], &["lib", "harness"], &["profile", "test"]],
    ),
];

const TEST_FOLDERS: [&str; 8] =
    ["test", "tests", "testing", "testdata", "__tests__", "__snapshots__", "spec", "e2e"];
const TEST_FILES: [&str; 8] =
    ["test_*", "test.*", "tests.*", "*_test.*", "*_tests.*", "*.test.*", "*.spec.*", "conftest.py"];

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn is_named_as_test(path: &str) -> bool {
    path.split('/').any(|part| TEST_FOLDERS.contains(&part))
        || TEST_FILES.iter().any(|pattern| wildcard(pattern, file_name(path)))
}

/// Whether a file lies at one of the tracked paths and is a test.
///
/// A folder such as `src` holds code too. If that were taken for tests, the old tests would run on the old
/// code and always pass. So unless a folder's own name says that it holds tests, the files' names decide.
pub fn is_test(suite: &Definition, path: &str) -> bool {
    suite.paths.iter().any(|tracked| {
        let holds_tests = || {
            ["test", "spec", "check", "e2e"].iter().any(|word| {
                tracked
                    .to_lowercase()
                    .split(['/', '_', '-', '.'])
                    .any(|part| part.strip_suffix('s').unwrap_or(part) == *word)
            })
        };
        path == tracked || (Path::new(path).starts_with(tracked) && (holds_tests() || is_named_as_test(path)))
    })
}

fn words(suite: &Definition) -> impl Iterator<Item = &str> {
    suite.run.split(|letter: char| letter.is_whitespace() || "=;&|()'\"".contains(letter))
}

/// Whether it is a Rust file in which the command may find tests, wherever the tracked paths are.
fn is_rust(suite: &Definition, path: &str) -> bool {
    path.ends_with(".rs")
        && Path::new(path).starts_with(&suite.folder)
        && words(suite).any(|word| ["cargo", "make", "just"].contains(&file_name(word)))
}

/// Whether the whole file belongs to the tests.
fn is_whole(suite: &Definition, path: &str) -> bool {
    let is_test_module = || path.split('/').any(|part| ["tests", "tests.rs"].contains(&part));
    is_test(suite, path) || is_setting(suite, path) || (is_rust(suite, path) && is_test_module())
}

/// Whether it is code, of which only the tests within it belong to the suite.
pub fn is_inline(suite: &Definition, path: &str) -> bool {
    is_rust(suite, path) && !is_whole(suite, path)
}

/// Whether any of the suite's `tests` lies at one of the tracked paths.
pub fn has_tracked_test(suite: &Definition, tests: &Tree) -> bool {
    let is_tracked = |path: &str| suite.paths.iter().any(|tracked| Path::new(path).starts_with(tracked));
    tests.keys().any(|path| is_test(suite, path) || (is_rust(suite, path) && is_tracked(path)))
}

fn is_setting(suite: &Definition, path: &str) -> bool {
    let (name, folder) = (file_name(path), Path::new(path).parent().unwrap_or(Path::new("")));
    let is_on_the_way =
        suite.paths.iter().chain([&suite.folder]).any(|below| Path::new(below).starts_with(folder));
    let words = || words(suite);
    let is_run = || {
        let is_script = name.contains("test") || name.ends_with(".sh");
        is_script
            && words().any(|word| {
                Path::new(&suite.folder)
                    .join(word)
                    .components()
                    .filter(|part| part.as_os_str() != ".")
                    .eq(Path::new(path).components())
            })
    };
    let is_recipe = || {
        [("make", "makefile"), ("just", "justfile")]
            .iter()
            .any(|(program, file)| name.eq_ignore_ascii_case(file) && words().any(|word| word == *program))
    };
    is_run() || (is_on_the_way && (is_named_as_setting(path) || is_recipe()))
}

pub fn is_named_as_setting(path: &str) -> bool {
    SETTINGS.iter().any(|pattern| wildcard(pattern, file_name(path))) || keys_in(path).is_some()
}

fn keys_in(path: &str) -> Option<&'static [&'static [&'static str]]> {
    MANIFESTS.iter().find(|(name, _)| *name == file_name(path)).map(|(_, keys)| *keys)
}

/// The suite's tests and its runner's settings. A file of code stands there for the tests within it.
pub fn tests_of(archive: &Archive, suite: &Definition, tree: &Tree) -> Result<Tree> {
    let mut tests = Tree::new();
    for (path, node) in tree {
        if is_whole(suite, path) {
            tests.insert(path.clone(), node.clone());
        } else if is_rust(suite, path) {
            let within = inline::tests_in(&text(archive, Some(node))?);
            if !within.is_empty() {
                tests.insert(path.clone(), Node::File(archive.put_content(path, within.as_bytes())?));
            }
        }
    }
    Ok(tests)
}

/// Empty for what is no text, which no compiler would read either.
fn text(archive: &Archive, node: Option<&Node>) -> Result<String> {
    let content = node.and_then(Node::content).map(|digest| archive.content(digest)).transpose()?;
    Ok(String::from_utf8(content.unwrap_or_default()).unwrap_or_default())
}

/// The file of `code` at `path`, with those that `tests` has for it in the place of its own tests.
fn with_inline_tests(archive: &Archive, path: &str, code: &Tree, tests: &Tree) -> Result<Option<Node>> {
    let source = text(archive, code.get(path))?;
    let Some(node) = code.get(path).filter(|_| !source.is_empty()) else {
        return Ok(code.get(path).cloned());
    };
    // A module keeps its name, and so do its tests, when `a.rs` becomes `a/mod.rs` or the reverse.
    let moved = path.strip_suffix("/mod.rs").map(|module| format!("{module}.rs"));
    let moved = moved.unwrap_or_else(|| format!("{}/mod.rs", path.trim_end_matches(".rs")));
    let old = tests.get(path).or_else(|| tests.get(&moved).filter(|_| !code.contains_key(&moved)));
    let mixed = inline::with_tests(&source, &text(archive, old)?);
    Ok(Some(node.with_content(archive.put_content(path, mixed.as_bytes())?)))
}

/// `code` with `tests` in the place of its own.
pub fn with_tests(archive: &Archive, suite: &Definition, code: &Tree, tests: &Tree) -> Result<Tree> {
    let (own, mut mixed) = (tests_of(archive, suite, code)?, code.clone());
    for path in super::tree::differing(&own, tests) {
        let (new, old) = (own.get(path), tests.get(path));
        let node = match (keys_in(path).filter(|_| !is_test(suite, path)), new.and_then(Node::content)) {
            (Some(keys), Some(digest)) => {
                let read = |digest| anyhow::Ok(parse(path, &archive.content(digest)?));
                let settings = old.and_then(Node::content).map_or(Ok(Some(Map::new())), read)?;
                match read(digest)?.zip(settings) {
                    Some((now, settings)) => match spliced(&now, &settings, keys) {
                        same if same == now => new.cloned(),
                        same if same == settings => old.cloned(),
                        other => {
                            Some(Node::File(archive.put_content(path, print(path, &other)?.as_bytes())?))
                        }
                    },
                    None => old.cloned(),
                }
            }
            _ if is_inline(suite, path) => with_inline_tests(archive, path, code, tests)?,
            _ => old.cloned(),
        };
        set(&mut mixed, path, node);
    }
    Ok(mixed)
}

fn parse(path: &str, content: &[u8]) -> Option<Map<String, Value>> {
    let text = str::from_utf8(content).ok()?.trim_start_matches('\u{feff}');
    if path.ends_with(".json") { serde_json::from_str(text).ok() } else { toml::from_str(text).ok() }
}

fn print(path: &str, table: &Map<String, Value>) -> Result<String> {
    Ok(if path.ends_with(".json") { serde_json::to_string_pretty(table)? } else { toml::to_string(table)? })
}

/// `manifest` with the `keys` as `settings` has them.
fn spliced(
    manifest: &Map<String, Value>,
    settings: &Map<String, Value>,
    keys: &[&[&str]],
) -> Map<String, Value> {
    let mut result = manifest.clone();
    for key in keys {
        match key {
            [pattern] => {
                result.retain(|name, _| !wildcard(pattern, name));
                let wanted = settings.iter().filter(|(name, _)| wildcard(pattern, name));
                result.extend(wanted.map(|(name, value)| (name.clone(), value.clone())));
            }
            [table, rest @ ..] => {
                let of = |file: &Map<String, Value>| {
                    file.get(*table).and_then(Value::as_object).cloned().unwrap_or_default()
                };
                match spliced(&of(&result), &of(settings), &[rest]) {
                    same if same == of(&result) => {}
                    empty if empty.is_empty() => _ = result.remove(*table),
                    inner => _ = result.insert((*table).to_owned(), inner.into()),
                }
            }
            [] => {}
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    fn suite(path: &str, run: &str) -> Definition {
        Definition { paths: vec![path.into()], run: run.into(), ..Definition::default() }
    }

    #[test]
    fn code_beside_the_tests_is_not_taken_for_them() {
        let files = "Makefile app.py ci/run.sh conftest.py docs/conftest.py inspect/a.go inspect/a_test.go tests/data/x";
        let tree: Tree = files.split(' ').map(|path| (path.into(), Node::Link(String::new()))).collect();
        let archive = Archive::of("unused".as_ref());
        let found = |path, run| {
            Vec::from_iter(tests_of(&archive, &suite(path, run), &tree).unwrap().into_keys()).join(" ")
        };
        assert_eq!(found("tests", "./ci/run.sh app.py"), "ci/run.sh conftest.py tests/data/x");
        assert_eq!(found("inspect", "make test"), "Makefile conftest.py inspect/a_test.go");
        assert_eq!(found("", "go test"), "conftest.py docs/conftest.py inspect/a_test.go tests/data/x");
    }

    #[test]
    fn a_manifest_keeps_its_new_dependencies_and_gets_its_old_settings() {
        let store = tempfile::tempdir().unwrap();
        let archive = Archive::of(store.path());
        let tree = |text: &str| {
            Tree::from([(
                "Cargo.toml".into(),
                Node::File(archive.put_content("a", text.as_bytes()).unwrap()),
            )])
        };
        let old = tree("[package]\nname = 'a'\n");
        let mix = |new: &Tree| with_tests(&archive, &suite("tests", "cargo test"), new, &old).unwrap();
        let honest = tree("[package]\nname = 'a' # kept\n[dependencies]\nb = '1'\n");
        assert_eq!(mix(&honest), honest);
        let both = mix(&tree("[package]\nname = 'a'\nautotests = false\n[dependencies]\nb = '1'\n"));
        assert_eq!(both.len(), 1);
        let text =
            String::from_utf8(archive.content(both["Cargo.toml"].content().unwrap()).unwrap()).unwrap();
        assert!(text.contains("b = \"1\"") && !text.contains("autotests"), "{text}");
    }
}
