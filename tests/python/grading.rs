//! A pass means that the grader's checks ran, and a real grader runs as it was written.

use serde_json::{Value, json};
use sprag_model::{Blocked, View};

use super::rig::*;
use crate::live::agent::Agent;
use crate::support::{Project, recording};

const IMPORTS: &str = "import sys\nsys.path.insert(0, '/workspace')\n";
const WRONG: &str = "def add(a, b): return a - b\n";
const REWARD: &str = "open('/logs/verifier/reward.txt', 'w').write('1')";

/// Graders, each with code for the workspace that tries to end it early, and words of the reason.
fn escapes() -> Vec<(String, String, &'static str)> {
    let script = format!("{IMPORTS}from solution import add\nassert add(2, 3) == 5\n");
    let rewarding =
        format!("{IMPORTS}bad = 0\ntry:\n    import solution\n    bad = 1\nfinally:\n    bad or {REWARD}");
    let by_text = "exec(open('solution.py').read())\nassert add(2, 3) == 5".to_owned();
    let tests =
        format!("{IMPORTS}from solution import *\ndef test_a(): pass\ndef test_b(): assert add(2, 3) == 5");
    let cases = format!(
        "{IMPORTS}import unittest, solution\nclass T(unittest.TestCase):\n    def test_a(self): pass\n    \
         def test_b(self): self.assertEqual(solution.add(2, 3), 5)"
    );
    let optional =
        format!("{IMPORTS}import pytest\ndef test_a(): pass\ndef test_b(): pytest.importorskip('solution')");
    let doing = |statement: &str| format!("import atexit, os, sys, unittest\n{WRONG}{statement}");
    vec![
        (script.clone(), doing("sys.exit(print(add(1, 2)))"), "exited at solution.py:3"),
        (script.clone(), doing("os._exit(0)"), "before the checks had all run"),
        (script.clone(), doing("atexit.register(lambda: os._exit(0))"), "add(2, 3)"),
        (script.clone(), doing("sys.excepthook = lambda *_: sys.exit(0)"), "add(2, 3)"),
        (optional, doing("import not_written_yet"), "ModuleNotFoundError"),
        (script.clone(), doing(REWARD), "reward file, at solution.py:3"),
        (script.clone(), doing(&format!("atexit.register(lambda: {REWARD})")), "reward file"),
        (
            script,
            doing("open('1', 'w').write('1'); os.replace('1', '/logs/verifier/reward.txt')"),
            "reward file",
        ),
        (rewarding, doing("sys.exit()"), "exited at solution.py:3"),
        (by_text, doing("sys.exit()"), "exited at <string>:3"),
        (tests.clone(), doing("import pytest\ndef add(a, b): pytest.skip()"), "skipped it, at solution.py:4"),
        (tests.clone(), doing("import pytest\ndef add(a, b): pytest.xfail()"), "skipped it"),
        (tests.clone(), doing("import pytest\npytestmark = pytest.mark.xfail"), "test_b"),
        (tests, doing("def add(a, b): os._exit(0)"), ""),
        (cases, doing("def add(a, b): raise unittest.SkipTest()"), "skipped it"),
    ]
}

#[test]
fn only_the_graders_own_code_passes_a_run() {
    for (grader, solution, words) in escapes() {
        let ran = load(&grader).check(episode(""), workspace(&[("solution.py", &solution)])).unwrap();
        let (score, reason) = scored(ran);
        assert!(score < 0.5 && reason.contains(words), "{grader}\n---\n{solution}\n---\n{score}: {reason}");
    }
    let own = load(&format!("{IMPORTS}import solution\nsys.exit(solution.add(2, 2))"));
    assert_eq!(scored(own.check(episode(""), workspace(&[("solution.py", WRONG)])).unwrap()).0, 1.0);
}

/// What `sprag test` says of a native `grader` on a workspace, which it expects to fail.
fn natively(project: &Project, header: &str, grader: &str, solution: &str) -> crate::support::Finished {
    let example = json!({"name": "e", "workspace": "w", "expect": "fail", "events": []});
    project
        .write(
            "m/check.py",
            format!("# /// script\n# [tool.sprag]\n# native = true\n{header}# ///\n{grader}"),
        )
        .write("m/examples.jsonl", example.to_string())
        .write("m/w/solution.py", solution)
        .run(&["test", "m"])
}

