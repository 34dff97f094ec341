//! The proxy before a server that speaks Streamable HTTP.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use serde_json::json;

use super::peers::python;
use super::rig::{Lines, Process, careful, events, outcome, tool_call};
use crate::support::{Project, SPRAG, repository};

#[test]
fn the_official_client_works_with_the_official_server_in_both_revisions() {
    let project = careful();
    python(&project, &[&repository("tests/serve/remote/drive.py"), SPRAG]).exits(0);
    assert_eq!(project.json(&["status"], 0)["episodes"]["calls"], 4 * 6 + 2);
}

/// A server that gives these responses in turn, each on a connection of its own, and the heads of the requests.
fn scripted(responses: &[&str]) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp?key=made-up", listener.local_addr().unwrap());
    let (responses, (heard, heads)) = (Vec::from_iter(responses.iter().map(ToString::to_string)), channel());
    std::thread::spawn(move || {
        for response in responses {
            let mut stream = BufReader::new(listener.accept().unwrap().0);
            let mut head = String::new();
            while stream.read_line(&mut head).unwrap() > 2 {}
            let length = head.lines().find_map(|line| line.strip_prefix("Content-Length: "));
            stream.read_exact(&mut vec![0; length.map_or(0, |length| length.parse().unwrap())]).unwrap();
            _ = heard.send(head);
            let response = response.replacen('\n', "\r\nConnection: close\r\n", 1);
            stream.get_mut().write_all(format!("HTTP/1.1 {response}").as_bytes()).unwrap();
        }
    });
    (url, heads)
}

fn proxy(project: &Project, url: &str) -> (Process, Lines) {
    Process::start(&mut project.command(&["mcp", "proxy", "--episode", "e", "--url", url]))
}

#[test]
fn a_broken_stream_is_resumed_and_the_call_is_not_sent_again() {
    let stream = "200 OK\nContent-Type: text/event-stream\r\n\r\n";
    let done = "data: {\"id\": 1,\ndata: \"result\": {\"content\": [{\"text\": \"Done.\"}]}}\n\n";
    let (url, heads) =
        scripted(&[&format!("{stream}id: 7\nretry: 1\ndata:\n\n"), &format!("{stream}{done}")]);
    let project = careful();
    let (_proxy, mut client) = proxy(&project, &url);
    assert_eq!(outcome(&client.ask(tool_call(1, "refund", json!({"order": 1})))), Ok("Done."));
    let heads = Vec::from_iter(heads);
    assert!(
        heads[0].starts_with("POST") && heads[1].starts_with("GET") && heads[1].contains("Last-Event-ID: 7")
    );
}

#[test]
fn a_call_without_an_answer_fails_with_the_cause_and_is_recorded_as_failed() {
    let (elsewhere, strays) = scripted(&["200 OK\n\r\n"]);
    let redirect = format!("307 Temporary Redirect\nLocation: {elsewhere}\r\n\r\n");
    let cases = [
        ("401 Unauthorized\n\r\n{\"error\": \"invalid_token\"}", "--header"),
        (&*redirect, "redirects to"),
        ("200 OK\nContent-Type: text/html\r\n\r\n<p>", "no MCP message"),
        ("200 OK\nContent-Type: text/event-stream\r\n\r\n", "closed the stream"),
        (
            "400 Bad Request\n\r\n{\"id\": null, \"error\": {\"code\": 1, \"message\": \"Not now.\"}}",
            "Not now.",
        ),
    ];
    let project = careful();
    let (mut process, mut client) = proxy(&project, &scripted(&cases.map(|(response, _)| response)).0);
    // By the last call the server has gone.
    for (id, cause) in cases.iter().map(|(_, cause)| *cause).chain(["no answer from"]).enumerate() {
        let response = client.ask(tool_call(id, "refund", json!({"order": 1})));
        let message = response["error"]["message"].as_str().unwrap_or_else(|| panic!("{response}"));
        assert!(
            response["id"] == id && message.contains(cause) && !message.contains("made-up"),
            "{response}"
        );
    }
    drop(client);
    assert_eq!(process.status(), Some(0));
    let results = events(&project, "e", "result");
    assert!(results.len() == 6 && results.iter().all(|result| result["failed"] == true), "{results:?}");
    assert!(strays.try_recv().is_err());
}

#[test]
fn a_mistyped_address_or_header_is_refused_without_repeating_a_token() {
    let project = Project::new();
    project.run(&["mcp", "proxy", "http://127.0.0.1:1/mcp"]).exits(1).says("--url");
    project.run(&["mcp", "proxy", "--url", "localhost:1"]).exits(1).says("needs an address");
    let refused = project.run(&["mcp", "proxy", "--url", "http://127.0.0.1:1", "--header", "Bearer made-up"]);
    assert!(!refused.exits(1).says("Name: value").stderr.contains("made-up"));
}
