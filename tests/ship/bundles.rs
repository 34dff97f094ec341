//! Exporting and pulling files.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::fleet::{Worker, active, export, installed, part, path, source, statement, tool};
use crate::support::{Finished, Project, cache, demo, repository};

#[test]
fn a_worker_without_rust_takes_a_generation_and_enforces_it() {
    let source = source();
    let (bundle, worker) = (export(&source, "b"), Worker::trusting(&source));
    assert_eq!(fs::read(&bundle).unwrap(), fs::read(export(&source, "again")).unwrap());
    let pulled = worker.pull(&bundle, &[]).exits(0).json();
    assert_eq!(
        (&pulled["generation"], &pulled["added"]),
        (&json!(3), &json!(["refund-matches", "refund-once"]))
    );
    assert_eq!(active(&worker.0), active(&source));
    assert_eq!(worker.pull(&bundle, &[]).exits(0).json()["switched"], false);

    worker.run(&["import", &demo("support.jsonl")]).exits(0);
    worker.run(&["why", "asks-twice-1"]).exits(0).says("This order was refunded already.");
    worker.run(&["show", "refund-once"]).exits(0).says("fn judge");
    worker.run(&["verify"]).exits(0);
}

#[test]
fn a_worker_without_python_gets_the_interpreter() {
    let source = source();
    source.json(&["promote", &repository("tests/python/airline/deny-all.py"), "--reason", "test"], 0);
    let worker = Worker::trusting(&source);
    // Compiling the interpreter again would take most of the suite's time.
    let native = worker.0.home().join("cache/native");
    fs::create_dir_all(&native).unwrap();
    let compiled = format!("{}-", sprag_bundle::Interpreter::digest().hex());
    for entry in fs::read_dir(cache().join("native")).unwrap().map(Result::unwrap) {
        if entry
            .file_name()
            .to_str()
            .is_some_and(|name| name.starts_with(&compiled) && name.ends_with(".cwasm"))
        {
            fs::copy(entry.path(), native.join(entry.file_name())).unwrap();
        }
    }
    worker.pull(&export(&source, "b"), &[]).exits(0);
    assert_eq!(worker.cached(".zip").len(), 1);
    worker.run(&["import", &demo("support.jsonl")]).exits(0);
    assert_eq!(worker.run(&["guard", "--json"]).exits(3).json()["regressions"][0]["outcome"], "regressed");
}

#[test]
fn an_attestation_has_the_decision_and_overrides_but_no_episode_content() {
    let source = source();
    source.json(&["promote", &demo("no-refunds.rs"), "--reason", "an incident"], 0);
    source.json(&["retire", "refund-once", "--reason", "by mistake"], 0);
    source.json(&["rollback"], 0);
    let bundle = export(&source, "b");
    let attested =
        |name: &str| statement(&source, &part(&source, &bundle, &format!("{name}.attestation.json")));
    let (forced, restored) = (attested("no-refunds"), attested("refund-once"));
    assert_eq!(forced["predicate"]["decision"], "rejected");
    assert_eq!(forced["predicate"]["overrides"][0]["reason"], "an incident");
    assert_eq!(restored["predicate"]["decision"], "admitted");
    assert_eq!(restored["predicate"]["overrides"][0]["action"], "rollback");
    assert_eq!(attested("refund-matches")["predicate"]["overrides"], json!([]));
    let subject = format!("sha256:{}", restored["subject"][0]["digest"]["sha256"].as_str().unwrap());
    assert_eq!(subject, sprag_model::Digest::of(part(&source, &bundle, "refund-once.wasm")).to_string());
    let all = format!("{forced}{restored}{}", String::from_utf8_lossy(&fs::read(&bundle).unwrap()));
    assert!(!all.contains("A101") && !all.contains("arrived damaged") && !all.contains("\x7fELF"));

    let relay = Worker::trusting(&source);
    relay.pull(&bundle, &[]).exits(0);
    relay.0.json(&["key", "new", "own"], 0);
    relay.0.json(&["export", "-o", "b", "--key", "own"], 0);
    assert_eq!(statement(&relay.0, &part(&relay.0, "b", "no-refunds.attestation.json")), forced);
}

