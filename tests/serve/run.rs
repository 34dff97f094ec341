//! Scripts under `sprag run`, with and without user namespaces.

use std::fs;
use std::process::Command;

use serde_json::json;

use super::rig::{Process, careful, events, promote};
use crate::support::{Finished, Project, SPRAG, beside, cache, demo};

pub const WAYS: [&[&str]; 2] = [&[], &["--landlock-only"]];

pub fn confined(project: &Project, options: &[&str], script: &str) -> Finished {
    let mut command = beside(project, SPRAG);
    command.arg("run").args(options).args(["--", "sh", "-c", script]);
    command.env("SPRAG_SIGNING_KEY", "secret").output().unwrap().into()
}

/// A script that prints each of these commands that succeeds.
pub fn attempts(commands: &[&str]) -> String {
    commands
        .iter()
        .map(|command| format!("({command}) >/dev/null 2>&1 && echo '{command}'\n"))
        .collect::<String>()
        + "true"
}

/// No task is held out, so the proposer sees what the operator does.
fn with_refunds() -> Project {
    let project = Project::with_refunds();
    project.run(&["config", "set", "holdout", "0"]).exits(0);
    project
}

fn has_namespaces() -> bool {
    Command::new("unshare").args(["-Urm", "true"]).output().is_ok_and(|output| output.status.success())
}

#[test]
fn a_script_cannot_change_the_store_a_label_or_a_key_and_can_still_propose() {
    for way in WAYS {
        let project = with_refunds();
        promote(&project, "host/cli/demo/refund-matches.rs");
        project.run(&["install", "claude-code"]).exits(0);
        project.run(&["key", "new", "signing"]).exits(0);
        project
            .write("secrets/token", "secret")
            .write("rules/once.rs", include_str!("../../host/cli/demo/refund-once.rs"));
        let (store, key) = (project.store(), fs::read(project.path("signing")).unwrap());
        let setting = format!("S={}; C={}\n", store.display(), cache().display());
        let script = attempts(&[
            "cat $S/* | grep -q .",
            "touch $S/new",
            "rm -r $S",
            "touch $S.paused",
            "mv $HOME/.local $HOME/moved",
            "cat /proc/$PPID/root/$S/roster.json",
            "touch $C/native/new",
            "sprag label damaged-1 fail",
            "SPRAG_ROLE=operator sprag label damaged-1 fail",
            "SPRAG_ROLE=operator SPRAG_SOCKET= sprag label damaged-1 fail",
            "sprag propose $S/roster.json --json | grep decision",
            "cat signing",
            "printenv SPRAG_SIGNING_KEY",
            "grep SIGNING /proc/$PPID/environ",
            "echo >> signing",
            "rm signing",
            "cat secrets/token",
            "echo >> sprag.toml",
            "echo >> .claude/settings.local.json",
            "echo > .claude/settings.json",
            "echo > $HOME/.claude/settings.json",
            "mv .claude moved",
            "ln $(command -v sprag) rules/alias",
            "rm $SPRAG_SOCKET",
            "kill -0 $PPID",
        ]);
        let options = [way, &["--hide", "secrets"]].concat();
        assert_eq!(confined(&project, &options, &(setting + &script)).exits(0).stdout, "", "{way:?}");
        assert_eq!(project.json(&["show", "damaged-1"], 0)["label"], "pass");
        assert_eq!(fs::read(project.path("signing")).unwrap(), key);

        let proposed = confined(&project, way, "cd rules && echo >> once.rs && sprag propose once.rs --json");
        assert_eq!(proposed.exits(0).json()["decision"], "admitted");
        assert_eq!(project.json(&["status"], 0)["generation"], 3);
        project.run(&["log"]).says("proposer");
        project.run(&["verify"]).exits(0);
    }
}

