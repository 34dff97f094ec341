//! Whom the server refuses, and how quickly.

use std::io::ErrorKind;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;

use super::{AGENT, OPERATOR, Web, call, head, post};
use crate::live::agent::{merged, project_with};
use crate::serve::rig::events;
use crate::support::{Finished, Project};

#[test]
fn it_starts_only_with_a_token_and_listens_only_where_it_is_told() {
    let project = Project::new();
    for (variable, value, cause) in [
        ("SPRAG_TOKEN", " \n", "`SPRAG_TOKEN` is not set"),
        ("SPRAG_TOKEN", "two words", "no spaces"),
        ("SPRAG_OPERATOR_TOKEN", AGENT, "label its own work"),
    ] {
        Finished::from(Web::command(&project, &[]).env(variable, value).output().unwrap())
            .exits(1)
            .says(cause);
    }
    let serve = |address| project.command(&["serve", "--http", address]);
    Finished::from(serve("127.0.0.1:0").env_remove("SPRAG_TOKEN").output().unwrap())
        .exits(1)
        .says("is not set");
    Finished::from(serve("8080").env("SPRAG_TOKEN", AGENT).output().unwrap())
        .exits(1)
        .says("a host and a free port");

    let web = Web::start(&project, &[]);
    assert!(web.address.starts_with("127.0.0.1:") && !project.store().join("serve.sock").exists());
    Finished::from(serve(&web.address).env("SPRAG_TOKEN", AGENT).output().unwrap())
        .exits(1)
        .says("cannot listen");
}

#[test]
fn strangers_browsers_and_bad_requests_are_refused_and_nothing_is_recorded() {
    let project = Project::new();
    let web = Web::start(&project, &["--allow-host", "rules.example", "--no-commands"]);
    let body = call("e", 1, "refund", json!({}));
    let good = post(AGENT, "judge", &body);
    let with = |header: &str| good.replacen("\r\n", &format!("\r\n{header}\r\n"), 1);
    let health = |host: &str| format!("GET /healthz HTTP/1.1\r\nHost: {host}\r\n\r\n");
    for (request, status, said) in [
        (good.replace("Authorization", "X-Other"), 401, "missing or wrong"),
        (good.replace("Bearer", "Basic"), 401, "missing or wrong"),
        (post(&AGENT[..8], "judge", &body), 401, "missing or wrong"),
        (head("GET /metrics", "", ""), 401, "missing or wrong"),
        (with("Origin: null"), 403, "browser"),
        (with("Sec-Fetch-Site: cross-site"), 403, "browser"),
        (head("OPTIONS /v1/judge", "", "Origin: http://page.example\r\n"), 403, "browser"),
        (good.replace("localhost", "localhost.page.example:80"), 403, "--allow-host"),
        (health("page.example"), 403, "--allow-host"),
        (health("Rules.example:8080"), 200, "generation"),
        (health("[::1]:8080"), 200, "generation"),
        (post(AGENT, "label", json!({"episode": "e", "label": "pass"})), 403, "only the operator"),
        (post(AGENT, "command", json!({"args": ["status"]})), 403, "runs no commands"),
        (post(AGENT, "promote", &body), 404, "no such path"),
        (head("GET /v1/judge", AGENT, ""), 405, "use `POST`"),
        (post(AGENT, "judge", "[1]"), 400, "cannot be read"),
        (post(AGENT, "judge", json!({"episode": "e", "id": "1", "input": 1})), 400, "missing field `tool`"),
        (post(AGENT, "close", json!({"op": "command", "args": ["status"]})), 400, "not the path's"),
        (
            post(AGENT, "close", json!({"episode": "e", "history": [{"type": "tool"}]})),
            400,
            "unknown variant",
        ),
        (post(AGENT, "close", "[".repeat(100_000)), 400, "cannot be read"),
        (post(AGENT, "result", json!({"episode": "e", "id": "1", "output": ""})), 422, "waits for a result"),
        (head("POST /v1/judge", AGENT, "Content-Length: 99999999999\r\n"), 413, "at most 16 MiB"),
        (post(AGENT, "judge", " ".repeat(17 << 20)), 413, "at most 16 MiB"),
        (
            head("POST /v1/judge", AGENT, "Transfer-Encoding: chunked\r\n")
                + &format!("100000\r\n{}\r\n", " ".repeat(1 << 20)).repeat(17),
            413,
            "at most 16 MiB",
        ),
        (head("GET /healthz", AGENT, &format!("X-Long: {}\r\n", "x".repeat(200_000))), 431, ""),
    ] {
        let response = web.connect().exchange(&request).unwrap();
        assert!(response.status == status && response.body.contains(said), "{request:.200}: {response:?}");
        assert!(!response.head.contains("access-control"));
    }
    let lenient = post(AGENT, "judge", format!("\u{feff}{body}\r\n")).replace("Bearer", "bearer");
    assert_eq!(web.connect().exchange(&lenient).unwrap().value(), json!({"block": null}));
    web.ask("close", &json!({"op": "close", "episode": "e"}));
    assert_eq!(events(&project, "e", "call").len(), 1);
}

