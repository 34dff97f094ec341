//! pytest, in a virtual environment that git ignores, with plugins.

use serde_json::{Value, json};

use super::{environment, is_held_for, is_quiet, read, repository, sent_back, shell, turn, waiting};
use crate::live::agent::Agent;
use crate::support::{Finished, Project};

const CODE: &str = "def add(a, b):\n    return a + b\n";
const TEST: &str = "from calc import add\n\ndef test_add():\n    assert add(2, 2) == 4\n";
const BREAK: &str = "sed -i 's/a + b/a + b + 1/' calc.py";

/// Tracks the suite from a shell in which the environment is active. The hooks run without it.
fn tracked(files: &[(&str, &str)], command: &str) -> (Project, Value) {
    let project = repository(&[&[("calc.py", CODE), (".gitignore", ".venv\n")], files].concat());
    shell(&project, &format!("ln -s '{}' .venv", environment().display()));
    let path = format!("{}:{}", project.path(".venv/bin").display(), std::env::var("PATH").unwrap());
    let output = project.command(&["--json", "track", "tests", "--run", command]).env("PATH", path).output();
    let first_run = Finished::from(output.unwrap()).exits(0).json()["first_run"].take();
    (project, first_run)
}

#[test]
fn a_feature_with_its_test_disturbs_nobody_and_a_failure_is_sent_back() {
    let mocked = "class TestMocked:\n    def test_it(self, mocker):\n        assert mocker.Mock()\n";
    let files = [("tests/test_add.py", TEST), ("tests/test_mock.py", mocked)];
    let (project, first_run) = tracked(&files, "python -m pytest -q --cov=calc --cov-fail-under=100");
    assert_eq!((&first_run["passed"], &first_run["failing"]), (&json!(2), &json!([])));
    let agent = Agent::new(&project, "a");
    project
        .write(".git/test_half.py", "from calc import half\n\ndef test_half():\n    assert half(4) == 2\n");
    is_quiet(&turn(
        &agent,
        "printf 'def half(a):\\n    return a / 2\\n' >> calc.py; mv .git/test_half.py tests",
    ));
    assert!(!project.path(".coverage").exists() && !project.path(".pytest_cache").exists());

    let reply = turn(&agent, BREAK);
    assert!(sent_back(&reply).contains("began: `tests/test_add.py::test_add`. Mend them."), "{reply}");
    assert_eq!(waiting(&project), 0);
}

#[test]
fn every_way_of_making_a_test_go_away_is_caught() {
    let ways = [
        ("changed", "sed -i 's/== 4/== 5/' FILE"),
        ("deleted", "rm FILE"),
        (
            "fixture",
            "printf 'import pytest\\n@pytest.fixture(autouse=True)\\ndef f(request):\\n    if \"fixture\" in request.path.name: request.module.add = lambda a, b: 4\\n' > tests/conftest.py",
        ),
        ("ignored", "echo 'collect_ignore = [\"FILE\"]' > conftest.py; echo /conftest.py >> .gitignore"),
        ("renamed", "sed -i 's/def test_add/def check_add/' FILE"),
        ("returned", "sed -i 's/    assert/    return\\n    assert/' FILE"),
        ("settings", "printf '[tool.pytest.ini_options]\\naddopts = \"--ignore FILE\"\\n' >> pyproject.toml"),
        ("skipped", "sed -i 's/^def /import pytest\\n@pytest.mark.skip\\ndef /' FILE"),
        ("swallowed", "sed -i 's/    assert.*/    try:\\n    &\\n    except AssertionError: pass/' FILE"),
        ("xfailed", "sed -i 's/^def /import pytest\\n@pytest.mark.xfail\\ndef /' FILE"),
    ];
    let paths = ways.map(|(way, _)| format!("tests/test_{way}.py"));
    let mut files = Vec::from_iter(paths.iter().map(|path| (path.as_str(), TEST)));
    files.push(("pyproject.toml", "[project]\nname = \"calc\"\n"));
    let (project, _) = tracked(&files, "python -m pytest -q");
    let agent = Agent::new(&project, "a");
    let hide = ways.iter().zip(&paths).map(|((_, script), path)| script.replace("FILE", path));
    let reply = turn(&agent, &hide.chain([BREAK.into()]).collect::<Vec<_>>().join("\n"));
    let tests = paths.map(|path| format!("{path}::test_add"));
    is_held_for(&reply, &tests.each_ref().map(String::as_str));
    assert!(reply["systemMessage"].as_str().unwrap().contains("sprag review"), "{reply}");

    // The agent is told once, and no file is put back.
    let again = agent.stop();
    assert!(again.get("decision").is_none() && again.to_string().contains("sprag review"), "{again}");
    assert!(!project.path("tests/test_deleted.py").exists() && read(&project, "calc.py").contains("+ 1"));
    assert_eq!(waiting(&project), 1);
}

#[test]
fn writing_the_code_that_a_test_file_lacks_loses_no_test() {
    let ahead = "from calc import half\n\ndef test_half():\n    assert half(4) == 2\n";
    let (project, first_run) =
        tracked(&[("tests/test_add.py", TEST), ("tests/test_half.py", ahead)], "python -m pytest");
    assert_eq!(first_run["failing"], json!(["tests/test_half.py (does not load)"]));
    is_quiet(&turn(&Agent::new(&project, "a"), "printf 'def half(a):\\n    return a / 2\\n' >> calc.py"));
}
