//! Guests that try to use up time, memory or the host. Honest guests with large inputs do not fault.

use std::sync::Arc;

use serde_json::{Value, json};
use sprag_files::{Folder, Policy, Recorder};
use sprag_model::FaultKind::*;

use super::rig::*;
use super::template::{Wat, body, component, module};

const LOOP: &str = "(loop (br 0))";

#[test]
fn an_endless_loop_runs_out_of_fuel_wherever_it_is() {
    for guest in [
        body(LOOP),
        module("(func $start (loop (br 0))) (start $start)"),
        Wat { realloc: LOOP, ..body("(call $tool (i32.const 0) (i32.const 64))") },
        Wat { post_return: LOOP, ..Wat::default() },
        body("(loop (memory.fill (i32.const 0) (i32.const 0) (i32.const 2000000)) (br 0))"),
    ] {
        assert_fault(&guest.judge(), Fuel, "fuel");
    }
}

#[test]
fn endless_recursion_faults_on_either_stack() {
    assert_fault(&body("(drop (call $body))").judge(), Stack, "recursion");
    assert_fault(&unruly("recurse"), Trap, "recursion");
}

#[test]
fn memory_is_capped_however_it_is_asked_for() {
    assert_fault(&unruly("allocate"), Memory, "64 MiB");
    assert_fault(&module("(memory 16384)").judge(), Memory, "64 MiB");
    assert_fault(&body("(drop (memory.grow (i32.const 65000)))").judge(), Memory, "64 MiB");
    let growing =
        Wat { module: "(table 1 funcref)", ..body("(drop (table.grow (ref.null func) (i32.const 300000)))") };
    assert_fault(&growing.judge(), Memory, "table");
}

#[test]
fn growth_past_a_declared_maximum_fails_as_wasm_says() {
    let grow = "(if (i32.ne (memory.grow $small (i32.const 5)) (i32.const -1)) (then unreachable))";
    printed(Wat { module: "(memory $small 1 2)", ..body(grow) }.judge());
}

#[test]
fn memories_and_instances_count_together() {
    printed(module("(memory 600)").judge());
    assert_fault(&module("(memory 600) (memory 600)").judge(), Memory, "64 MiB");
    let (cores, nested) =
        ("(core instance (instantiate $m))".repeat(15), "(instance (instantiate $c))".repeat(15));
    assert_fault(
        &component(&format!("(component $c (core module $m) {cores}) {nested}")).judge(),
        Memory,
        "instance",
    );
}

#[test]
fn time_is_virtual() {
    assert_eq!(printed(unruly("sleep an hour")), "3600\n");
    assert_fault(&unruly("sleep for ever"), Time, "sleep");
    assert_eq!(printed(unruly("spin")), "19999\n");
}

#[test]
fn nothing_waits_on_an_empty_or_huge_poll_or_on_input() {
    assert_fault(
        &body("(call $poll (i32.const 0) (i32.const 0) (i32.const 64))").judge(),
        Handles,
        "0 things",
    );
    let huge = "(drop (call $timer (i64.const 0)))
        (loop (i32.store offset=8192 (local.get $n) (i32.const 1))
              (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 4))) (i32.const 400000))))
        (call $poll (i32.const 8192) (i32.const 100000) (i32.const 64))";
    assert_fault(&body(huge).judge(), Handles, "limit");
    assert_eq!(printed(unruly("read stdin")), "0\n");
}

#[test]
fn host_calls_have_a_budget() {
    assert_fault(
        &body("(call $random (i64.const 0x100000000) (i32.const 64))").judge(),
        HostCalls,
        "too much",
    );
    assert_fault(&unruly("read the clock for ever"), HostCalls, "too many");
}

#[test]
fn a_flood_of_output_is_cut_and_flagged() {
    let logs = printed(unruly("flood"));
    assert!(logs.len() < 66_000 && logs.starts_with("0 x") && logs.contains("\n99 x"));
    assert!(logs.contains("bytes of output left out]"));
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "it reads `/proc`")]
fn leaked_handles_fault_and_hold_nothing_of_the_host() {
    assert_fault(&body("(loop (drop (call $timer (i64.const 0))) (br 0))").judge(), Handles, "too many");
    let own_resources = r#"(type $thing (resource (rep i32))) (core func $new (canon resource.new $thing))
        (core module $m (import "" "new" (func $new (param i32) (result i32)))
            (func $leak (loop (drop (call $new (i32.const 0))) (br 0))) (start $leak))
        (core instance (instantiate $m (with "" (instance (export "new" (func $new))))))"#;
    assert_fault(&component(own_resources).judge(), Handles, "limit");

    let folder = folder_of(&[("a", "")]);
    let live = Arc::new(Recorder::new(Folder::open_ambient(folder.path()).unwrap(), Policy::default()));
    assert_fault(&judge(&**UNRULY, view("leak files"), Some(live.clone())).unwrap(), Handles, "too many");
    let open =
        std::fs::read_dir("/proc/self/fd").unwrap().filter_map(|entry| entry.ok()?.path().read_link().ok());
    let folder = folder.path().canonicalize().unwrap();
    assert_eq!(open.filter(|path| path.starts_with(&folder)).collect::<Vec<_>>(), [folder]);
}

fn after_results(tool: &str, outputs: impl Iterator<Item = Value>) -> String {
    let exchange = |output: Value| {
        [call("get", json!({"id": 7})), json!({"type": "result", "output": output.to_string()})]
    };
    let events = outputs.flat_map(exchange).chain([call(tool, Value::Null)]).collect();
    printed(judge(&**UNRULY, last_call(events), None).unwrap())
}

#[test]
fn limits_grow_with_the_episode() {
    let row = |number: u32| json!({"id": number, "at": [1.5, 2.5], "tag": "a"});
    assert_eq!(after_results("scan", (0..10_000).map(row)), "10000\n");
    assert_eq!(after_results("scan", [(0..270_000).map(row).collect()].into_iter()), "1\n");
    assert_eq!(after_results("search", [(0..30_000).map(row).collect()].into_iter()), "false\n");
}

#[test]
fn limits_grow_with_the_files_that_are_read() {
    let text = "a line of text\n".repeat(400_000);
    let folder = folder_of(&[("a", &text), ("b", &text)]);
    let ran = judge(&**UNRULY, view("count lines"), Some(snapshot(folder.path()))).unwrap();
    assert!(ran.fuel > options().limits.wasm.fuel.base * 2);
    assert_eq!(printed(ran), "800000\n");
}