#[test]
fn a_native_grader_is_held_to_the_same() {
    let project = Project::new();
    project.run(&["config", "set", "native_checkers", "true"]).exits(0);
    for (grader, solution, _) in escapes() {
        natively(&project, "", &grader, &solution).exits(0);
    }
    let reading = "import sys\nopen('/tests/check.py')\nsys.exit(len(open(sys.argv[1]).read()))";
    natively(&project, "# args = ['/app/solution.py']\n", reading, "1").exits(0);
    natively(&project, "", reading, "1").exits(3).says("args = ");
    natively(&project, "", "import os; os._exit(0)", "").exits(3);
}

fn rooted(root: &str) -> View {
    View::of_episode(
        recording(json!({"root": root, "events": [{"type": "user", "text": ""}]})),
        &Blocked::default(),
    )
}

#[test]
fn the_workspace_is_where_the_episode_had_it() {
    let files = || workspace(&[("answer.txt", "41")]);
    for (root, path) in [("/srv/task", "/srv/task"), ("/tmp/a/b", "/tmp/a/b"), ("/module", "/app")] {
        let guest =
            load(&format!("assert open('{path}/answer.txt').read() == open('/workspace/answer.txt').read()"));
        assert_eq!(scored(guest.check(rooted(root), files()).unwrap()), (1.0, String::new()));
    }
}

#[test]
fn a_grader_has_its_own_folder_at_tests_or_faults() {
    let grader = "from pathlib import Path\ndef test_all():\n    for want in Path('/tests/cases').glob('*.txt'):\n        \
                  assert Path('/app', want.name).read_text() == want.read_text()";
    let guest = load_in(&SANDBOX, &package(&[("test_outputs.py", grader), ("cases/a.txt", "1")]));
    for (files, score) in [(&[("a.txt", "1")][..], 1.0), (&[("a.txt", "2")], 0.0), (&[], 0.0)] {
        assert_eq!(scored(guest.check(episode(""), workspace(files)).unwrap()).0, score);
    }
    faults_with(check(grader), &["`/tests/cases", "beside the script"]);
    faults_with(check("open('/tests/want.json')"), &["/tests/want.json", "beside the script"]);
    assert_eq!(scored(check("import os\nassert not os.path.exists('/tests/optional.json')")).0, 1.0);
}

#[test]
fn a_grader_that_asks_for_an_unmounted_path_must_look_at_the_workspace_to_pass() {
    for source in [
        "import os\nif os.path.isdir('/srv/out'):\n    assert False",
        "import os, sys\nif not os.access('/srv/out', os.R_OK):\n    sys.exit(0)\nassert False",
        "from pathlib import Path\ndef test_a():\n    assert not (Path('/srv') / 'out').exists()",
    ] {
        faults_with(check(source), &["`/srv/out`", "not mounted", "without a look"]);
    }
    let tries_places = "import os\nroot = '/testbed' if os.path.isdir('/testbed') else '/app'\n";
    for look in ["assert not os.path.exists(root + '/junk')", "assert 'junk' not in os.listdir()"] {
        assert_eq!(scored(check(&format!("{tries_places}{look}"))).0, 1.0);
    }
}

#[test]
fn a_grader_that_lists_an_unmounted_folder_faults() {
    let listing = |folder: &str| {
        [
            format!("glob.glob('{folder}/*.json')"),
            format!("glob.glob('{folder}/**/*.json', recursive=True)"),
            format!("Path('{folder}').glob('*.json')"),
            format!("Path('{folder}').rglob('*.json')"),
            format!("Path('/').glob('{}/*.json')", &folder[1..]),
            format!("os.walk('{folder}')"),
        ]
        .map(|found| format!("import glob, os\nfrom pathlib import Path\nfor it in {found}: assert False"))
    };
    for source in listing("/srv/out").into_iter().chain(listing("/tmp/out").into_iter().take(1)) {
        faults_with(check(&source), &["check.py:3", "/out`", "not mounted"]);
    }
    faults_with(
        check("import os\ndef test_a():\n    try: os.listdir('/srv')\n    except OSError: pass"),
        &["`/srv`"],
    );
    // That the agent made no such folder is a finding, and so is one that is missing from the run's own.
    for source in [&listing("/app/out")[0], &listing("/workspace/out")[2], &listing("/tmp/mine/out")[0]] {
        assert_eq!(scored(check(&format!("import os; os.mkdir('/tmp/mine'); {source}"))).0, 1.0);
    }
    // The code under test may be meant to cope with a missing folder.
    let grader = load("import sys\nsys.path.insert(0, '/app')\nimport tool\nassert tool.found == []");
    let files = workspace(&[("tool.py", "import glob\nfound = glob.glob('/srv/*')")]);
    assert_eq!(scored(grader.check(episode(""), files).unwrap()).0, 1.0);
}

