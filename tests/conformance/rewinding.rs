//! No guest can tell a rewound instance from a fresh one.

use std::io::{Read, Seek};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use sprag_model::{Guest, Verdict};
use sprag_sandbox::{Options, Purpose, Sandbox, Spares};

use super::generated;
use super::rig::*;
use super::template::{Wat, body, component};

/// Without a pool, every instance is fresh.
static FRESH: LazyLock<Sandbox> =
    LazyLock::new(|| Sandbox::new(Options { pool: None, ..options() }).unwrap());

fn sandbox_for(purpose: Purpose) -> Sandbox {
    Sandbox::for_purpose(Options { pool: Some(1), ..options() }, purpose).unwrap()
}

/// How many instances were made to be rewound during `work`.
pub fn instances_kept(work: impl FnOnce()) -> usize {
    let log = Arc::new(tempfile::tempfile().unwrap());
    let listener = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_writer(log.clone());
    tracing::subscriber::with_default(listener.finish(), work);
    let mut said = String::new();
    (&*log).rewind().and_then(|()| (&*log).read_to_string(&mut said)).unwrap();
    said.matches("keeping an instance").count()
}

/// It traps if `changed` is not zero as it starts, and does `change` if the tool is called `change`.
fn probe(changed: &str, change: &str) -> String {
    format!(
        "(if {changed} (then unreachable))
         (call $tool (i32.const 0) (i32.const 64))
         (if (i32.eq (i32.load (i32.const 68)) (i32.const 6)) (then {change}))"
    )
}

/// Runs it often, changing its state now and then, and says whether an instance was ever kept.
#[track_caller]
fn answers_as_if_fresh(wasm: &[u8]) -> bool {
    let sandbox = sandbox_for(Purpose::Replay);
    let (guest, fresh) = (load(&sandbox, wasm).unwrap(), load(&FRESH, wasm).unwrap());
    let run =
        |guest: &dyn Guest, tool| guest.judge(view(tool), None).map(|ran| (ran.answer, ran.fuel)).unwrap();
    let [calm, changing] = ["calm", "change"].map(|tool| (tool, run(&*fresh, tool)));
    assert_eq!(calm.1.0, Ok(Verdict::Allow));

    let kept = instances_kept(|| {
        // The calm stretch is long enough for idle pages to become read-only again.
        for number in 0..700 {
            let (tool, expected) = if matches!(number, 40 | 41 | 600..=610) { &changing } else { &calm };
            assert_eq!(&run(&*guest, tool), expected, "run {number}");
        }
    });
    kept > 0
}

#[test]
fn generated_modules_answer_as_if_fresh() {
    let (sandbox, mut random) = (sandbox_for(Purpose::Replay), fastrand::Rng::with_seed(1));
    let kept = instances_kept(|| {
        for _ in 0..40 {
            generated::compare(&(0..200).map(|_| random.u8(..)).collect::<Vec<_>>(), &sandbox, &FRESH);
        }
    });
    assert!(kept >= 20, "only {kept} of the modules were rewound");
}

#[test]
fn only_replay_rewinds() {
    let store = tempfile::tempdir().unwrap();
    let live = Purpose::Live { kept: store.path().join("runtime"), may_build: false };
    for (purpose, expected) in [(Purpose::Replay, 1), (Purpose::Fresh, 0), (live, 0)] {
        let guest = load(&sandbox_for(purpose), &Wat::default().bytes()).unwrap();
        assert_eq!(instances_kept(|| (0..100).for_each(|_| _ = guest.judge(view("calm"), None))), expected);
    }
}

#[test]
fn spare_instances_are_new_and_never_fill_the_pool() {
    let (store, spares) = (tempfile::tempdir().unwrap(), Spares::default());
    let sandbox =
        sandbox_for(Purpose::Resident { kept: store.path().join("runtime"), spares: spares.clone() });
    let items = "(global $g (mut i32) (i32.const 0))";
    let judge = probe("(global.get $g)", "(global.set $g (i32.const 1))");
    let wasm = Wat { module: items, ..body(&judge) }.bytes();
    let run =
        |guest: &dyn Guest| guest.judge(view("change"), None).map(|ran| (ran.answer, ran.fuel)).unwrap();
    let expected = run(&*load(&FRESH, &wasm).unwrap());
    let guests: Vec<_> = (0..70).map(|_| load(&sandbox, &wasm).unwrap()).collect();
    for _ in 0..3 {
        guests.iter().chain(&guests).for_each(|guest| assert_eq!(run(&**guest), expected));
        assert_eq!(spares.make_all(), 48);
    }
}

