//! The process that hooks start so that rules stay loaded.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::agent::{Agent, command, finish, project_with, promote, start, verdict};
use crate::support::Project;

const CALLS_TO_START: usize = 20;

fn eventually<T>(mut found: impl FnMut() -> Option<T>) -> T {
    let attempt = |_| {
        std::thread::sleep(Duration::from_millis(10));
        found()
    };
    (0..3000).find_map(attempt).expect("it did not happen within 30 s")
}

fn sockets(store: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(store.join("resident")).into_iter().flatten().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|ending| ending == "sock")).collect()
}

/// Through a link, since the socket's own path may be too long.
fn connect(socket: &Path) -> Option<UnixStream> {
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    std::os::unix::fs::symlink(socket, folder.path().join("s")).unwrap();
    UnixStream::connect(folder.path().join("s")).ok()
}

fn bash(agent: &Agent, id: impl ToString, command: &str) -> String {
    verdict(&agent.call(id, "Bash", json!({ "command": command }))).0.to_owned()
}

/// Makes calls until a resident runs, and gives its socket.
fn warm(agent: &Agent, store: &Path) -> PathBuf {
    agent.prompt("Work.");
    for call in 0..CALLS_TO_START {
        assert!(sockets(store).is_empty());
        assert_eq!(bash(agent, format!("early-{call}"), "git status"), "allow");
    }
    eventually(|| sockets(store).pop().filter(|socket| connect(socket).is_some()))
}

fn calls_without_resident(store: &Path) -> usize {
    fs::read_to_string(store.join("resident/missed")).unwrap().lines().count()
}

fn later_calls(agent: &Agent) -> Vec<String> {
    let calls = agent.end().into_iter().filter(|event| event["type"] == "call");
    calls.skip(CALLS_TO_START).map(|call| call["id"].as_str().unwrap().to_owned()).collect()
}

fn call_event(project: &Project, id: &str) -> String {
    let input = json!({"command": "git push"});
    json!({"session_id": "s", "cwd": project.path(""), "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": input, "tool_use_id": id})
        .to_string()
}

#[test]
fn a_resident_sees_each_change_at_once_and_ends_with_its_store() {
    let project = project_with(&["three-sends"]);
    let (agent, store) = (Agent::new(&project, "s"), project.store());
    let socket = warm(&agent, &store);
    assert_eq!(bash(&agent, "a", "git push"), "allow");
    promote(&project, "tests/live/modules/no-push.rs");
    assert_eq!(bash(&agent, "b", "git push"), "deny");
    project.run(&["pause"]).exits(0);
    assert_eq!(bash(&agent, "c", "git push"), "allow");
    project.run(&["resume"]).exits(0);
    assert_eq!(bash(&agent, "d", "git push"), "deny");
    assert_eq!(bash(&agent, "e", "sprag pause"), "deny");
    assert_eq!(calls_without_resident(&store), 0);

    // A hook with another environment judges for itself.
    let mut other = command(&project, &["hook", "claude-code"]);
    other.env("CODEX_HOME", project.path("codex"));
    assert_eq!(verdict(&finish(start(other, call_event(&project, "f"))).json()).0, "deny");
    assert_eq!(calls_without_resident(&store), 1);
    assert_eq!(later_calls(&agent), ["a", "b", "c", "d", "e", "f"]);

    project.run(&["backup", "copy"]).exits(0);
    project.run(&["restore", "copy", "--replace"]).exits(0);
    let mut held = BufReader::new(connect(&socket).unwrap());
    held.get_ref().set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    fs::remove_dir_all(&store).unwrap();
    assert_eq!(held.read_line(&mut String::new()).unwrap(), 0);
    assert!(!store.exists());
}