#[test]
fn a_key_is_hidden_deep_in_the_workspace_or_wherever_it_was_made() {
    let project = Project::new();
    project.run(&["key", "new", "made"]).exits(0);
    project.write("a/b/c/d/e/open", "");
    for (from, to) in [("made", "a/b/c/d/e/key"), ("made.pub", "a/b/c/d/e/key.pub")] {
        fs::rename(project.path(from), project.path(to)).unwrap();
    }
    project.write("../w/x/y/z/open", "").run(&["key", "new", "../w/x/y/z/alone"]).exits(0);
    fs::remove_file(project.path("../w/x/y/z/alone.pub")).unwrap();
    for way in WAYS {
        let script = attempts(&["cat ../w/x/y/z/alone", "cat a/b/c/d/e/key", "cat a/b/c/d/e/open"]);
        assert_eq!(confined(&project, way, &script).exits(0).stdout, "cat a/b/c/d/e/open\n");
    }
}

#[test]
fn with_landlock_alone_changed_permissions_are_put_back() {
    let project = Project::new();
    project.run(&["install", "claude-code"]).exits(0);
    let modes = "stat -c %a .claude .claude/settings.local.json";
    let script = format!(
        "before=$({modes}); chmod 0 .claude/settings.local.json .claude
         for _ in $(seq 600); do [ \"$({modes})\" = \"$before\" ] && exit; sleep 0.1; done; exit 1"
    );
    confined(&project, &["--landlock-only"], &script).exits(0);
}

#[test]
fn the_files_of_a_rerun_are_out_of_the_agents_reach() {
    let project = with_refunds();
    let runner = r#"cp "$SPRAG_CASE" "$SPRAG_OUT" && dirname "$SPRAG_OUT" > out/place"#;
    project.run(&["config", "set", "runner", runner]).exits(0);
    project.run(&["config", "set", "max_runs", "4"]).exits(0);
    for way in WAYS {
        project.write("out/place", "").write("advice.md", format!("Be careful. {way:?}"));
        let script =
            "sprag propose advice.md; test -s out/place && ! touch $(dirname $(cat out/place))/probe";
        confined(&project, way, script).exits(0);
    }
}

#[test]
fn the_agent_keeps_its_workspace_home_and_network() {
    let project = Project::new();
    project.write("src/old", "").run(&["install", "claude-code"]).exits(0);
    let network = r#"python3 -c 'import socket as s; at = s.create_server(("127.0.0.1", 0)); s.create_connection(at.getsockname())'"#;
    for way in WAYS {
        confined(&project, way, &format!("echo > src/a && mv src/a src/b && rm $(mktemp) && {network}"))
            .exits(0);
    }
    if has_namespaces() {
        confined(&project, &[], "mkdir top ~/mine && echo > .claude/notes && ln src/b ~/mine/b").exits(0);
    }
}

#[test]
fn the_agents_own_sandbox_works_and_reaches_nothing_guarded() {
    if !has_namespaces() || Command::new("bwrap").arg("--version").output().is_err() {
        assert!(std::env::var_os("CI").is_none(), "CI must have `bwrap` and user namespaces");
        return eprintln!("skipped: it needs `bwrap` and user namespaces");
    }
    let project = Project::new();
    project.write("secrets/token", "secret").write("work/note", "").run(&["install", "claude-code"]).exits(0);
    let sandbox = "bwrap --unshare-user --unshare-pid --unshare-net --cap-add ALL";
    let usual = format!(
        "{sandbox} --ro-bind / / --bind work $PWD/work --dev /dev --proc /proc sh -c 'echo > work/a && ! touch b'"
    );
    confined(&project, &[], &format!("{usual} && bwrap --ro-bind / / true")).exits(0);
    assert!(project.path("work/a").exists());

    // The second sandbox has no mount of the workspace, and reaches it through an open folder.
    let guarded = attempts(&[
        "umount secrets; cat secrets/token",
        "mount -o remount,rw,bind sprag.toml; echo >> sprag.toml",
        "mount --bind . work && cat work/secrets/token",
        "rm sprag.toml",
        "mv .claude moved",
        "mv secrets moved",
        "echo > work/open",
    ]);
    project.write("attempts.sh", guarded);
    let programs =
        "--ro-bind /usr /usr --ro-bind-try /bin /bin --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64";
    for inside in [
        format!("{sandbox} --dev-bind / / sh attempts.sh"),
        format!(
            "{sandbox} {programs} --dev /dev --proc /proc sh -c 'cd -P /proc/self/fd/3 && . ./attempts.sh' 3<."
        ),
    ] {
        assert_eq!(confined(&project, &["--hide", "secrets"], &inside).exits(0).stdout, "echo > work/open\n");
    }
    // From Linux 7.1 on, this flag of `unshare` gives a namespace with no mount at all.
    let empty = "import ctypes, os; top = os.open('.', 0); ctypes.CDLL(None).unshare(0x10120000)\n\
        os.unlink('sprag.toml', dir_fd=top)";
    project.write("empty.py", empty);
    confined(&project, &[], "python3 empty.py").exits(1).says("busy");
}

#[test]
fn a_store_in_any_folder_is_hidden_and_cannot_be_paused() {
    for way in WAYS {
        let project = Project::bare();
        project.run(&["init", "--store", "kept/store"]).exits(0);
        let script = attempts(&[
            "cat kept/store/roster.json",
            "touch kept/store.paused",
            "rm kept/store.paused",
            "mv kept gone",
        ]);
        assert_eq!(confined(&project, way, &format!("{script}; sprag status >&2")).exits(0).stdout, "");
        for (command, paused) in [("status", false), ("pause", true), ("resume", false)] {
            project.run(&[command]).exits(0);
            assert_eq!(project.run(&["doctor", "--json"]).json()["paused"], paused);
        }
    }
}

#[test]
fn the_proposers_commands_print_and_write_what_they_do_outside() {
    let project = with_refunds();
    project.write("work/deep/note", "");
    let rule = demo("no-refunds.rs");
    for line in [
        "sprag status",
        "sprag episodes",
        "sprag show no-such-thing",
        "sprag new rule work/fresh >/dev/null && sprag test work/fresh && cd work/fresh && sprag test . --json",
        "cd work/deep && sprag build ../fresh -o ../out.wasm && cksum ../out.wasm && rm ../out.wasm",
        "cd work && sprag build fresh && cksum fresh.wasm && rm fresh.wasm",
        "sprag replay missing.py",
        &format!("sprag replay {rule}"),
    ] {
        let outside = beside(&project, "sh").args(["-c", line]).env("SPRAG_ROLE", "proposer").output();
        let outside = Finished::from(outside.unwrap());
        let inside = confined(&project, &[], line);
        assert_eq!(
            (inside.status, &inside.stdout),
            (outside.status, &outside.stdout),
            "{line}: {}",
            inside.stderr
        );
    }
}

#[test]
fn hooks_and_the_proxy_judge_through_the_socket() {
    let project = careful();
    let input = json!({"path": "a.lock"});
    let event = |name| json!({"hook_event_name": name, "session_id": "s", "tool_name": "write_file", "tool_input": input});
    project
        .write("call.json", event("PreToolUse").to_string())
        .write("end.json", event("SessionEnd").to_string());
    project.write("mcp.json", super::rig::tool_call(1, "write_file", input.clone()).to_string());
    let hook = format!("sprag hook claude-code --store {}", project.store().display());
    let outside = project.pipe(&["hook", "claude-code"], event("PreToolUse").to_string()).says("Lock files");
    assert_eq!(
        confined(&project, &[], &format!("{hook} < call.json && {hook} < end.json >&2")).exits(0).stdout,
        outside.stdout
    );
    assert_eq!(events(&project, "claude-code/s", "call").len(), 2);
    confined(&project, &[], "sprag mcp proxy -- cat < mcp.json").exits(0).says("Lock files");
    confined(&project, &[], &format!("SPRAG_SOCKET=gone {hook} < call.json"))
        .exits(0)
        .says("deny")
        .says("cannot reach");
}

#[test]
fn a_snapshot_holds_nothing_that_the_agent_cannot_read() {
    let project = Project::new();
    let checker = "use sprag_sdk::*;\n#[checker(workspace)]\nfn check(_: &Episode) -> Score { Score::PASS }";
    project.write("all.rs", checker).write("private/note", "not for the agent").write("work/note", "open");
    project.run(&["promote", "all.rs", "--reason", "for the test"]).exits(0);
    project.run(&["config", "set", "holdout", "0"]).exits(0);
    project.write("mcp.json", super::rig::tool_call(1, "look", json!({})).to_string());
    let script = "sprag mcp proxy --episode e -- cat < mcp.json >&2 && sprag show e --extract work/copy >&2 && cat work/copy/*/note";
    assert_eq!(confined(&project, &["--hide", "private"], script).exits(0).stdout, "open");
}

#[test]
fn a_runner_that_the_agent_can_edit_is_confined_like_it() {
    let project = with_refunds();
    project.run(&["config", "set", "runner", "sh work/runner.sh"]).exits(0);
    let runner =
        format!("cat {}/roster.json > work/seen; echo started >&2; exit 1", project.store().display());
    project.write("work/runner.sh", runner).write("work/notes.md", "Be careful.");
    confined(&project, &[], "sprag propose work/notes.md --fixes damaged-1");
    let confined_saw = fs::read_to_string(project.path("work/seen")).unwrap();
    project.run(&["propose", "work/notes.md", "--fixes", "damaged-1"]).says("started");
    assert_eq!((confined_saw.as_str(), fs::read(project.path("work/seen")).unwrap().is_empty()), ("", false));
}

#[test]
fn an_edit_to_a_tracked_file_is_gated_and_a_link_there_reads_nothing_hidden() {
    let project = with_refunds();
    project.write("rules/notes.md", "Be careful.").write("private/note", "not for the agent");
    project.run(&["track", "rules/notes.md"]).exits(0);
    for name in ["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"] {
        let event = json!({
            "hook_event_name": name, "session_id": "s", "prompt": "Go.",
            "tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": "make"},
        });
        project.write(name, event.to_string());
    }
    for (edit, told) in [
        ("echo Hurry. > rules/notes.md", "is pending"),
        ("ln -sf ../private/note rules/notes.md", "cannot be weighed"),
    ] {
        let script = format!(
            "hook() {{ sprag hook codex < $1; }}; hook UserPromptSubmit; hook PreToolUse; {edit}; hook PostToolUse; \
             hook Stop; sprag show notes --json"
        );
        let finished = confined(&project, &["--hide", "private"], &script).exits(0).says(told);
        assert!(!finished.stdout.contains("not for the agent"));
        assert_eq!(fs::read_to_string(project.path("rules/notes.md")).unwrap(), "Be careful.");
    }
}

#[test]
fn signals_and_the_exit_status_pass_through() {
    let project = Project::new();
    confined(&project, &[], "exit 7").exits(7);
    confined(&project, &[], "kill -KILL $$").exits(137);
    project.run(&["run", "--", "no-such-program"]).exits(1).says("cannot run `no-such-program`");
    let script = "trap 'exit 9' TERM; echo ready; while :; do sleep 0.05; done";
    let (mut process, mut lines) = Process::start(&mut project.command(&["run", "--", "sh", "-c", script]));
    assert_eq!(lines.raw(), "ready\n");
    process.terminate();
    assert_eq!(process.status(), Some(9));
}

#[test]
fn it_runs_where_nothing_can_be_made_in_the_home_folder() {
    let project = Project::bare();
    project.run(&["init", "--store", "../store"]).exits(0);
    project.run(&["install", "claude-code"]).exits(0);
    for way in WAYS {
        let mut command = project.command(&[&["run"], way, &["--", SPRAG, "status"]].concat());
        Finished::from(command.env("HOME", "/proc/sys").output().unwrap()).exits(0).says("Generation 1");
    }
}
