//! A session of hook payloads, one a line, as each host would be understood to have sent it.
#![no_main]

#[path = "shared/json.rs"]
mod json;
#[path = "shared/served.rs"]
mod served;

use libfuzzer_sys::fuzz_target;
use serde_json::{Value, json};
use sprag_hosts::{Answer, Event, Host, Payload, Reply, read_payload};
use sprag_serve::Request;
use sprag_serve::http::{Operation, decode};

/// Whether `host` reads the line as an event. A call can be denied, and a byte-order mark changes nothing.
fn is_event(line: &[u8], host: Host) -> bool {
    let Ok(raw) = read_payload(line) else { return false };
    if line.starts_with(b"{") {
        assert_eq!(read_payload(&[b"\xef\xbb\xbf\r\n", line].concat()[..]).unwrap().get(), raw.get());
    }
    let Ok(Some(payload)) = Payload::parse(raw.get(), host, |_, _| {}) else { return false };
    if let Event::Call(..) = payload.event {
        let denial = Reply::from(Answer::Deny("the reason".into()));
        assert!(
            denial.render(payload.host, payload.stage, payload.channel).to_string().contains("the reason")
        );
    }
    true
}

fuzz_target!(|bytes: &[u8]| {
    let lines = || bytes.split(|&byte| byte == b'\n');
    let events_for = |host: &&Host| lines().filter(|line| is_event(line, **host)).count();
    let turn = bytes.len() % Host::ALL.len();
    let host = Host::ALL[turn..].iter().chain(&Host::ALL[..turn]).max_by_key(events_for).unwrap();
    if events_for(&host) == 0 {
        return;
    }
    served::with_service(|service| {
        for line in lines() {
            // This way in drops the path of a transcript, which could name any file of the machine.
            let body = json!({"host": host.as_str(), "payload": String::from_utf8_lossy(line)}).to_string();
            let Ok(Operation::Shared(Request::Hook { payload, .. })) = decode("hook", body.as_bytes()) else {
                continue;
            };
            let is_readable = Payload::parse(&payload, *host, |_, _| {}).is_ok();
            match sprag_api::hook::answer_served(service, host.as_str(), false, &payload) {
                Ok(reply) => assert!(matches!(reply, Value::Object(_) | Value::Array(_))),
                Err(error) => assert!(!is_readable, "{error:#}"),
            }
        }
    });
});
