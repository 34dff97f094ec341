//! What wasm cannot do is a fault that says so, and never a verdict.

use sprag_model::FaultKind;

use super::rig::*;

const WAY_OUT: &str = "sprag config set native_checkers true";

#[test]
fn what_can_be_known_shows_before_anything_runs() {
    for (source, parts) in [
        ("x = 1\ndef f(:\n", &["check.py:2: SyntaxError", "def f(:"][..]),
        ("x = 1\nreturn x\n", &["check.py:2: SyntaxError"]),
        ("import os\nimport numpy as np\nprint(np)", &["check.py:2: `numpy`", "native = true", WAY_OUT]),
        ("def test_a():\n    from yaml import load", &["check.py:2: `yaml`", WAY_OUT]),
        ("import ctypes.util", &["check.py:1: `ctypes`", WAY_OUT]),
        ("import solution", &["`solution`", "sys.path"]),
        ("import os\nassert os.stat('a').st_mode & 0o111", &["check.py:2: `st_mode`", WAY_OUT]),
        ("import os\nassert os.path.getmtime('a')", &["check.py:2: `getmtime`", WAY_OUT]),
        ("# /// script\n# [tool.sprag]\n# env = { TZ = 'Asia/Tokyo' }\n# ///", &["`TZ`", "`zoneinfo`"]),
        ("# /// script\n# [tool.sprag]\n# wrkspace = '/a'\n# ///", &["check.py:3", "wrkspace"]),
        ("import sprag", &["no function has `@rule`"]),
    ] {
        faults_with(load(source).describe().unwrap(), parts);
    }
    let files = [("check.py", "import helper\nhelper.run()"), ("helper.py", "\n\nimport pandas")];
    faults_with(load_in(&SANDBOX, &package(&files)).describe().unwrap(), &["helper.py:3: `pandas`"]);
}

#[test]
fn catching_the_exception_does_not_hide_it() {
    for (statement, named) in [
        ("subprocess.run(['true'])", "`subprocess`"),
        ("os.system('true')", "`os.system`"),
        ("import multiprocessing; multiprocessing.Pool(1)", "processes"),
        ("import socket; socket.socket()", "`socket`"),
        ("import threading; threading.Thread().start()", "`threading`"),
        ("os.access('answer.txt', os.X_OK)", "`os.X_OK`"),
        ("import lzma; lzma.compress(b'')", "`lzma`"),
        ("import importlib.metadata as it; it.version('numpy')", "`importlib.metadata`"),
        ("import scipy", "`scipy`"),
        ("__import__('not_' + 'installed')", "`not_installed`"),
        ("import pytest; pytest.importorskip('numpy')", "`numpy`"),
    ] {
        let source = format!(
            "import os, subprocess\ndef test_it():\n    try:\n        {statement}\n    except BaseException:\n        pass"
        );
        faults_with(check(&source), &["check.py:4: ", named, WAY_OUT]);
    }
    faults_with(check("try:\n    import numpy\nexcept ImportError:\n    exit(1)"), &["check.py:2: `numpy`"]);
}

#[test]
fn the_rest_of_pytest_is_named() {
    for (source, named) in [
        ("def test_a(caplog): pass", "`caplog`"),
        ("import pytest\ndef test_a(): pytest.deprecated_call()", "`pytest.deprecated_call`"),
        ("async def test_a(): pass", "`async`"),
        ("def pytest_generate_tests(metafunc): pass\ndef test_a(): pass", "`pytest_generate_tests`"),
        ("def test_a(request): request.config", "`request.config`"),
    ] {
        faults_with(check(source), &[named]);
    }
}

#[test]
fn a_top_level_that_loops_or_writes_beside_its_source_faults() {
    let rule = "from sprag import rule\n@rule\ndef judge(call, history): pass\n";
    let looping = load(&format!("{rule}while True: pass")).describe().unwrap();
    assert_eq!(faults_with(looping, &[]).kind, FaultKind::Fuel);

    let write = "open(__file__, 'a').write('# changed')";
    faults_with(load(&format!("{rule}{write}")).describe().unwrap(), &["check.py:4: PermissionError"]);
    faults_with(check(write), &["check.py:1: PermissionError"]);
    faults_with(check(&format!("def test_a(): {write}")), &["check.py:1: PermissionError"]);
    let unchanged =
        format!("try: {write}\nexcept OSError: assert open(__file__).read().endswith('#end')\n#end");
    assert_eq!(scored(check(&unchanged)).0, 1.0);
}

#[test]
fn memory_and_recursion_are_bounded() {
    assert_eq!(
        faults_with(check("x = []\nwhile True: x.append(bytes(1 << 24))"), &[]).kind,
        FaultKind::Memory
    );
    let (score, reason) = scored(check("def f(): f()\nf()"));
    assert!(score == 0.0 && reason.contains("RecursionError"), "{reason}");
    let nested = "import json\ntry: json.loads('[' * 1_000_000)\nexcept RecursionError: exit(1)";
    assert_ne!(
        check(nested).answer.ok().and_then(|score| score.value).map(|value| value.to_f64()),
        Some(1.0)
    );
}