#[test]
fn openssl_checks_a_signature_and_can_make_the_key() {
    if !installed(&["openssl"]) {
        return;
    }
    let source = source();
    tool(&source, &["openssl", "genpkey", "-algorithm", "ed25519", "-out", "theirs"]);
    tool(&source, &["openssl", "pkey", "-in", "theirs", "-pubout", "-out", "theirs.pub"]);
    assert_eq!(
        tool(&source, &["openssl", "pkey", "-in", "k", "-pubout"]),
        fs::read(source.path("k.pub")).unwrap()
    );
    source.json(&["export", "-o", "b", "--key", "theirs"], 0);
    assert_eq!(statement(&source, &part(&source, "b", "generation.dsse.json"))["predicate"]["generation"], 3);
    let payload = fs::read_to_string(source.path("payload")).unwrap();
    source.write("message", format!("DSSEv1 28 application/vnd.in-toto+json {} {payload}", payload.len()));
    let verify = "openssl pkeyutl -verify -pubin -inkey theirs.pub -rawin -in message -sigfile signature";
    tool(&source, &verify.split(' ').collect::<Vec<_>>());
}

#[test]
fn generations_only_go_forward_and_a_rollback_ships_as_a_newer_one() {
    let source = source();
    let (old, worker) = (export(&source, "3"), Worker::trusting(&source));
    source.json(&["backup", "at-3"], 0);
    source.json(&["retire", "refund-once", "--reason", "test"], 0);
    let new = export(&source, "4");
    worker.pull(&new, &[]).exits(0);
    worker.refuses(&old, "older than generation 4");
    source.run(&["pull", &old, "--trust", "k.pub"]).exits(1).says("older than generation 4");

    // A rollback on the worker does not reopen the way.
    worker.run(&["rollback"]).exits(0);
    worker.refuses(&old, "older");
    assert_eq!(worker.pull(&new, &[]).exits(0).json()["added"], json!(["refund-matches"]));

    source.json(&["restore", "at-3", "--replace"], 0);
    source.json(&["retire", "refund-matches", "--reason", "test"], 0);
    worker.refuses(&export(&source, "fork"), "another generation 4");
    source.json(&["rollback"], 0);
    worker.pull(&export(&source, "5"), &[]).exits(0);
    assert_eq!(active(&worker.0), active(&source));
}

#[test]
fn a_store_follows_one_project() {
    let (source, other) = (source(), Project::new());
    let project = other.json(&["export", "-o", "b", "--key", &path(&source, "k")], 0)["project"].take();
    let (foreign, project, worker) =
        (path(&other, "b"), project.as_str().unwrap(), Worker::trusting(&source));
    source.run(&["pull", &foreign, "--trust", "k.pub"]).exits(1).says("another project");
    worker.pull(&export(&source, "b"), &["--project", project]).exits(1).says("another project");
    worker.pull(&path(&source, "b"), &[]).exits(0);
    worker.refuses(&foreign, "another project");
    worker.pull(&foreign, &["--project", project]).exits(0);
    worker.refuses(&path(&source, "b"), "another project");
}

