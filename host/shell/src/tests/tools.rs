use serde_json::json;

use super::{WORKSPACE, check_all, shown};
use crate::{Place, analyse};

const PATCH: &str =
    "*** Begin Patch\n*** Update File: src/a\n*** Move to: b\n@@\n+*** Add File: c\n*** End Patch";

#[test]
fn every_host_deletes_alike() {
    let cases = [
        ("Bash", json!({"command": "rm src/a"})),
        ("shell", json!({"command": ["bash", "-lc", "rm a"], "workdir": "/w/app/src"})),
        ("shell", json!({"command": ["rm", "src/a"]})),
        ("shell", json!({"action": {"commands": ["ls", "rm src/a"]}})),
        ("exec_command", json!({"cmd": "rm a", "workdir": "src"})),
        ("write_stdin", json!({"session_id": 1, "chars": "rm src/a\n"})),
        ("run_shell_command", json!({"command": "rm a", "dir_path": "src"})),
        ("Shell", json!({"command": "rm src/a", "cwd": ""})),
        ("bash_command", json!({"keystrokes": "rm src/a\n", "duration": 1})),
        ("execute_bash", json!({"command": "rm src/a"})),
        ("bash", json!({"cmd": "rm src/a"})),
        ("bash_session", json!({"action": "type_submit", "input": "rm src/a"})),
        ("mcp__box__bash", json!("rm src/a")),
        ("run_in_terminal", json!({"command": "rm src/a", "isBackground": false})),
        ("create_and_run_task", json!({"task": {"command": "rm", "args": ["-f", "src/a"]}})),
        ("write_bash", json!({"sessionId": "1", "input": "rm src/a\n"})),
        ("patch", json!({"patchText": "*** Begin Patch\n*** Delete File: src/a\n*** End Patch"})),
        ("Delete", json!({"path": "src/a"})),
        ("apply_patch", json!("*** Begin Patch\r\n*** Delete File: src/a\r\n*** End Patch")),
    ];
    check_all(&cases, |(tool, input)| {
        let effects = analyse(tool, input, WORKSPACE);
        Some(shown(&effects.writes)).filter(|found| found != "-src/a" || effects.opaque())
    });
}

#[test]
fn file_tools_read_and_write() {
    let cases = [
        ("Read", json!({"file_path": "/w/app/a"}), "a", ""),
        ("Grep", json!({"pattern": "x"}), ".…", ""),
        ("MultiEdit", json!({"file_path": "/a", "edits": []}), "", "!/a"),
        ("Write", json!({"content": "no path"}), "", "?$…"),
        ("replace", json!({"file_path": "a"}), "", "a"),
        ("str_replace_editor", json!({"command": "view", "path": "a"}), "a", ""),
        ("str_replace_editor", json!({"command": "insert", "path": "a"}), "", "a"),
        ("apply_patch", json!({"command": PATCH}), "", "-src/a b"),
        ("shell", json!({"command": ["apply_patch", PATCH]}), "", "-src/a b"),
        ("mcp__fs__read_multiple_files", json!({"paths": ["a", "../b"]}), "a !/w/b", ""),
        ("mcp_my_fs_move_file", json!({"source": "a", "destination": "b"}), "a…", "-a… b…"),
        ("MCP:edit_file", json!({"path": "a"}), "", "a"),
        ("create", json!({"path": "a", "file_text": ""}), "", "a"),
        ("create", json!({"title": "a"}), "", ""),
        (
            "multi_replace_string_in_file",
            json!({"replacements": [{"filePath": "a"}, {"filePath": "b"}]}),
            "",
            "a b",
        ),
        ("mcp__calendar__delete", json!({"id": 1}), "", ""),
        ("cancel_reservation", json!({"command": "rm a", "path": "a"}), "", ""),
    ];
    check_all(&cases, |(tool, input, reads, writes)| {
        let effects = analyse(tool, input, WORKSPACE);
        let found = (shown(&effects.reads), shown(&effects.writes));
        (found.0 != *reads || found.1 != *writes).then(|| format!("{found:?}"))
    });
}

#[test]
fn windows_paths_are_placed() {
    let place = Place { root: Some(r"C:\app"), ..Place::default() };
    let write = |path| shown(&analyse("Write", &json!({ "file_path": path }), place).writes);
    assert_eq!([write(r"c:\app\src\a"), write(r"C:\app\..\a"), write(r"..\a")], ["src/a", "!/c/a", "!/c/a"]);
    let elsewhere = analyse("Write", &json!({ "file_path": "C:/../tmp/a" }), WORKSPACE);
    assert_eq!(shown(&elsewhere.writes), "tmp/a");
}

#[test]
fn input_that_is_not_plain_shell_is_opaque() {
    let cases = [
        ("exec", json!("await tools[name](input)")),
        ("PowerShell", json!({"command": "ls"})),
        ("exec_command", json!({"cmd": "ls", "shell": "C:\\bin\\pwsh.exe"})),
        ("bash_command", json!({"keystrokes": "echo \u{15}rm a\n"})),
        ("Bash", json!({"command": 1})),
        ("Bash", json!({})),
    ];
    check_all(&cases, |(tool, input)| (!analyse(tool, input, WORKSPACE).opaque()).then(String::new));
}
