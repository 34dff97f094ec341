//! What an operator sees of a server, tells it, and does to it.

use serde_json::{Value, json};

use super::{AGENT, OPERATOR, Web, call, head, post};
use crate::live::agent::{merged, project_with};
use crate::serve::peers::python;
use crate::serve::rig::{Served, careful, events};
use crate::support::{Project, repository};

#[test]
fn the_description_is_true_of_the_running_server() {
    let project = careful();
    let web = Web::start(&project, &[]);
    let (script, url) = (repository("tests/serve/http/described.py"), format!("http://{}", web.address));
    let checked = python(&project, &[&script, &url, OPERATOR]).exits(0).json();
    assert_eq!(checked, json!(sprag_serve::http::OPERATIONS));
}

#[test]
fn each_block_is_counted_and_logged_without_its_secrets() {
    let project = project_with(&["as-told"]);
    let forbid = json!({"args": ["forbid", "git push", "--say", "Do not push.", "--name", "no-push"]});
    let secret = ["ghp", "_", &"aB3dE6gH9".repeat(4)].concat();
    let web = Web::start(&project, &[]);
    assert_eq!(web.ask("command", &forbid)["status"], 0);
    for id in 0..100 {
        web.ask("judge", &call("e\n\u{9b}", id, "act", json!({"do": "deny", "key": secret})));
    }
    web.ask("judge", &merged(call("f", 1, "act", json!({"do": "ask"})), json!({"can_ask": true})));
    for id in [2, 3] {
        web.ask("judge", &call("f", id, "Bash", json!({"command": "git push"})));
    }
    for (series, value) in [
        (r#"sprag_blocks_total{rule="as-told",verdict="deny",authority="firm",mode="enforce"}"#, 100),
        (r#"sprag_blocks_total{rule="as-told",verdict="ask",authority="firm",mode="enforce"}"#, 1),
        (r#"sprag_blocks_total{rule="no-push",verdict="deny",authority="provisional",mode="enforce"}"#, 1),
        (r#"sprag_insisted_total{rule="no-push"}"#, 1),
        (r#"sprag_calls_total{verdict="allow",mode="enforce"}"#, 1),
        (r#"sprag_requests_total{op="judge",status="200"}"#, 103),
        (r#"sprag_request_seconds_count{op="judge"}"#, 103),
        ("sprag_generation", 3),
    ] {
        assert_eq!(web.metric(series), value, "{series}");
    }
    let log = web.stop();
    let fields = ["event", "episode", "call", "id", "tool", "rule", "verdict", "authority", "generation"];
    assert_eq!(log.len(), 102);
    assert_eq!(
        json!(fields.map(|field| &log[101][field])),
        json!(["block", "f", 2, "2", "Bash", "no-push", "deny", "provisional", 3])
    );
    let all = json!(log).to_string();
    assert!(all.contains("Not with") && !all.contains(&secret[4..]) && !all.contains(AGENT));

    project.run(&["config", "set", "redact", "false"]).exits(0);
    let web = Web::start(&project, &["--shadow"]);
    assert_eq!(
        web.ask("judge", &call("g", 1, "act", json!({"do": "deny", "key": secret})))["block"],
        Value::Null
    );
    let log = web.stop();
    assert_eq!(json!([log[0]["mode"], log[0]["rule"], log[0]["reason"]]), json!(["shadow", "as-told", null]));
}

#[test]
fn only_the_operator_labels_an_episode_and_marks_a_running_one() {
    let project = Project::new();
    let web = Web::start(&project, &[]);
    web.ask("judge", &call("e", 1, "refund", json!({})));
    let label = |token, body: Value| web.connect().post(token, "label", &body).unwrap();
    for (token, body, status) in [
        (AGENT, json!({"episode": "e", "label": "pass"}), 403),
        (OPERATOR, json!({"episode": "other", "label": "pass"}), 404),
        (OPERATOR, json!({"episode": "e", "bad": [2]}), 422),
        (OPERATOR, json!({"episode": "e", "lable": "pass"}), 400),
    ] {
        assert_eq!(label(token, body).status, status);
    }
    let by_command = web.connect().post(OPERATOR, "command", &json!({"args": ["label", "e", "pass"]}));
    assert_eq!(by_command.unwrap().status, 422);
    assert_eq!(label(OPERATOR, json!({"episode": "e", "bad": [1]})).value()["bad"], json!([1]));
    web.ask("judge", &call("e", 2, "refund", json!({})));
    web.ask("close", &json!({"episode": "e"}));
    let labelled = label(OPERATOR, json!({"episode": "e", "label": "fail"})).value();
    assert_eq!(labelled, json!({"label": "fail", "bad": [1], "good": []}));
    assert_eq!(project.json(&["show", "e"], 0)["label"], "fail");
}

#[test]
fn health_follows_the_store() {
    let project = Project::new();
    let (web, store) = (Web::start(&project, &[]), project.store());
    let status = |request: String| web.connect().exchange(&request).unwrap().status;
    assert_eq!(status(head("GET /healthz", "", "")), 200);
    std::fs::rename(&store, store.with_extension("away")).unwrap();
    assert_eq!(status(head("GET /healthz", "", "")), 503);
    assert_eq!(status(post(AGENT, "judge", call("e", 1, "refund", json!({})))), 500);
}

#[test]
fn a_server_that_is_asked_to_end_answers_what_it_has_begun() {
    let project = Project::new();
    let mut web = Web::start(&project, &[]);
    let (mut idle, mut busy, body) =
        (web.connect(), web.connect(), call("e", 1, "refund", json!({})).to_string());
    idle.post(AGENT, "hello", &json!({"version": 1})).unwrap();
    let begun =
        head("POST /v1/judge", AGENT, &format!("Expect: 100-continue\r\nContent-Length: {}\r\n", body.len()));
    assert_eq!(busy.exchange(&begun).unwrap().status, 100);
    web.process.terminate();
    assert!(idle.receive().is_err());
    assert_eq!(busy.exchange(&body).unwrap().value(), json!({"block": null}));
    assert_eq!(web.process.status(), Some(0));
}

#[test]
fn a_request_that_its_retry_overtook_is_not_recorded_again() {
    let project = careful();
    let served = Served::start(&project);
    let mut lines = served.connect();
    let first = merged(call("e", 1, "refund", json!({"order": 1})), json!({"op": "judge", "issued": 1.5}));
    assert_eq!(lines.ask(merged(first.clone(), json!({"retry": true})))["ok"], json!({"block": null}));
    assert!(lines.ask(&first)["error"].as_str().unwrap().contains("judged already"));
    assert_eq!(lines.ask(merged(first, json!({"issued": 2.5})))["ok"], json!({"block": null}));
    lines.ask(json!({"op": "close", "episode": "e"}));
    assert_eq!(events(&project, "e", "call").len(), 2);
}

#[test]
fn an_episode_outlives_its_server_and_a_retry_doubles_nothing() {
    let project = careful();
    let again = |request: &Value| merged(request.clone(), json!({"retry": true}));
    let refund = |id| merged(call("e", id, "refund", json!({"order": 1})), json!({"op": "judge"}));
    let result = json!({"op": "result", "episode": "e", "id": "1", "output": "done"});
    // Each request has a server of its own, which is then killed.
    let by_http = |request: &Value| Web::start(&project, &[]).ask(request["op"].as_str().unwrap(), request);
    let by_socket = |request: &Value| {
        let served = Served::start(&project);
        served.connect().ask(request).get("ok").unwrap().clone()
    };
    assert_eq!(
        [by_http(&refund(1)), by_socket(&again(&refund(1)))],
        [json!({"block": null}), json!({"block": null})]
    );
    assert_eq!([by_socket(&result), by_http(&again(&result))], [Value::Null, Value::Null]);
    // The id is that of a call which has run, so this retry is of one that never arrived.
    let denied = by_http(&again(&refund(1)));
    assert_eq!((&denied["block"]["rule"], &by_socket(&again(&refund(1)))), (&json!("careful"), &denied));
    by_http(&json!({"op": "close", "episode": "e"}));
    assert_eq!(events(&project, "e", "call").len(), 2);
}
