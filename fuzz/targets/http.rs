//! The bodies of HTTP requests, one a line, with the clients' histories that they carry.
#![no_main]

#[path = "shared/json.rs"]
mod json;
#[path = "shared/served.rs"]
mod served;

use libfuzzer_sys::fuzz_target;
use sprag_serve::http::{OPERATIONS, Operation, decode};
use sprag_serve::{Request, Service};

/// A request that is read means the same when it is written and read again.
fn request(op: &str, body: &[u8]) -> Option<Request> {
    let Operation::Shared(request) = decode(op, body).ok()? else { return None };
    let written = serde_json::to_value(&request).unwrap();
    let Operation::Shared(again) = decode(op, written.to_string().as_bytes()).unwrap() else { panic!() };
    assert_eq!(serde_json::to_value(again).unwrap(), written);
    Some(request)
}

fuzz_target!(|bytes: &[u8]| {
    let bodies = bytes.split(|&byte| byte == b'\n');
    let requests: Vec<_> =
        bodies.flat_map(|body| OPERATIONS.iter().filter_map(move |op| request(op, body))).collect();
    if !requests.is_empty() {
        served::with_service(|service| requests.into_iter().for_each(|request| _ = service.answer(request)));
    }
});
