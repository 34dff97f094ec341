use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::rig::{Lines, Process, careful, outcome, tool_call};

pub fn call(lines: &mut Lines, tool: &str, arguments: Value) -> Result<String, String> {
    outcome(&lines.ask(tool_call(1, tool, arguments))).map(str::to_owned).map_err(str::to_owned)
}

#[test]
fn each_tool_does_its_work_or_says_why_not() {
    let project = careful();
    let (_process, mut lines) = Process::start(&mut project.command(&["mcp", "files", "."]));
    let edit = |old| json!({"path": "a/b.txt", "old_string": old, "new_string": "2"});
    for (tool, arguments, expected) in [
        ("write_file", json!({"path": "a/b.txt", "content": "one two one"}), Ok("Wrote")),
        ("write_file", json!({"path": "a.lock", "content": ""}), Err("Lock files")),
        ("write_file", json!({"path": "sprag.toml", "content": ""}), Err("only the operator")),
        ("write_file", json!({"path": "a/b.txt"}), Err("takes `path`, `content`")),
        ("edit_file", edit("one"), Err("more than once")),
        ("edit_file", edit("three"), Err("not in it")),
        ("edit_file", edit("two"), Ok("Edited")),
        ("move_file", json!({"source": "a/b.txt", "destination": "a"}), Err("exists")),
        ("move_file", json!({"source": "a", "destination": "c/d"}), Ok("Moved")),
        ("read_file", json!({"path": "c/d/b.txt"}), Ok("one 2 one")),
        ("delete_file", json!({"path": "c"}), Err("not empty")),
        ("delete_file", json!({"path": "c/d/b.txt"}), Ok("Deleted")),
        ("list_directory", json!({"path": "."}), Ok("c/\nsprag.toml\n")),
    ] {
        let fits = match (call(&mut lines, tool, arguments.clone()), expected) {
            (Ok(text), Ok(part)) | (Err(text), Err(part)) => text.contains(part).then_some(()).ok_or(text),
            (Ok(text) | Err(text), _) => Err(text),
        };
        assert_eq!(fits, Ok(()), "{tool} {arguments}");
    }
}

#[test]
fn a_shared_prefix_or_a_link_leads_nowhere_outside_and_the_root_may_be_a_link() {
    let project = careful();
    project.write("app/in/k", "inside").write("app-old/k", "outside");
    symlink("../app-old", project.path("app/out")).unwrap();
    symlink("in", project.path("app/near")).unwrap();
    symlink("app", project.path("alias")).unwrap();
    let (_process, mut lines) = Process::start(&mut project.command(&["mcp", "files", "alias"]));
    for path in [project.path("app-old/k"), "out/k".into(), "../app-old/k".into(), "out/../app-old/k".into()]
    {
        assert!(
            call(&mut lines, "read_file", json!({"path": path})).unwrap_err().contains("outside the served")
        );
        assert!(call(&mut lines, "write_file", json!({"path": path, "content": ""})).is_err());
    }
    for path in [project.path("alias/in/new"), project.path("app/in/new"), "near/new".into()] {
        call(&mut lines, "write_file", json!({"path": path, "content": "x"})).unwrap();
        fs::remove_file(project.path("app/in/new")).unwrap();
    }
    assert_eq!(fs::read_to_string(project.path("app-old/k")).unwrap(), "outside");
}
