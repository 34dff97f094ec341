use serde_json::{Value, json};
use sprag_api::{Decision, Level, Sprag, THREAD_STACK_BYTES};

use super::rig::{CAREFUL, Served, careful, events, promote};
use crate::support::{Project, SPRAG, beside, demo};

fn judge(episode: &str, tool: &str, input: Value) -> Value {
    json!({"op": "judge", "episode": episode, "id": "1", "tool": tool, "input": input})
}

#[test]
fn a_promotion_takes_effect_on_the_next_call() {
    let project = Project::new();
    let served = Served::start(&project);
    let (mut client, call) = (served.connect(), judge("a", "write_file", json!({"path": "x.lock"})));
    assert_eq!(client.ask(&call), json!({"ok": {"block": null}}));
    promote(&project, CAREFUL);
    assert_eq!(client.ask(&call)["ok"]["message"], "careful: Lock files are generated.");
    project.run(&["rollback"]).exits(0);
    assert_eq!(client.ask(&call), json!({"ok": {"block": null}}));
}

#[test]
fn a_hundred_episodes_at_once_keep_their_own_histories() {
    let project = careful();
    let served = Served::start(&project);
    std::thread::scope(|scope| {
        for (number, mut client) in (0..100).map(|number| (number, served.connect())).collect::<Vec<_>>() {
            scope.spawn(move || {
                let episode = format!("run-{number}");
                let refund = judge(&episode, "refund", json!({"order": 1}));
                assert_eq!(client.ask(&refund)["ok"], json!({"block": null}));
                let result = json!({"op": "result", "episode": episode, "id": "1", "output": "done"});
                assert_eq!(client.ask(result), json!({"ok": null}));
                assert_eq!(client.ask(&refund)["ok"]["block"]["verdict"], "deny");
                assert_eq!(client.ask(json!({"op": "close", "episode": episode})), json!({"ok": null}));
            });
        }
    });
    let totals = &project.json(&["status"], 0)["episodes"];
    assert_eq!((&totals["total"], &totals["calls"]), (&json!(100), &json!(200)));
}

#[test]
fn clients_that_leave_while_a_guest_runs_cost_no_worker() {
    let project = careful();
    let served = Served::start(&project);
    let more_than_the_workers = 4 * std::thread::available_parallelism().unwrap().get() + 1;
    for _ in 0..more_than_the_workers {
        served.connect().send(judge("gone", "spin", json!({})));
    }
    let mut client = served.connect();
    assert_eq!(client.ask(judge("next", "spin", json!({})))["ok"]["block"]["verdict"], "deny");
    assert_eq!(client.ask(judge("next", "refund", json!({})))["ok"], json!({"block": null}));
}

#[test]
fn a_bad_request_gets_an_error_and_the_connection_goes_on() {
    let project = Project::new();
    let served = Served::start(&project);
    let mut client = served.ungreeted();
    for (request, error) in [
        (r#"{"op": "stop", "episode": "a"}"#, "begin with `hello`"),
        (r#"{"op": "hello", "version": 2}"#, "speaks version 1"),
        ("not json", "cannot be read"),
        (r#"{"op": "label", "episode": "a"}"#, "unknown variant `label`"),
    ] {
        assert!(client.ask(request)["error"].as_str().unwrap().contains(error), "{request}");
    }
    assert_eq!(
        client.ask("\r\n{\"op\": \"hello\", \"version\": 1}\r")["ok"]["workspace"],
        json!(project.path("").canonicalize().unwrap())
    );
    let endless = "x".repeat(sprag_serve::MAX_MESSAGE_BYTES as usize);
    assert_eq!(client.ask(endless)["error"], "a message may have at most 96 MiB");
}

#[test]
fn the_server_runs_no_operator_command_and_opens_no_path_for_a_client() {
    let project = Project::with_refunds();
    let served = Served::start(&project);
    let (mut client, outside) = (served.connect(), project.home().join("outside"));
    let (outside, file) = (outside.to_str().unwrap(), json!({"file": "eA=="}));
    for (args, files, error) in [
        (json!(["label", "damaged-1", "fail"]), json!({}), "is for the operator"),
        (json!(["config", "set", "min_protected", "0"]), json!({}), "is for the operator"),
        (json!(["mcp", "proxy", "touch", outside]), json!({}), "is for the operator"),
        (json!(["new", "rule", "a"]), json!({}), "client's side"),
        (json!(["status", "--store", outside]), json!({}), "one store"),
        (json!(["propose", project.path("sprag.toml")]), json!({}), "opens no path"),
        (json!(["propose", "../../roster.json"]), json!({}), "opens no path"),
        (json!(["why", "--with=../a.py"]), json!({}), "opens no path"),
        (json!(["build", "a.md", format!("-o{outside}")]), json!({"a.md": file}), "opens no path"),
        (json!(["status"]), json!({outside: file}), "opens no path"),
        (json!(["propose", "a.md"]), json!({"a.md": {"link": "../../roster.json"}}), "opens no path"),
    ] {
        let reply = client.ask(json!({"op": "command", "args": args, "files": files}));
        assert!(reply["error"].as_str().is_some_and(|said| said.contains(error)), "{args}: {reply}");
    }
    let unsent = client.ask(json!({"op": "command", "args": ["propose", "sprag.toml"]}));
    assert_eq!(unsent["ok"]["status"], 1);
    assert!(!std::fs::exists(outside).unwrap());
}

#[test]
fn a_socket_has_one_server_and_goes_with_it() {
    let project = Project::new();
    drop(Served::start(&project));
    let mut served = Served::start(&project);
    project.run(&["serve", "--socket", served.socket.to_str().unwrap()]).exits(1).says("a server is running");
    served.process.terminate();
    assert_eq!((served.process.status(), served.socket.exists()), (Some(0), false));
}

#[test]
fn the_rust_library_judges_by_socket_and_in_process() {
    let project = careful();
    let served = Served::start(&project);
    let remote = sprag_api::connect(&served.socket, "library").unwrap();
    assert_eq!(remote.judge("1", "refund", json!({"order": 1}), false).unwrap(), None);
    remote.result("1", "done".into(), false).unwrap();
    // The library takes its cache from the environment, which only a process of its own can be given.
    let mut inner = beside(&project, std::env::current_exe().unwrap());
    inner
        .args(["--ignored", "--exact", "serve::server::library_in_a_project"])
        .env("LIBRARY_STORE", project.store());
    crate::support::Finished::from(inner.output().unwrap()).exits(0).says("1 passed");
    assert_eq!(events(&project, "library", "call").len(), 3);
}

#[test]
#[ignore = "run by the test above"]
fn library_in_a_project() {
    let Some(store) = std::env::var_os("LIBRARY_STORE") else { return };
    let work = move || {
        let sprag = Sprag::with_command(store.as_ref(), ".".as_ref(), SPRAG.as_ref()).unwrap();
        let episode = sprag.episode("library");
        let verdict = |input| episode.judge("2", "refund", input, true).unwrap().map(|block| block.verdict);
        assert_eq!(verdict(json!({"order": 1})), Some(Level::Deny));
        assert_eq!(verdict(json!({"order": 2, "amount": 500})), Some(Level::Ask));
        episode.close().unwrap();
        let report = sprag.propose(demo("no-refunds.rs").as_ref(), &[]).unwrap();
        assert_eq!(
            (report.decision, report.authority),
            (Decision::Admitted, Some(sprag_api::Authority::Provisional))
        );
    };
    std::thread::Builder::new().stack_size(THREAD_STACK_BYTES).spawn(work).unwrap().join().unwrap();
}
