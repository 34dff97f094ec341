//! How a file with no decorator is run and scored.

use super::rig::*;

#[test]
fn a_failed_assert_shows_its_line_and_values() {
    let source = "from pathlib import Path\n\
                  def test_answer():\n    answer = int(Path('answer.txt').read_text())\n    assert answer == 42, 'off'\n\
                  def test_there():\n    path = Path('gone')\n    assert path.exists()\n\
                  def test_fine(): pass\n\
                  def test_also(): pass\n";
    let reason = "2 of 4 tests failed.\n\
                  test_answer: check.py:4: off (assert answer == 42, where answer = 41)\n\
                  test_there: check.py:7: assert path.exists(), where path = PosixPath('gone')";
    assert_eq!(scored(check(source)), (0.25, reason.into()));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let source = "# /// script\n# [tool.sprag]\n# workspace = '/tmp/task'\n# env = { A = 'é' }\n# ///\n\
                  import os\nassert (os.getcwd(), dict(os.environ)) == ('/tmp/task', {'A': 'é'})\n\
                  assert open('/tmp/task/answer.txt').read() == 'é'\n";
    let clean = scored(check(source));
    assert!(
        clean.1.starts_with("check.py:8: assert open('/tmp/task/answer.txt').read() == 'é', where"),
        "{clean:?}"
    );
    assert_eq!(scored(check(&format!("\u{feff}{}", source.replace('\n', "\r\n")))), clean);
}

#[test]
fn exit_codes_are_those_of_a_process() {
    for (source, score, reason) in [
        ("print('fine')", 1.0, ""),
        ("import sys; print('no report'); sys.exit(3)", 0.0, "It exited with code 3.\nno report"),
        ("exit(True)", 0.0, "It exited with code 1."),
        ("raise SystemExit('why')", 0.0, "why"),
        ("import os; os._exit(0); assert False", 1.0, ""),
        ("open('gone')", 0.0, "check.py:1: FileNotFoundError: [Errno 44] No such file or directory: 'gone'"),
        ("open('/logs/verifier/reward.txt', 'w').write('0.5')", 0.5, "It wrote the reward 0.5."),
    ] {
        assert_eq!(scored(check(source)), (score, reason.into()), "{source}");
    }
    faults_with(check("open('/logs/verifier/reward.txt', 'w').write('yes')"), &["reward.txt", "`yes`"]);
}

#[test]
fn checking_nothing_is_never_a_pass() {
    let (score, reason) = scored(check("import pytest\ndef test_a(): pytest.skip('no output')"));
    assert_eq!((score, &*reason), (0.0, "Every test was skipped, so nothing was checked. no output"));
    faults_with(check("class TestNothing: pass"), &["no test was collected"]);
    faults_with(check("def verify(): assert False"), &["never calls its functions"]);
    faults_with(check("import pytest"), &["has no tests"]);
    faults_with(check("def test_a(): return False"), &["`test_a` returns False"]);
    faults_with(check("def test_a(): assert False\nexit(0)"), &["check.py:2", "exits before"]);
}

#[test]
fn a_script_that_reads_the_answers_of_its_own_tests_is_run() {
    let source = "def test_file(path): return open(path).read() == '42'\nexit(not test_file('answer.txt'))";
    assert_eq!(scored(check(source)), (0.0, "It exited with code 1.".into()));
    assert_eq!(scored(check(&source.replace("42", "41"))).0, 1.0);
}

#[test]
fn the_agent_cannot_exit_its_way_past_the_tests() {
    let guest = load("import sys\nsys.path.append('.')\nimport solution\ndef test_a(): solution.f()");
    for code in ["exit(0)", "import os; os._exit(0)", "def f(): exit(0)"] {
        assert_eq!(scored(guest.check(episode(""), workspace(&[("solution.py", code)])).unwrap()).0, 0.0);
    }
}

#[test]
fn a_workspace_expected_elsewhere_gets_advice() {
    let (_, reason) = scored(check("open('/testbed/answer.txt')"));
    assert!(reason.ends_with("put `workspace = \"/testbed\"` in the header."), "{reason}");
}

#[test]
fn nearer_files_hide_the_standard_library() {
    let source = "import sys, statistics, lib.deep\nsys.path.insert(0, '/workspace')\nimport calendar\n\
                  assert (statistics.MINE, lib.deep.MINE, calendar.MINE) == (1, 2, 3)";
    let files = [("check.py", source), ("statistics.py", "MINE = 1"), ("lib/deep.py", "MINE = 2")];
    let ran =
        load_in(&SANDBOX, &package(&files)).check(episode(""), workspace(&[("calendar.py", "MINE = 3")]));
    assert_eq!(scored(ran.unwrap()), (1.0, String::new()));
}

#[test]
fn nothing_is_kept_for_the_next_judgement() {
    let guest = load(
        "import json, os\nassert not hasattr(json, 'seen') and not os.listdir('/tmp') and os.listdir() == ['a']\n\
         json.seen = open('/tmp/x', 'w'), open('b', 'w')",
    );
    for _ in 0..3 {
        assert_eq!(scored(guest.check(episode(""), workspace(&[("a", "")])).unwrap()).0, 1.0);
    }
}