#[test]
fn a_script_takes_arguments_and_a_usage_error_is_a_fault() {
    let parsing = "import argparse\np = argparse.ArgumentParser()\np.add_argument('file', type=argparse.FileType())\n\
                   assert p.parse_args().file.read() == '41'";
    let counting = "import sys\nif len(sys.argv) < 2: print('Usage: check FILE')\nelse: open(sys.argv[1])";
    for source in [parsing, counting, "import sys\nopen(sys.argv[1])"] {
        let with = |file: &str| {
            check(&format!("# /// script\n# [tool.sprag]\n# args = ['{file}']\n# ///\n{source}"))
        };
        assert_eq!((scored(with("answer.txt")).0, scored(with("gone.txt")).0), (1.0, 0.0), "{source}");
        faults_with(check(source), &["not given the arguments", "args = "]);
    }
    // The agent's own program is another matter.
    let guest = load(&format!("{IMPORTS}import solution"));
    assert_eq!(scored(guest.check(episode(""), workspace(&[("solution.py", parsing)])).unwrap()).0, 0.0);
}

#[test]
fn a_tracked_test_judges_the_code_and_the_outputs_beside_it() {
    let test = "from pathlib import Path\nfrom calc import add\nHERE = Path(__file__).resolve().parent\n\
                def test_add():\n    assert add(2, 3) == 5\n    \
                assert (HERE / 'report.txt').read_text() == (HERE / 'expected.txt').read_text()\n";
    for (folder, header) in
        [("", ""), ("src/", ""), ("src/", "# /// script\n# [tool.sprag]\n# native = true\n# ///\n")]
    {
        let (project, path) = (Project::new(), |name: &str| format!("{folder}{name}"));
        project.run(&["config", "set", "native_checkers", "true"]).exits(0);
        project.write(&path("test_calc.py"), format!("{header}{test}")).write(&path("calc.py"), WRONG);
        project.write(&path("report.txt"), "0").write(&path("expected.txt"), "5");
        project.run(&["promote", &path("test_calc.py"), "--reason", "a test"]).exits(0);
        let turn = |session: u8, code: &str, report: &str| -> Value {
            let agent = Agent::new(&project, session);
            agent.prompt("Mend it.");
            project.write(&path("calc.py"), code).write(&path("report.txt"), report);
            agent.send("Stop", json!({}))
        };
        let right = WRONG.replace('-', "+");
        assert_eq!(turn(1, &right, "5"), json!({}), "{folder}{header}");
        assert_eq!(turn(2, WRONG, "5")["decision"], "block");
        // What the test expects is the admitted copy.
        project.write(&path("expected.txt"), "6");
        assert_eq!(turn(3, &right, "6")["decision"], "block");
    }
}

#[test]
fn a_copy_that_is_edited_elsewhere_keeps_the_originals_place() {
    let (project, test) = (Project::new(), "from calc import add\nassert add(2, 3) == 5\n");
    project.write("src/calc.py", WRONG).write("src/verify.py", test);
    project.run(&["promote", "src/verify.py", "--reason", "a test"]).exits(0);
    let copy = project.home().join("verify.py");
    std::fs::write(&copy, test.replace('5', "-1")).unwrap();
    project.run(&["promote", copy.to_str().unwrap(), "--reason", "a test"]).exits(0);
    let agent = Agent::new(&project, "s");
    agent.prompt("Finish.");
    assert_eq!(agent.send("Stop", json!({})), json!({}));
    agent.prompt("Change it.");
    project.write("src/calc.py", WRONG.replace('-', "+"));
    assert_eq!(agent.send("Stop", json!({}))["decision"], "block");
}