#[test]
fn keys_rotate_and_stay_private() {
    let source = source();
    assert_eq!(source.path("k").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    source.run(&["key", "new", "k"]).exits(1).says("never overwritten");
    source.run(&["export", "-o", "k", "--key", "k"]).exits(1).says("never overwritten");
    source.json(&["key", "new", "next"], 0);
    let (worker, text) = (Worker::trusting(&source), fs::read_to_string(source.path("next")).unwrap());
    let mut from_variable = source.command(&["export", "-o", "next-only"]);
    Finished::from(from_variable.env("SPRAG_SIGNING_KEY", &text).output().unwrap()).exits(0);
    worker.refuses(&path(&source, "next-only"), "no trusted key");
    source.json(&["export", "-o", "both", "--key", "next", "--key", "k"], 0);
    worker.pull(&path(&source, "both"), &[]).exits(0);
    worker.pull(&path(&source, "next-only"), &["--trust", &path(&source, "next.pub")]).exits(0);

    let mistaken = source.run(&["export", "-o", "b", &format!("--key={text}")]).exits(1);
    assert!(!mistaken.stderr.contains(text.lines().nth(1).unwrap()));
    fs::set_permissions(source.path("k"), Permissions::from_mode(0o640)).unwrap();
    source.run(&["export", "-o", "b", "--key", "k"]).exits(1).says("chmod 600 k");
}

#[test]
fn a_signed_only_store_changes_by_pull_alone() {
    let source = source();
    let worker = Worker::trusting(&source);
    worker.run(&["config", "set", "signed_only", "true"]).exits(0);
    worker.pull(&export(&source, "b"), &[]).exits(0);
    let rule = demo("no-refunds.rs");
    for change in
        [&["rollback"][..], &["retire", "refund-once", "--reason", "r"], &["promote", &rule, "--reason", "r"]]
    {
        worker.0.run(change).exits(1).says("only signed bundles");
    }
    assert_eq!(active(&worker.0), active(&source));
}

#[test]
fn a_module_that_cannot_be_loaded_here_stops_the_whole_pull() {
    let source = source();
    source.json(&["config", "set", "native_checkers", "true"], 0);
    source.write("script.sh", "exit 0\n").json(&["promote", "script.sh", "--reason", "test"], 0);
    Worker::trusting(&source).refuses(&export(&source, "b"), "native_checkers");
}

#[test]
fn a_wider_envelope_needs_the_workers_operator() {
    let source = source();
    let worker = Worker::trusting(&source);
    let limited = |steps| {
        source.write(
            "envelope.toml",
            format!("tools.get_order = {{}}\ntools.refund = {{}}\nlimits.steps = {steps}"),
        );
        source.json(&["promote", "envelope.toml", "--reason", "test"], 0);
        export(&source, "b")
    };
    worker.pull(&limited(50), &[]).exits(0);
    worker.pull(&limited(40), &[]).exits(0);
    let wider = limited(41);
    worker.refuses(&wider, "a sequence of 41 calls");
    let said = worker.pull(&wider, &[]).stderr;
    let consent = ["--accept-envelope", &said.split_once("--accept-envelope ").unwrap().1[..12]];
    worker.pull(&wider, &consent).exits(0);
    worker.pull(&limited(42), &consent).exits(1).says("wider");
    source.json(&["retire", "envelope", "--reason", "test"], 0);
    worker.refuses(&export(&source, "b"), "It has no envelope");
    worker.pull(&wider, &["--accept-envelope", "none"]).exits(0);
    worker.run(&["log"]).says("with a wider envelope");
}

#[test]
fn texts_are_kept_in_a_folder_that_holds_nothing_else() {
    let source = source();
    source.write("refunds/SKILL.md", "Look first.").write("refunds/more/limits.txt", "500");
    source.json(&["promote", "refunds", "--reason", "test"], 0);
    let (bundle, worker) = (export(&source, "b"), Worker::trusting(&source));
    worker.0.write("own/notes.md", "mine");
    worker.pull(&bundle, &["--texts", "own"]).exits(1).says("holds other files");
    assert_eq!(active(&worker.0), json!([]));
    worker.pull(&bundle, &["--texts", "skills/"]).exits(0);
    assert_eq!(fs::read(worker.0.path("skills/refunds/more/limits.txt")).unwrap(), b"500");
    source.json(&["rollback"], 0);
    worker.pull(&export(&source, "b"), &["--texts", "skills"]).exits(0);
    assert!(!worker.0.path("skills/refunds").exists());
}