#[test]
fn the_socket_alone_gives_no_authority() {
    let project = project_with(&["no-push"]);
    let (agent, store) = (Agent::new(&project, "s"), project.store());
    let mut stream = connect(&warm(&agent, &store)).unwrap();
    let mut replies = BufReader::new(stream.try_clone().unwrap()).lines();
    let mut ask = |request: Value| {
        writeln!(stream, "{request}").unwrap();
        serde_json::from_str::<Value>(&replies.next().unwrap().unwrap()).unwrap()
    };
    ask(json!({"op": "hello", "version": 1}));
    for request in [
        json!({"op": "hook", "host": "claude-code", "payload": call_event(&project, "forged")}),
        json!({"op": "judge", "episode": "claude-code/s", "id": "forged", "tool": "send", "input": {}}),
        json!({"op": "command", "args": ["status"]}),
    ] {
        let reply = ask(request);
        assert!(reply["error"].as_str().unwrap().contains("a resident answers only"), "{reply}");
    }
    assert_eq!(later_calls(&agent), [""; 0]);
}

fn ledger(store: &Path) -> File {
    let mut files = fs::read_dir(store.join("running")).unwrap().map(|entry| entry.unwrap().path());
    let ledger = files.find(|path| path.extension().is_some_and(|ending| ending == "ledger"));
    File::open(ledger.unwrap()).unwrap()
}

/// While a test holds the episode's lock, a call waits in the resident.
fn lock_episode(store: &Path) -> File {
    let ledger = ledger(store);
    ledger.lock().map(|()| ledger).unwrap()
}

#[test]
fn calls_are_recorded_once_when_the_resident_is_busy_or_ends_among_them() {
    let project = project_with(&["three-sends"]);
    let (agent, store) = (Agent::new(&project, "s"), project.store());
    let socket = warm(&agent, &store);
    let (lock, mut held) = (lock_episode(&store), BufReader::new(connect(&socket).unwrap()));
    let hooks: Vec<_> = (0..5).map(|id| agent.start_call(id, "send", json!({}))).collect();
    std::thread::sleep(Duration::from_millis(300));
    fs::remove_file(&socket).unwrap();
    _ = held.read_line(&mut String::new());
    drop(lock);
    let allowed = hooks.into_iter().map(finish).filter(|hook| verdict(&hook.json()).0 == "allow");
    assert_eq!(allowed.count(), 3);
    let mut recorded = later_calls(&agent);
    recorded.sort();
    assert_eq!(recorded, ["0", "1", "2", "3", "4"]);
}

#[test]
fn a_call_keeps_its_verdict_when_the_resident_is_killed_as_it_records() {
    let project = project_with(&["three-sends"]);
    let (agent, store) = (Agent::new(&project, "s"), project.store());
    agent.prompt("Work.");
    let (ledger, mut verdicts) = (ledger(&store), Vec::new());
    let length = || ledger.metadata().unwrap().len();
    for id in 0..6 {
        let mut resident = command(&project, &["__resident", store.to_str().unwrap()]).spawn().unwrap();
        eventually(|| connect(&sockets(&store).pop()?));
        let (before, mut hook) = (length(), agent.start_call(id, "send", json!({})));
        while length() == before && hook.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        resident.kill().and_then(|()| resident.wait()).unwrap();
        verdicts.push(verdict(&finish(hook).json()).0.to_owned());
    }
    assert_eq!(verdicts, ["allow", "allow", "allow", "deny", "deny", "deny"]);
    assert!(!store.join("resident/missed").exists());
    assert_eq!(agent.end().iter().filter(|event| event["type"] == "call").count(), 6);
}

#[test]
fn a_call_whose_hook_gave_up_is_not_recorded_later() {
    let project = project_with(&["three-sends"]);
    let (mut agent, store) = (Agent::new(&project, "s"), project.store());
    warm(&agent, &store);
    let lock = lock_episode(&store);
    agent.options = vec!["--deadline", "1"];
    assert_eq!(verdict(&agent.call("late", "send", json!({}))).0, "deny");
    drop(lock);
    agent.options.clear();
    assert_eq!(verdict(&agent.call("next", "send", json!({}))).0, "allow");
    assert_eq!(later_calls(&agent), ["next"]);
}
