//! The proxy in front of `cat`. Whatever reaches the server comes back, so the test plays both sides.

use serde_json::{Value, json};

use super::rig::{Lines, Process, careful, events, outcome, tool_call};
use crate::support::Project;

fn start(project: &Project) -> (Process, Lines) {
    Process::start(&mut project.command(&["mcp", "proxy", "--episode", "e", "--", "cat"]))
}

fn finish(mut process: Process, lines: Lines) {
    drop(lines);
    assert_eq!(process.status(), Some(0));
}

#[track_caller]
fn passes(lines: &mut Lines, message: &Value) {
    assert_eq!(&lines.ask(message), message);
}

fn response(id: impl Into<Value>, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "result": result})
}

fn said(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

fn stateless(mut request: Value, capabilities: Value) -> Value {
    request["params"]["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    });
    request
}

#[test]
fn lines_pass_byte_for_byte_and_results_reach_the_rules() {
    let project = careful();
    let (process, mut lines) = start(&project);
    for line in [
        "{ \"method\":\"x/new\", \"id\":\"a\", \"params\":{\"n\":1.50,\"big\":123456789012345678901234567890} }\r",
        r#"{"params": {"arguments": {"order": 1}, "name": "refund"}, "method": "tools\/call", "id": 1}"#,
    ] {
        assert_eq!(lines.send(line).raw(), format!("{line}\n"));
    }
    passes(&mut lines, &response(1, said("refunded")));
    let denial = lines.ask(stateless(tool_call(1, "refund", json!({"order": 1})), json!({})));
    assert_eq!(outcome(&denial), Err("careful: This order was refunded already."));
    assert_eq!((&denial["id"], &denial["result"]["resultType"]), (&json!(1), &json!("complete")));
    finish(process, lines);
    assert_eq!(events(&project, "e", "result")[0]["output"], "refunded");
}

#[test]
fn what_could_be_read_in_two_ways_is_refused() {
    let project = Project::new();
    let (process, mut lines) = start(&project);
    let call = tool_call(1, "refund", json!({}));
    assert_eq!(lines.ask(json!([call]))[0]["error"]["code"], -32600);
    passes(&mut lines, &json!({"id": 9, "method": "ping"}));
    for line in [
        r#"{"method": "tools/call", "params": {"name": "refund"}}"#,
        r#"{"id": null, "method": "tools/call", "params": {"name": "refund"}}"#,
        r#"{"id": 9, "method": "tools/call", "params": {"name": "refund"}}"#,
        r#"{"id": 1, "method": "tools/call", "method": "ping"}"#,
        r#"{"id": 1, "method": "ping", "Method": "tools/call"}"#,
        r#"{"id": 1, "method": ["tools/call"], "params": {"name": "refund"}}"#,
        r#"{"id": 1, "method": "tools/call", "params": {"name": "a", "arguments": {"n": 1, "n": 2}}}"#,
        r#"{"id": 1, "method": "tools/call", "params": {"name": "a", "arguments": "{}"}}"#,
        &format!("{{\"method\": \"ping\", \"pad\":\r{call}\r}}"),
        &format!("{{}} {call}"),
        &"[".repeat(1_000),
    ] {
        assert!(lines.ask(line)["error"]["code"].is_i64(), "{line}");
    }
    finish(process, lines);
    assert_eq!(project.json(&["status"], 0)["episodes"]["calls"], 0);
}

#[test]
fn with_a_handshake_a_call_is_held_until_the_person_answers() {
    let project = careful();
    let (process, mut lines) = start(&project);
    let large = |id: u32| tool_call(id, "refund", json!({"order": id, "amount": 500}));
    assert_eq!(outcome(&lines.ask(large(1))), Err("careful: A person should see this."));
    passes(
        &mut lines,
        &json!({"id": 0, "method": "initialize", "params": {"capabilities": {"elicitation": {}}}}),
    );
    let answer = |question: &Value, action| response(question["id"].clone(), json!({"action": action}));

    let question = lines.ask(large(2));
    assert_eq!(question["method"], "elicitation/create");
    assert_eq!(lines.ask(answer(&question, "accept")), large(2));
    let question = lines.ask(large(3));
    assert!(outcome(&lines.ask(answer(&question, "decline"))).unwrap_err().contains("did not approve"));

    let question = lines.ask(large(4));
    let cancelled = lines.ask(json!({"method": "notifications/cancelled", "params": {"requestId": 4}}));
    assert_eq!(cancelled["params"]["requestId"], question["id"]);
    passes(lines.send(answer(&question, "accept")), &json!({"method": "the/next"}));
    finish(process, lines);
}

#[test]
fn without_a_handshake_an_approval_is_good_once_and_a_retry_counts_once() {
    let project = careful();
    let (process, mut lines) = start(&project);
    let call = |id: u32, amount: u32| {
        stateless(tool_call(id, "refund", json!({"amount": amount})), json!({"elicitation": {"form": {}}}))
    };
    let retry = |mut request: Value, asked: &Value| {
        request["params"]["requestState"] = asked["result"]["requestState"].clone();
        request["params"]["inputResponses"] = json!({"sprag": {"action": "accept"}});
        request
    };
    let asked = lines.ask(call(1, 500));
    assert!(outcome(&lines.ask(retry(call(2, 900), &asked))).is_err());
    let asked = lines.ask(call(3, 500));
    assert_eq!(lines.ask(retry(call(4, 500), &asked)), call(4, 500));
    assert!(outcome(&lines.ask(retry(call(5, 500), &asked))).is_err());

    let by_the_server = response(4, json!({"resultType": "input_required", "requestState": "its own"}));
    passes(&mut lines, &by_the_server);
    passes(&mut lines, &retry(call(6, 500), &by_the_server));
    passes(&mut lines, &response(6, said("refunded")));
    finish(process, lines);
    assert_eq!((events(&project, "e", "call").len(), events(&project, "e", "result").len()), (2, 1));
}

#[test]
fn a_task_is_recorded_when_it_ends() {
    let project = Project::new();
    let (process, mut lines) = start(&project);
    for message in [
        tool_call(1, "build", json!({})),
        response(1, json!({"task": {"taskId": "t", "status": "working"}})),
        json!({"id": 2, "method": "tasks/get", "params": {"taskId": "t"}}),
        response(2, json!({"taskId": "t", "status": "completed"})),
        json!({"id": 3, "method": "tasks/result", "params": {"taskId": "t"}}),
        response(3, said("built")),
    ] {
        passes(&mut lines, &message);
    }
    finish(process, lines);
    assert_eq!(events(&project, "e", "result")[0]["output"], "built");
}

#[test]
fn a_client_that_leaves_while_a_guest_runs_ends_the_proxy_cleanly() {
    let project = careful();
    let (process, mut lines) = start(&project);
    lines.send(tool_call(1, "spin", json!({})));
    finish(process, lines);
    assert_eq!(events(&project, "e", "call")[0]["blocked"]["verdict"], "deny");
}

#[test]
fn a_lost_store_blocks_calls_and_a_server_that_ends_gives_its_status() {
    let project = Project::new();
    project.run(&["mcp", "proxy", "--", "sh", "-c", "exit 5"]).exits(5);
    let (_process, mut lines) = start(&project);
    passes(&mut lines, &json!({"method": "started"}));
    std::fs::remove_dir_all(project.store()).unwrap();
    assert!(outcome(&lines.ask(tool_call(1, "a", json!({})))).unwrap_err().contains("could not be judged"));
}

#[test]
fn a_refusal_has_the_requests_id_wherever_that_can_be_read() {
    let project = Project::new();
    let (process, mut lines) = start(&project);
    let nested =
        |depth| tool_call(7, "a", json!({"in": (3..depth).fold(json!(0), |inner, _| json!([inner]))}));
    assert_eq!(lines.ask(nested(128))["id"], 7);
    assert_eq!(lines.ask(r#"{"method": "tools/call", "params": {"name": "\ud83d"}, "id": 7}"#)["id"], 7);
    passes(&mut lines, &nested(127));
    let too_long = lines.ask("x".repeat(64 << 20));
    assert_eq!(too_long["error"]["message"], "a message may have at most 64 MiB");
    assert_eq!(too_long.get("id"), None);
    finish(process, lines);
}

#[test]
fn a_result_of_an_unknown_type_is_no_success() {
    let project = Project::new();
    let (process, mut lines) = start(&project);
    passes(&mut lines, &tool_call(1, "build", json!({})));
    passes(&mut lines, &response(1, json!({"resultType": "queued"})));
    finish(process, lines);
    assert_eq!(events(&project, "e", "result")[0]["failed"], true);
}

#[test]
fn a_result_that_was_cut_within_a_character_is_recorded() {
    let project = Project::new();
    project.write("reply", r#"{"id": 1, "result": {"content": [{"type": "text", "text": "cut \ud83d"}]}}"#);
    let proxy = ["mcp", "proxy", "--episode", "e", "--", "sh", "-c", "read -r call; cat reply"];
    project.pipe(&proxy, tool_call(1, "read", json!({})).to_string()).exits(0).says(r"cut \ud83d");
    let result = &events(&project, "e", "result")[0];
    assert_eq!((&result["output"], &result["failed"]), (&json!("cut \u{fffd}"), &json!(false)));
}

fn handshake(revision: &str) -> Value {
    let params = json!({"protocolVersion": revision, "capabilities": {"elicitation": {}}});
    json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params})
}

#[test]
fn each_call_of_a_batch_is_judged_and_the_responses_go_back_together() {
    let project = careful();
    let (process, mut lines) = start(&project);
    passes(&mut lines, &handshake("2025-03-26"));
    passes(&mut lines, &response(0, json!({"protocolVersion": "2025-03-26"})));
    let refund =
        |id: u32, order: u32, amount: u32| tool_call(id, "refund", json!({"order": order, "amount": amount}));
    passes(&mut lines, &refund(1, 1, 5));
    passes(&mut lines, &response(1, said("refunded")));

    let (note, never_answered) = (json!({"method": "notifications/x"}), json!({"id": 5, "method": "ping"}));
    lines.send(json!([refund(2, 1, 5), refund(3, 3, 5), note, refund(4, 4, 500), never_answered, 7]));
    // The proxy's own question does not pass through the server, so it may overtake the other lines.
    let (questions, forwarded): (Vec<_>, Vec<_>) =
        (0..4).map(|_| lines.read()).partition(|line| line["method"] == "elicitation/create");
    assert_eq!(forwarded, [refund(3, 3, 5), note, never_answered]);
    lines.send(response(questions[0]["id"].clone(), json!({"action": "decline"})));
    passes(&mut lines, &json!({"method": "notifications/cancelled", "params": {"requestId": 5}}));

    let replies = lines.ask(response(3, said("three")));
    let ids: Vec<_> = replies.as_array().unwrap().iter().map(|reply| reply["id"].as_u64()).collect();
    assert_eq!(ids, [Some(2), None, Some(4), Some(3)]);
    assert_eq!(outcome(&replies[0]), Err("careful: This order was refunded already."));
    assert_eq!((&replies[1]["error"]["code"], outcome(&replies[3])), (&json!(-32600), Ok("three")));
    finish(process, lines);
    assert_eq!(events(&project, "e", "result").last().unwrap()["output"], "three");
}

#[test]
fn sprags_own_server_takes_batches_in_the_revision_that_has_them() {
    let project = Project::new();
    project.write("a.txt", "A");
    let batch = json!([tool_call(1, "read_file", json!({"path": "a.txt"})), {"method": "x"}, {"id": 2, "method": "ping"}]);
    for (revision, is_taken) in [("2025-03-26", true), ("2025-06-18", false)] {
        let (process, mut lines) = Process::start(&mut project.command(&["mcp", "files", "."]));
        assert_eq!(lines.ask(handshake(revision))["result"]["protocolVersion"], revision);
        let replies = lines.ask(&batch);
        match is_taken {
            true => assert_eq!((outcome(&replies[0]), &replies[1]), (Ok("A"), &response(2, json!({})))),
            false => assert_eq!(replies[0]["error"]["code"], -32600),
        }
        finish(process, lines);
    }
}

#[test]
fn a_result_within_a_servers_batch_is_recorded() {
    let project = Project::new();
    let batch = json!([{"method": "notifications/progress"}, response(1, said("built"))]).to_string();
    project.write("reply", &batch);
    let proxy = ["mcp", "proxy", "--episode", "e", "--", "sh", "-c", "read -r call; cat reply"];
    project.pipe(&proxy, tool_call(1, "build", json!({})).to_string()).exits(0).says(&batch);
    assert_eq!(events(&project, "e", "result")[0]["output"], "built");
}
