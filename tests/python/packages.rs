//! Packages that a header names, from a folder of wheels that stands in for the index.

use std::process::Command;

use serde_json::json;
use sprag_model::Artifact;

use super::rig::output;
use crate::support::{Finished, Project};

const MAKE_WHEEL: &str = r#"
import sys, zipfile
folder, name, version, tag, needs, code = sys.argv[1:]
with zipfile.ZipFile(f"{folder}/{name}-{version}-{tag}.whl", "w") as wheel:
    notes = f"{name}-{version}.dist-info"
    wheel.writestr(f"{notes}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}\n")
    wheel.writestr(f"{notes}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
    wheel.writestr(f"{notes}/RECORD", "")
    wheel.writestr(f"{name}/__init__.py", code)
    wheel.writestr(f"{name}/_fast.cpython-314-x86_64-linux-gnu.so", "")
"#;

fn publish(project: &Project, wheel: [&str; 5]) {
    output(Command::new("python3").args(["-c", MAKE_WHEEL]).arg(project.home()).args(wheel));
}

fn sprag(project: &Project, arguments: &[&str]) -> Finished {
    let mut command = project.command(arguments);
    command.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", project.home()).output().unwrap().into()
}

/// The shared cache remembers how each list of requirements was resolved, so each test has its own.
fn script(project: &Project, package: &str, code: &str) {
    let unique = sprag_model::Digest::of(project.home().as_os_str().as_encoded_bytes()).short();
    let wanted = format!("{package}!=0+{unique}");
    project
        .write("check.py", format!("# /// script\n# dependencies = ['pytest', '{wanted}']\n# ///\n{code}"));
}

#[test]
fn packages_are_carried_and_stay_pinned() {
    let project = Project::new();
    let outer = "try: from . import _fast\nexcept ImportError: pass\nfrom inner import ANSWER\n\
                 import importlib.metadata\nVERSION = importlib.metadata.version('outer')";
    publish(&project, ["outer", "1.0", "cp314-cp314-manylinux2014_x86_64", "Requires-Dist: inner", outer]);
    publish(&project, ["inner", "1.0", "py3-none-any", "", "ANSWER = 42"]);
    let code = "import outer\nassert (outer.ANSWER, outer.VERSION) == (42, '1.0')\n";
    script(&project, "outer", code);
    let example = json!({"name": "e", "workspace": "check.examples", "expect": "pass", "events": []});
    project.write("check.examples.jsonl", example.to_string()).write("check.examples/a", "");
    sprag(&project, &["test", "check.py"]).exits(0);
    sprag(&project, &["promote", "check.py", "--reason", "a test"]).exits(0);
    assert_eq!(
        project.json(&["show", "check"], 0)["files"],
        json!(["check.examples/a", "check.py", "examples.jsonl"])
    );

    // An edit keeps the active version's files, though the cache has lost them and the index has newer ones.
    publish(&project, ["inner", "2.0", "py3-none-any", "", "ANSWER = 0"]);
    sprag(&project, &["build", "check.py", "-o", "check.wasm"]).exits(0);
    let built = Artifact::parse(std::fs::read(project.path("check.wasm")).unwrap().into()).unwrap();
    assert_eq!(built.carried().packages(), ["inner==1.0", "outer==1.0"]);
    let key = sprag_model::Digest::of(&built.carried().0["requirements"]).hex();
    std::fs::remove_file(crate::support::cache().join(format!("rust/packages-{key}"))).unwrap();
    script(&project, "outer", &format!("{code}# edited"));
    let report = sprag(&project, &["--json", "replay", "check.py"]).json();
    assert_ne!(report["decision"], "rejected", "{report}");
}

#[test]
fn an_agents_edit_that_adds_a_package_waits_for_a_person() {
    let project = Project::new();
    publish(&project, ["extra", "1.0", "py3-none-any", "", ""]);
    project.write("check.py", "open('done')").run(&["promote", "check.py", "--reason", "a test"]).exits(0);
    script(&project, "extra", "import extra\nopen('done')");
    let mut propose = project.command(&["propose", "check.py"]);
    propose.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", project.home()).env("SPRAG_ROLE", "proposer");
    Finished::from(propose.output().unwrap()).says("PENDING").says("extra==1.0");
}

#[test]
fn a_package_that_cannot_work_is_refused_with_the_way_out() {
    let project = Project::new();
    publish(&project, ["speedy", "1.0", "cp314-cp314-manylinux2014_x86_64", "", "from ._fast import run"]);
    script(&project, "speedy", "try: import speedy\nexcept Exception: exit(1)");
    sprag(&project, &["build", "check.py"])
        .exits(1)
        .says("`speedy` does not work in wasm")
        .says("native = true");
    script(&project, "absent", "import absent");
    sprag(&project, &["build", "check.py"]).exits(1).says("cannot fetch `absent");
}
