//! Guest sources that Sprag compiles itself, compiled natively too, so that the linter sees them and
//! their unit tests run.

macro_rules! guests {
    ($($name:ident = $path:literal),* $(,)?) => { $(#[path = $path] mod $name;)* };
}

guests! {
    always_pass = "fixtures/airline/always-pass.rs",
    basic_economy = "fixtures/airline/basic-economy.rs",
    deny_all = "fixtures/airline/deny-all.rs",
    look_up_first = "fixtures/airline/look-up-first.rs",
    no_cancel = "fixtures/airline/no-cancel.rs",
    restless = "fixtures/airline/restless.rs",
    three_at_most = "fixtures/airline/three-at-most.rs",
    writes_match = "fixtures/airline/writes-match.rs",
    counting = "conformance/guests/counting.rs",
    indexed = "fixtures/indexed.rs",
    workload_l = "../benches/rules/l.rs",
    workload_w = "../benches/rules/w.rs",
    demo_checker = "../host/cli/demo/refund-matches.rs",
    demo_loosened = "../host/cli/demo/loosened/refund-matches.rs",
    demo_broad = "../host/cli/demo/no-refunds.rs",
    demo_narrow = "../host/cli/demo/refund-once.rs",
    new_checker = "../host/cli/templates/rust/checker.rs",
    new_rule = "../host/cli/templates/rust/rule.rs",
}
