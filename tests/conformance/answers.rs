//! Guests that give no answer, or a bad one.

use serde_json::json;
use sprag_model::FaultKind::*;
use sprag_model::{Fraction, Kind, MAX_REASON_CHARS, Manifest, Verdict};

use super::rig::*;
use super::template::{Wat, body, module};
use crate::support::{Project, episode};

#[test]
fn a_guest_that_dies_never_passes() {
    let panicked =
        judge(&**UNRULY, last_call(vec![call("panic with", json!("no such\nreservation"))]), None).unwrap();
    assert_fault(&panicked, Trap, "unruly.rs:");
    assert_fault(&panicked, Trap, ": no such\nreservation");
    assert_fault(&unruly("exit"), Trap, "exited with code 0");
    let aborted = unruly("print and abort");
    assert_fault(&aborted, Trap, "");
    assert_eq!(aborted.logs, "PASS\n");
}

#[test]
fn deeply_nested_json_is_a_fault_of_the_guest_that_parses_it() {
    let view = last_call(vec![call("parse", json!("[".repeat(100_000)))]);
    assert_fault(&judge(&**UNRULY, view, None).unwrap(), Trap, "recursion limit");
}

/// Denies, with the `length` bytes at address 64 as the reason.
fn deny_with(length: u32) -> String {
    format!(
        "(i32.store (i32.const 32) (i32.const 64)) (i32.store (i32.const 36) (i32.const {length})) (call $deny (i32.const 32))"
    )
}

#[test]
fn a_huge_answer_is_refused_before_it_is_copied() {
    assert_fault(&body(&deny_with(1 << 30)).judge(), BadResult, "out of bounds");
    let grown = format!("(drop (memory.grow (i32.const 800))) {}", deny_with(50 << 20));
    assert_fault(&body(&grown).judge(), BadResult, "too much data");

    let aliased = "(i32.store (i32.const 8) (i32.const 64)) (i32.store (i32.const 12) (i32.const 10000))
        (loop (i64.store offset=64 (local.get $n) (i64.const 0x00100000_00100000))
              (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 8))) (i32.const 80000))))";
    assert_fault(&body(aliased).load().describe().unwrap(), BadResult, "too much data");
    assert_good_rule_runs(&SANDBOX);
}

#[test]
fn a_malformed_answer_is_a_fault() {
    let not_utf8 = Wat { module: r#"(data (i32.const 64) "\ff")"#, body: &deny_with(1), ..Wat::default() };
    assert_fault(&not_utf8.judge(), BadResult, "utf-8");
    assert_fault(&module(r#"(data (i32.const 4) "\09")"#).judge(), BadResult, "discriminant");

    let score = |value| {
        let set =
            format!("(i32.store (i32.const 8) (i32.const 1)) (f64.store (i32.const 16) (f64.const {value}))");
        body(&set).load().check(view("any"), None).unwrap()
    };
    assert_fault(&score("nan"), BadResult, "NaN");
    assert_fault(&score("1.5"), BadResult, "1.5");
    assert_eq!(score("0.25").answer.unwrap().value, Fraction::new(0.25));
}

#[test]
fn a_manifest_is_checked() {
    assert_eq!(
        UNRULY.describe().unwrap().answer,
        Ok(Manifest { workspace: true, ..Manifest::of(Kind::Rule) })
    );
    let empty_name = module(r#"(data (i32.const 8) "\40\00\00\00\01")"#);
    assert_fault(&empty_name.load().describe().unwrap(), BadResult, "`tools` is not a name");
    let curious = body("(call $tool (i32.const 0) (i32.const 64))");
    assert_fault(&curious.load().describe().unwrap(), Trap, "describing itself");
}

#[test]
fn a_long_reason_is_clipped() {
    let view = last_call(vec![call("deny", json!("ä".repeat(9_000)))]);
    let clipped = "ä".repeat(MAX_REASON_CHARS - 1) + "…";
    assert_eq!(judge(&**UNRULY, view, None).unwrap().answer, Ok(Verdict::Deny(clipped)));
}

#[test]
fn terminal_escapes_in_a_reason_or_a_fault_are_shown_inert() {
    let project = Project::new();
    let escapes = json!("before\u{1b}[2Jafter");
    project
        .import(["deny", "panic with"].map(|tool| episode(tool, Some("pass"), &[(tool, escapes.clone())])));
    let shown = project.write("unruly.wasm", &*UNRULY_WASM).run(&["replay", "unruly.wasm"]).exits(3);
    assert_eq!(shown.stdout.matches("before\\u{1b}[2Jafter").count(), 2, "{}", shown.stdout);
    assert!(!(shown.stdout + &shown.stderr).contains('\u{1b}'));
}
