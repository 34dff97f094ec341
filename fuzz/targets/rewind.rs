//! Rewinding: a generated module answers in a rewound instance as it does in a fresh one.
#![no_main]

#[path = "../../tests/conformance/generated.rs"]
mod generated;

use libfuzzer_sys::fuzz_target;
use sprag_sandbox::{Limits, Options, Purpose, Sandbox};

fuzz_target!(|input: &[u8]| {
    let cache = tempfile::tempdir().unwrap();
    let compiler = std::env::var_os("SPRAG_BIN").expect("`SPRAG_BIN` names the `sprag` program").into();
    let options = Options { cache: cache.path().into(), compiler, pool: Some(1), limits: Limits::default() };
    let rewinding = Sandbox::for_purpose(options.clone(), Purpose::Replay).unwrap();
    generated::compare(input, &rewinding, &Sandbox::new(options).unwrap());
});