#[test]
fn memory_and_globals_are_put_back() {
    let large = "(func $grow (drop (memory.grow (i32.const 200)))) (start $grow)";
    let far = "(i32.load (i32.const 2000000))";
    for (items, changed, change) in [
        ("(global $g (mut i32) (i32.const 0))", "(global.get $g)", "(global.set $g (i32.const 1))"),
        (
            "(global $g (mut i64) (i64.const 1)) (func $s (global.set $g (i64.const 7))) (start $s)",
            "(i64.ne (global.get $g) (i64.const 7))",
            "(global.set $g (i64.const 1))",
        ),
        ("", "(i64.ne (i64.load (i32.const 0)) (i64.const 0))", ""),
        ("", far, "(i32.store (i32.const 2000000) (i32.const 1))"),
        ("", "(i32.load (i32.const 1048576))", "(i64.store (i32.const 1048572) (i64.const -1))"),
        (
            r#"(data (i32.const 2000000) "\00x")"#,
            "(i32.load8_u (i32.const 2000000))",
            "(memory.copy (i32.const 2000000) (i32.const 2000001) (i32.const 1))",
        ),
        // The host does the writing.
        ("", far, "(call $tool (i32.const 0) (i32.const 2000000))"),
        // More pages than are followed.
        (
            large,
            "(i32.load (i32.const 14000000))",
            "(memory.fill (i32.const 100) (i32.const 1) (i32.const 14000000))",
        ),
        // These end the instance.
        ("", "(i32.ne (memory.size) (i32.const 32))", "(drop (memory.grow (i32.const 1)))"),
        ("", far, "(i32.store (i32.const 2000000) (i32.const 1)) unreachable"),
        ("", "(i32.const 0)", "(i32.store (i32.const 2097152) (i32.const 1))"),
        ("", "(i32.const 0)", "(if (i32.ne (call $timer (i64.const 0)) (i32.const 1)) (then unreachable))"),
    ] {
        assert!(
            answers_as_if_fresh(&Wat { module: items, ..body(&probe(changed, change)) }.bytes()),
            "{change}"
        );
    }
}

#[test]
fn a_component_with_other_state_always_gets_a_fresh_instance() {
    let table = "(table $t 1 funcref) (elem declare func $deny)";
    let taken = |place| format!("(i32.eqz (ref.is_null {place}))");
    for (items, changed, change) in [
        (table, &*taken("(table.get $t (i32.const 0))"), "(table.set $t (i32.const 0) (ref.func $deny))"),
        (
            "(global $g (mut funcref) (ref.null func)) (elem declare func $deny)",
            &*taken("(global.get $g)"),
            "(global.set $g (ref.func $deny))",
        ),
        (
            r#"(data $d "x")"#,
            "(block (result i32) (memory.init $d (i32.const 99) (i32.const 0) (i32.const 1)) (i32.const 0))",
            "(data.drop $d)",
        ),
        (
            "(memory $more 1)",
            "(i32.load $more (i32.const 0))",
            "(i32.store $more (i32.const 0) (i32.const 1))",
        ),
        // Its first state depends on the run.
        (
            "(func $s (call $tool (i32.const 0) (i32.const 128))) (start $s)",
            "(i32.const 0)",
            "(if (i32.ne (i32.load (i32.const 132)) (i32.const 6)) (then unreachable))",
        ),
    ] {
        assert!(
            !answers_as_if_fresh(&Wat { module: items, ..body(&probe(changed, change)) }.bytes()),
            "{change}"
        );
    }
    let counter = "(core module $m (global (mut i32) (i32.const 0)) (func (export \"f\")))";
    for hidden in [
        "(type $own (resource (rep i32))) (core func (canon resource.new $own))".to_owned(),
        format!(
            "(component $inner {counter} (core instance (instantiate $m))) (instance (instantiate $inner))"
        ),
        format!(
            "{counter} (export $plain \"m\" (core module $m) (core module)) (core instance (instantiate $plain))"
        ),
        "(core module $m (global (mut i32) (i32.const 0))) (core instance (instantiate $m))".to_owned(),
        r#"(core module $m (global (export "sprag-Global-0") (mut i32) (i32.const 0)))"#.to_owned(),
    ] {
        assert!(!answers_as_if_fresh(&component(&hidden).bytes()), "{hidden}");
    }
}

#[test]
fn a_rust_rule_is_rewound_and_forgets_its_statics() {
    assert!(answers_as_if_fresh(&build("counting")));
}

#[test]
fn the_backstop_ends_a_run_in_a_kept_instance() {
    let mut options = Options { pool: Some(1), ..options() };
    (options.limits.wasm.fuel.base, options.limits.backstop) = (1 << 60, Duration::from_millis(300));
    let endless = body(&probe("(i32.const 0)", "(loop (br 0))")).bytes();
    let guest = load(&Sandbox::for_purpose(options, Purpose::Replay).unwrap(), &endless).unwrap();
    (0..50).for_each(|_| _ = guest.judge(view("calm"), None));
    assert!(guest.judge(view("change"), None).unwrap_err().to_string().contains("wall-clock"));
}
