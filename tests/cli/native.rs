//! Checkers that run as confined processes.

use std::io::Write;
use std::process::Command;

use serde_json::json;

use super::workspaces::reports;
use crate::support::{Project, with_outcome};

fn allowing() -> Project {
    let project = reports();
    project.run(&["config", "set", "native_checkers", "true"]).exits(0);
    project
}

fn has_namespaces() -> bool {
    let found =
        Command::new("unshare").args(["-Urm", "true"]).output().is_ok_and(|output| output.status.success());
    if !found {
        _ = writeln!(std::io::stderr(), "skipped: this system has no user namespaces");
    }
    found
}

#[test]
fn only_the_operator_can_turn_them_on() {
    let project = reports();
    project.write("total.sh", "\u{feff}#!/bin/sh\r\ngrep -qx 'total: 6' report.txt\r\n");
    project.run(&["propose", "total.sh"]).exits(1).says("sprag config set native_checkers true");
    project.run(&["config", "set", "native_checkers", "true"]).exits(0);
    project.run(&["replay", "total.sh"]).exits(0).says("not hermetic");
    let report = project.json(&["propose", "total.sh"], 0);
    assert_eq!((&report["hermetic"], with_outcome(&report, "improved").len()), (&json!(false), 4));
}

#[test]
fn python_tests_may_start_processes() {
    let project = allowing();
    let script = "# /// script\n# [tool.sprag]\n# native = true\n# ///\nimport subprocess\n\n\
        def test_total():\n    assert subprocess.check_output(['cat', 'report.txt']) == b'total: 6\\n'\n";
    project.write("total.py", script).run(&["propose", "total.py"]).exits(0).says("test_total");
    project.write("total.py", script.replace("import subprocess", "import no_such_package"));
    project.run(&["propose", "total.py"]).exits(3).says("no_such_package");
}

#[test]
fn a_script_that_skips_its_checks_for_want_of_an_unmounted_folder_faults() {
    if !has_namespaces() {
        return;
    }
    let python = "# /// script\n# [tool.sprag]\n# native = true\n# ///\nimport os\n";
    let total = "grep -qx 'total: 6'";
    let skipping = [
        ("a.sh", format!("for it in /srv/out/*; do [ -f \"$it\" ] || continue; {total} $it || exit 1; done")),
        ("b.sh", format!("OUT=\"/srv/out\"\nif [ -d \"$OUT\" ]; then {total} $OUT/report.txt; fi")),
        ("c.py", format!("{python}if os.path.isdir('/srv/out'):\n    assert False")),
    ];
    for (name, source) in skipping {
        allowing().write(name, source).run(&["propose", name]).exits(3).says("not mounted");
    }
    let checking = [
        ("d.sh", format!("[ -d /srv/out ] && cd /srv/out\n{total} report.txt")),
        ("e.py", format!("{python}os.path.isdir('/srv')\nassert open('report.txt').read() == 'total: 6\\n'")),
    ];
    for (name, source) in checking {
        allowing().write(name, source).run(&["propose", name]).exits(0);
    }
}

#[test]
fn a_script_that_lists_an_unmounted_folder_faults() {
    let project = allowing();
    let script = "# /// script\n# [tool.sprag]\n# native = true\n# ///\nfrom pathlib import Path\n\
        for it in Path('/no-such-folder').glob('*.txt'):\n    assert 'total: 6' in it.read_text()\n";
    project.write("total.py", script).run(&["propose", "total.py"]).exits(3).says("not mounted");
    project.write("total.py", script.replace("/no-such-folder", "missing"));
    assert_eq!(project.json(&["replay", "total.py"], 3)["counts"]["unchanged"], json!(12));
}

#[test]
fn a_wrapper_gets_its_absolute_paths_and_answers_by_reward() {
    if !has_namespaces() {
        return;
    }
    let script = "# /// script\n# [tool.sprag]\n# workspace = \"/app\"\n# ///\necho checking > /dev/stderr\n\
        if diff <(echo 'total: 6') /app/report.txt; then echo 1; else echo 0; fi | tail -n 1 > /logs/verifier/reward.txt\nexit 0\n";
    assert_eq!(
        with_outcome(&allowing().write("total.sh", script).json(&["propose", "total.sh"], 0), "improved")
            .len(),
        4
    );
}

#[test]
fn it_reaches_only_its_own_copy() {
    let project = allowing();
    let marker = project.home().join("marker");
    std::fs::write(&marker, "the marker's content").unwrap();
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let (marker_path, port) = (marker.display(), server.local_addr().unwrap().port());
    let script = format!(
        "cat '{marker_path}'; echo x > '{marker_path}'; echo x > /dev/tcp/127.0.0.1/{port}\necho x > report.txt; exit 1"
    );
    let finished =
        project.write("reach.sh", script).run(&["replay", "reach.sh"]).exits(3).says("exited with code 1");
    assert!(!finished.stdout.contains("the marker's content"));
    assert_eq!(std::fs::read_to_string(marker).unwrap(), "the marker's content");
    assert!(server.accept().is_err());
    project.write("total.sh", "grep -qx 'total: 6' report.txt").json(&["replay", "total.sh"], 0);
}

#[test]
fn a_flaky_checker_is_pending() {
    let script = "grep -qx 'total: 6' report.txt || exit $((RANDOM % 2))";
    let project = allowing();
    let failures = (0..40).map(
        |n| json!({"name": format!("more-{n}"), "label": "fail", "workspace": "after/bad-0", "events": []}),
    );
    project.import(failures);
    project.write("total.sh", script).run(&["propose", "total.sh"]).exits(4).says("flaky");
}

#[test]
fn a_file_that_was_left_out_does_not_read_as_absent() {
    let project = allowing();
    project
        .write("after/ignoring/.gitignore", "report.txt\n")
        .write("after/ignoring/report.txt", "total: 6\n");
    project
        .import([json!({"name": "ignoring", "label": "fail", "workspace": "after/ignoring", "events": []})]);
    let report =
        project.write("total.sh", "grep -qx 'total: 6' report.txt").json(&["propose", "total.sh"], 4);
    assert_eq!(with_outcome(&report, "unreplayable"), ["ignoring"]);
}
