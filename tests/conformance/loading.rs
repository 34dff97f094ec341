//! What is refused at load, the cache of native code, and failures of the host.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use sprag_files::Snapshot;
use sprag_model::{Blobs, Bytes, Digest, FaultKind, HostError, LoadError, Loader, Runtime, Verdict};
use sprag_sandbox::{Options, Purpose, Sandbox};

use super::rig::*;
use super::template::{Wat, body, component, module};

fn sandbox_with(cache: &Path, change: impl FnOnce(&mut Options)) -> Sandbox {
    let mut options = Options { cache: cache.into(), ..options() };
    change(&mut options);
    Sandbox::new(options).unwrap()
}

fn entries(cache: &Path) -> Vec<PathBuf> {
    fs::read_dir(cache).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[track_caller]
fn assert_refused(sandbox: &Sandbox, wasm: &[u8], words: &str) {
    let error = load(sandbox, wasm).err();
    assert!(
        matches!(&error, Some(LoadError::Refused(why)) if why.contains(words)),
        "wanted `{words}`, got {error:?}"
    );
    assert_good_rule_runs(&SANDBOX);
}

#[test]
fn what_is_not_a_module_is_refused_with_the_reason() {
    let good = Wat::default().bytes();
    let wrong_type = r#"(component (core module $m (func (export "f"))) (core instance $i (instantiate $m))
        (func (export "describe") (canon lift (core func $i "f"))))"#;
    let import =
        |name: &str| component(&format!(r#"(import "{name}" (instance (export "go" (func))))"#)).bytes();
    for (wasm, words) in [
        (import("wasi:http/outgoing-handler@0.2.0"), "`go` from `wasi:http/outgoing-handler`"),
        (import("sprag:guest/episode@2.0.0"), "`sprag:guest/episode@2.0.0`, which Sprag does not provide"),
        (wat::parse_str("(component)").unwrap(), "does not export `describe`"),
        (wat::parse_str(wrong_type).unwrap(), "`describe` has the wrong type"),
        (wat::parse_str("(module)").unwrap(), "core wasm module"),
        (good[..good.len() - 9].to_vec(), "cut short"),
        (wasmtime::Engine::default().precompile_component(&good).unwrap(), "precompiled"),
        (component(r#"(export "sprag-globals" (type $pollable))"#).bytes(), "sprag-globals"),
        (module("(memory i64 1)").bytes(), "memory64"),
        (module("(memory 1 1 shared)").bytes(), "threads"),
        (body("(drop (i32x4.relaxed_trunc_f32x4_s (v128.const i64x2 0 0)))").bytes(), "relaxed SIMD"),
        (module("(memory 65536)").bytes(), "over 2 GiB"),
        (module("(table 9000000 funcref)").bytes(), "a table starts at over"),
        (module(&"(memory 1)".repeat(4)).bytes(), "over 4 memories"),
    ] {
        assert_refused(&SANDBOX, &wasm, words);
    }
}

#[test]
fn a_component_of_many_instances_and_large_tables_fits_the_pool() {
    let instances = "(core instance (instantiate $m))".repeat(40);
    let items = format!("(core module $m) {instances}");
    printed(Wat { component: &items, ..module(&"(table 100000 funcref)".repeat(8)) }.judge());
}

#[test]
fn compiling_has_limits_and_a_failure_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let cache = folder.path();
    let hasty = sandbox_with(cache, |options| options.limits.compile.time = Duration::from_millis(1));
    assert_refused(&hasty, &UNRULY_WASM, "takes over 1ms");
    let small = sandbox_with(cache, |options| options.limits.compile.component_bytes = 100);
    assert_refused(&small, &UNRULY_WASM, "may have 100");
    let cramped = sandbox_with(cache, |options| options.limits.compile.memory_bytes = 8 << 20);
    assert!(load(&cramped, &UNRULY_WASM).is_err());
    let broken = sandbox_with(cache, |options| options.compiler = "/usr/bin/false".into());
    assert!(matches!(load(&broken, &UNRULY_WASM), Err(LoadError::Host(_))));
    assert_eq!(entries(cache), [] as [PathBuf; 0]);
}

#[test]
fn damaged_or_foreign_native_code_is_compiled_again() {
    let (cache, other_cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let fresh = || sandbox_with(cache.path(), |_| ());
    assert_good_rule_runs(&fresh());
    load(&sandbox_with(other_cache.path(), |_| ()), &body("unreachable").bytes()).unwrap();
    let path = entries(cache.path()).remove(0);
    let sound = fs::read(&path).unwrap();
    let mut flipped = sound.clone();
    flipped[sound.len() / 3] ^= 1;
    let under_another_key = fs::read(&entries(other_cache.path())[0]).unwrap();

    for damaged in [flipped, sound[..5_000].to_vec(), Vec::new(), under_another_key] {
        fs::write(&path, damaged).unwrap();
        assert_good_rule_runs(&fresh());
        assert!(fs::read(&path).unwrap() == sound);
    }
    let without_source =
        fresh().load(Digest::of(Wat::default().bytes()), Runtime::Wasm, Arc::new(Store::default()));
    assert_eq!(without_source.unwrap().judge(view("any"), None).unwrap().answer, Ok(Verdict::Allow));
}

#[test]
fn a_cache_that_another_user_controls_is_refused() {
    let parent = tempfile::tempdir().unwrap();
    let cache = parent.path().join("native");
    let loaded = || load(&sandbox_with(&cache, |_| ()), &Wat::default().bytes());
    let refusal = || loaded().err().map(|error| error.to_string()).unwrap_or_default();
    let set_mode = |path: &Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    assert_eq!(refusal(), "");
    for (folder, mode) in [(&*cache, 0o757), (&cache, 0o1777), (parent.path(), 0o757)] {
        set_mode(folder, mode);
        assert!(refusal().contains("other users can write to it"), "{mode:o}");
        set_mode(folder, 0o755);
    }

    // An entry that others could have changed is replaced.
    let entry = entries(&cache).into_iter().find(|path| path.extension().unwrap() == "cwasm").unwrap();
    set_mode(&entry, 0o666);
    assert_eq!((refusal(), entry.metadata().unwrap().permissions().mode() & 0o777), (String::new(), 0o644));

    // Only the administrator can give a folder away.
    if chown(&cache, Some(54_321), None).is_ok() {
        assert!(refusal().contains("another user owns it"));
    }
}

#[test]
fn live_code_is_kept_with_the_store() {
    let folder = tempfile::tempdir().unwrap();
    let live = |compiler: PathBuf| {
        let purpose = Purpose::Live { kept: folder.path().join("runtime"), may_build: false };
        Sandbox::for_purpose(Options { cache: folder.path().join("cache"), compiler, ..options() }, purpose)
    };
    assert_good_rule_runs(&live(options().compiler).unwrap());
    fs::remove_dir_all(folder.path().join("cache")).unwrap();
    assert_good_rule_runs(&live("/usr/bin/false".into()).unwrap());
}

#[test]
fn the_wall_clock_backstop_is_an_error_and_no_fault() {
    let sandbox = sandbox_with(&options().cache, |options| {
        options.limits.wasm.fuel.base = 1 << 60;
        options.limits.backstop = Duration::from_millis(300);
    });
    assert_ne!(sandbox.fingerprint(), SANDBOX.fingerprint());
    let endless = load(&sandbox, &body("(loop (br 0))").bytes()).unwrap();
    assert!(endless.judge(view("any"), None).unwrap_err().to_string().contains("wall-clock"));
    assert_good_rule_runs(&sandbox);
}

#[test]
fn a_panic_of_the_host_is_an_error_and_no_fault() {
    struct Panics;

    impl Blobs for Panics {
        fn get(&self, _: Digest) -> Result<Bytes, HostError> {
            panic!("on purpose")
        }
    }

    let workspace = Arc::new(Snapshot::new(Digest::default(), Arc::new(Panics)));
    let error = judge(&**UNRULY, last_call(vec![call("read", json!("/workspace/a"))]), Some(workspace));
    assert_eq!(error.unwrap_err().to_string(), "the sandbox panicked: on purpose");
}

/// Run again by the next test, under lower limits.
#[test]
fn a_new_sandbox_judges_and_caps_memory() {
    _ = tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).with_test_writer().try_init();
    let cache = tempfile::tempdir().unwrap();
    let sandbox = sandbox_with(cache.path(), |_| ());
    assert_good_rule_runs(&sandbox);
    let greedy = load(&sandbox, &body("(loop (drop (memory.grow (i32.const 100))) (br 0))").bytes()).unwrap();
    assert_fault(&greedy.judge(view("any"), None).unwrap(), FaultKind::Memory, "64 MiB");
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "it sets limits of Linux's")]
fn low_process_limits_give_a_reported_fallback_or_a_clear_error() {
    let under = |limit: &str| {
        let script =
            format!("ulimit {limit} && exec \"$0\" --nocapture a_new_sandbox_judges_and_caps_memory ");
        let output =
            Command::new("sh").arg("-c").arg(script).arg(std::env::current_exe().unwrap()).output().unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let (passed, said) = under("-v 2000000");
    assert!(passed && said.contains("address space is limited"), "{said}");
    let (passed, said) = under("-n 5");
    assert!(!passed && said.contains("Host(") && said.contains("Too many open files"), "{said}");
}
