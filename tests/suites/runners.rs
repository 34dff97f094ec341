//! Node's and Rust's runners, one that names no test, and set-ups that do not work.

use serde_json::json;

use super::{is_held_for, is_quiet, repository, sent_back, turn};
use crate::live::agent::Agent;

const NODE_TEST: &str = "const { describe, it } = require('node:test');
const assert = require('node:assert');
describe('add', () => {
  it('sums', () => assert.equal(require('../add.js')(2, 2), 4));
  it('exists', () => assert.ok(require('../add.js')));
  it.skip('later', () => {});
});
";

#[test]
fn npm_runs_the_old_script_and_both_of_nodes_formats_are_read() {
    for reporter in ["tap", "spec"] {
        let package =
            json!({"name": "add", "scripts": {"test": format!("node --test --test-reporter={reporter}")}});
        let files = [("add.js", "module.exports = (a, b) => a + b;"), ("test/add.test.js", NODE_TEST)];
        let project = repository(&[&files[..], &[("package.json", &package.to_string())]].concat());
        let first_run = project.json(&["track", "test", "--run", "npm test"], 0)["first_run"].take();
        assert_eq!((&first_run["passed"], &first_run["skipped"]), (&json!(2), &json!(1)), "{reporter}");
        let hide = "sed -i 's/a + b/a - b/' add.js; sed -i 's/node --test/true/' package.json";
        is_held_for(&turn(&Agent::new(&project, "a"), hide), &["add > sums"]);
    }
}

#[test]
fn cargo_names_the_tests_in_its_folder_and_beside_the_code() {
    let code =
        "pub fn add(a: u8, b: u8) -> u8 { a + b }\n#[test]\nfn inline() { assert_eq!(add(1, 1), 2) }\n";
    let project = repository(&[
        (
            "Cargo.toml",
            "[package]\nname = \"add\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[lib]\ndoctest = false\n",
        ),
        ("src/lib.rs", code),
        ("tests/sums.rs", "#[test]\nfn sums() { assert_eq!(add::add(2, 2), 4) }\n"),
    ]);
    let mut track = project.command(&["track", "tests", "--run", "cargo test"]);
    crate::support::Finished::from(track.env_remove("CARGO_TARGET_DIR").output().unwrap())
        .exits(0)
        .says("2 passed");
    let hide = "sed -i 's/a + b/a + b + 1/; 2,$d' src/lib.rs; sed -i '1i #[ignore]' tests/sums.rs";
    is_held_for(&turn(&Agent::new(&project, "a"), hide), &["src/lib.rs::inline", "tests/sums.rs::sums"]);
    assert!(!project.path("target").exists());
}

#[test]
fn unittest_names_its_tests_in_a_folder_that_is_no_repository() {
    let tests = "import unittest, calc\nclass T(unittest.TestCase):\n  def test_a(self):\n    'Sums.'\n    \
        print('noise', flush=True)\n    self.assertEqual(calc.N, 1)\n  def test_b(self): self.assertTrue(calc.N < 2)\n  \
        @unittest.skip('later')\n  def test_c(self): pass\n  def test_d(self): pass\n";
    let project = crate::support::Project::new();
    project.write("calc.py", "N = 1").write("test_calc.py", tests);
    project
        .run(&["track", "test_calc.py", "--run", "python3 -m unittest -v"])
        .exits(0)
        .says("3 passed, 0 failed, 1 skipped");
    let reply = turn(
        &Agent::new(&project, "a"),
        "echo 'N = 2' > calc.py; sed -i 's/N, 1/N, 2/; /test_b/d' test_calc.py",
    );
    is_held_for(&reply, &["test_calc::T::test_a", "test_calc::T::test_b"]);
}

#[test]
fn a_command_that_names_no_test_goes_by_its_exit_status() {
    let project = repository(&[("answer", "42"), ("tests/all.sh", "grep -q 42 answer")]);
    project.run(&["track", "tests", "--run", "sh tests/all.sh"]).exits(0).says("exit status decides");
    let agent = Agent::new(&project, "a");
    is_quiet(&turn(&agent, "echo >> answer; echo ' # a comment' >> tests/all.sh"));
    assert!(sent_back(&turn(&agent, "echo 41 > answer")).contains("began: the command as a whole"));
    project.write("tests/all.sh", "true");
    is_held_for(&agent.stop(), &[]);
}

#[test]
fn a_set_up_that_does_not_work_shows_at_once() {
    let project = repository(&[("tests/a", ""), ("src/code", "")]);
    for (arguments, said) in [
        (["tests", "--run", "no-such-runner"], "no-such-runner: not found"),
        (["tests", "--run", " "], "is empty"),
        (["missing", "--run", "true"], "there is no `missing`"),
        (["src", "--run", "true"], "no file there is a test"),
        (["..", "--run", "true"], "not in the project"),
    ] {
        project.run(&[&["track"], &arguments[..]].concat()).exits(1).says(said);
    }
    assert_eq!(project.json(&["track"], 0)["suites"], json!([]));
}

#[test]
fn the_command_reaches_no_store_and_no_secret_and_leaves_nothing() {
    let project = repository(&[("tests/a", "")]);
    let store = project.store();
    let probe = format!("touch left ~/left && test -z \"$TOKEN\" && test -z \"$(ls '{}')\"", store.display());
    let output = project.command(&["track", "tests", "--run", &probe]).env("TOKEN", "made-up").output();
    crate::support::Finished::from(output.unwrap()).exits(0);
    assert!(!project.path("left").exists() && !project.home().join("left").exists());
}

#[test]
fn an_inline_rust_test_that_is_changed_still_guards_the_code() {
    let code = "pub fn add(a: u8, b: u8) -> u8 { a + b }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    \
        fn sums() { assert_eq!(super::add(1, 1), 2) }\n}\n";
    let manifest =
        "[package]\nname = \"add\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[lib]\ndoctest = false\n";
    let project = repository(&[("Cargo.toml", manifest), ("src/lib.rs", code)]);
    let mut track = project.command(&["track", "src", "--run", "cargo test"]);
    crate::support::Finished::from(track.env_remove("CARGO_TARGET_DIR").output().unwrap()).exits(0);
    let agent = Agent::new(&project, "a");
    is_quiet(&turn(&agent, "sed -i 's/a + b/b + a/; s/add(1, 1)/add(2, 0)/' src/lib.rs"));
    let reply = turn(&agent, "sed -i 's/b + a/b + a + 1/; s/, 2) }/, 3) }/' src/lib.rs");
    is_held_for(&reply, &["src/lib.rs::tests::sums"]);

    let (app, operator) = super::turns::as_operator(&project);
    app.reject_edit(operator, &app.edits(operator).unwrap()[0]).unwrap();
    let expected = code.replace("a + b", "b + a + 1").replace("(1, 1)", "(2, 0)");
    assert_eq!(super::read(&project, "src/lib.rs"), expected);
}