#[test]
fn slow_clients_are_cut_off_and_an_idle_one_is_not() {
    let project = Project::new();
    let web = Web::start(&project, &[]);
    let hello = post(AGENT, "hello", json!({"version": 1}));
    let [mut idle, mut silent, mut slow_head, mut slow_body] = [(); 4].map(|()| web.connect());
    [&mut idle, &mut slow_head].into_iter().for_each(|client| _ = client.exchange(&hello).unwrap().value());
    slow_head.send("POST /v1/hello HTTP/1.1\r\nX-Slow: ").unwrap();
    slow_body.send(&head("POST /v1/hello", AGENT, "Content-Length: 1000\r\n")).unwrap();

    // A byte now and then buys no time. The loop ends when the server has closed the connection.
    let is_cut_off = (0..200).any(|_| {
        std::thread::sleep(Duration::from_millis(100));
        _ = slow_body.send(" ");
        slow_head.send("x").is_err()
    });
    assert!(is_cut_off);
    assert_eq!(slow_body.receive().unwrap().status, 408);
    assert_eq!(silent.receive().unwrap_err().kind(), ErrorKind::UnexpectedEof);
    assert_eq!(idle.exchange(&hello).unwrap().status, 200);
}

#[test]
fn a_connection_past_the_limit_is_turned_away() {
    // The other tests of this process need descriptors too.
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    _ = setrlimit(Resource::Nofile, Rlimit { current: current.map(|current| current.max(4_096)), maximum });
    let project = Project::new();
    let web = Web::start(&project, &[]);
    let greeted = |_| {
        let mut client = web.connect();
        client.post(AGENT, "hello", &json!({"version": 1})).unwrap().value();
        client
    };
    let _crowd: Vec<_> = (0..512).map(greeted).collect();
    let turned_away = web.connect().receive().unwrap();
    assert!(turned_away.status == 503 && turned_away.head.contains("retry-after"), "{turned_away:?}");
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "it reads `/proc`")]
fn the_tokens_leave_the_environment_of_the_server() {
    let project = Project::new();
    let web = Web::start(&project, &[]);
    let shown = std::fs::read(format!("/proc/{}/environ", web.process.0.id())).unwrap();
    let shown = String::from_utf8_lossy(&shown);
    assert!(shown.contains("SPRAG_CACHE") && !shown.contains(AGENT) && !shown.contains(OPERATOR));
}

#[test]
fn a_hook_over_http_opens_no_file_that_it_names() {
    let payload = json!({"hook_event_name": "Stop", "session_id": "s", "transcript_path": "notes.jsonl"});
    let body = json!({"host": "codex", "payload": payload.to_string()});
    let decoded = format!("{:?}", sprag_serve::http::decode("hook", body.to_string().as_bytes()).unwrap());
    assert!(decoded.contains("session_id") && !decoded.contains("notes.jsonl"), "{decoded}");
}

#[test]
fn no_folder_that_a_client_names_becomes_the_workspace() {
    let project = project_with(&["done-file"]);
    project.write("../other/DONE", "done").write("../other/sprag.toml", "");
    let (web, other) = (Web::start(&project, &[]), project.home().join("other"));
    let is_sent_back = |session: &str| {
        let hook = |event: &str| {
            let payload = json!({
                "hook_event_name": event, "session_id": session, "cwd": other, "workspace_roots": [other],
                "tool_name": "Read", "tool_use_id": "1", "tool_input": {"file_path": "DONE"},
            });
            web.ask("hook", &json!({"host": "claude-code", "payload": payload.to_string()}))
        };
        let [.., by_hook] = ["SessionStart", "PreToolUse", "Stop"].map(hook);
        web.ask("judge", &merged(call(session, 1, "read", json!({})), json!({"cwd": other})));
        [by_hook["decision"] == "block", web.ask("stop", &json!({"episode": session}))["send_back"] == true]
    };
    assert_eq!(is_sent_back("before"), [true, true]);
    project.write("DONE", "done");
    assert_eq!(is_sent_back("after"), [false, false]);
}
