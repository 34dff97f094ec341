//! A guest stays within its files, and never mistakes an uncaptured one for a missing one.

use std::os::unix::fs::symlink;
use std::sync::Arc;

use serde_json::json;
use sprag_files::{Folder, Policy, Recorder, Snapshot};
use sprag_model::FaultKind::Quota;
use sprag_model::{Digest, Ran, Stop, Verdict, Workspace};

use super::rig::*;
use super::template::Wat;

fn with_path(tool: &str, path: &str, workspace: Arc<dyn Workspace>) -> Ran<Verdict> {
    judge(&**UNRULY, last_call(vec![call(tool, json!(path))]), Some(workspace)).unwrap()
}

/// Opens the path that is the tool's name, with no C library to tidy it, and reads all that a length
/// can ask for. It denies with the content, and allows if the path is refused.
const RAW_READ: &str = "(call $roots (i32.const 32))
    (call $tool (i32.const 0) (i32.const 40))
    (call $open (i32.load (i32.load (i32.const 32))) (i32.const 1) (i32.load (i32.const 40)) (i32.load (i32.const 44))
                (i32.const 0) (i32.const 1) (i32.const 48))
    (if (i32.eqz (i32.load8_u (i32.const 48))) (then
        (call $read (i32.load (i32.const 52)) (i64.const -1) (i64.const 0) (i32.const 64))
        (call $deny (i32.const 68))))";

#[test]
fn no_path_leads_out_of_the_workspace() {
    let outer = folder_of(&[("marker", "outside"), ("inner/a", "inside")]);
    let (inner, marker) = (outer.path().join("inner"), outer.path().join("marker"));
    let marker_path = marker.to_str().unwrap();
    let links =
        [("up", "../marker"), ("above", ".."), ("rooted", marker_path), ("circle", "circle"), ("fine", "a")];
    links.iter().for_each(|(link, target)| symlink(target, inner.join(link)).unwrap());
    let live = Arc::new(Recorder::new(Folder::open_ambient(&inner).unwrap(), Policy::default()));
    let raw = Wat { body: RAW_READ, ..Wat::default() }.load();

    for workspace in [snapshot(&inner), live] {
        let read = |path: &str| judge(&*raw, view(path), Some(workspace.clone())).unwrap().answer.unwrap();
        assert_eq!(read("workspace/fine"), Verdict::Deny("inside".into()));
        let inside = ["../marker", "a\0", "up", "above/marker", "above/tmp", "rooted", "circle"]
            .map(|path| format!("workspace/{path}"));
        for path in inside.iter().map(String::as_str).chain(["../workspace/a", "/workspace/a", marker_path]) {
            assert_eq!([read(path), read(&format!("{path}/"))], [Verdict::Allow, Verdict::Allow], "{path}");
        }
        for path in ["/workspace/up", "/workspace/rooted", "/workspace/../marker"] {
            assert_eq!(printed(with_path("write", path, workspace.clone())), "Err(PermissionDenied)\n");
        }
        assert_eq!(printed(with_path("write", "/workspace/a", workspace.clone())), "Ok(())\n");
    }
    assert_eq!(
        [marker, inner.join("a")].map(|path| std::fs::read_to_string(path).unwrap()),
        ["outside", "inside"]
    );
}

#[test]
fn a_module_cannot_change_its_own_files() {
    assert_eq!(printed(unruly("tamper")), format!("[{}]\n", ["Err(PermissionDenied)"; 6].join(", ")));
}

#[test]
fn writing_has_a_quota() {
    assert_fault(&unruly("write far"), Quota, "32 MiB");
    assert_fault(&unruly("grow"), Quota, "32 MiB");
    assert_fault(&unruly("many files"), Quota, "10000 files");
    assert_fault(&unruly("deep folders"), Quota, "128 deep");
    printed(unruly("far future"));
    assert_eq!(printed(unruly("rename into itself")), "Err(InvalidInput)\n");
}

#[test]
fn an_uncaptured_file_stops_a_guest_that_would_swallow_the_error() {
    let workspace = snapshot(folder_of(&[(".gitignore", "*.log\nout"), ("a.log", ""), ("out/b", "")]).path());
    for path in ["/workspace/a.log", "/workspace/out/b", "/workspace/out/missing"] {
        assert_eq!(with_path("read", path, workspace.clone()).answer, Err(Stop::Uncaptured(path.into())));
    }
    assert_eq!(printed(with_path("read", "/workspace/b.log", workspace.clone())), "Err(NotFound)\n");
    assert_eq!(printed(with_path("list", "/workspace", workspace)), "[\".gitignore\", \"a.log\", \"out\"]\n");
}

#[test]
fn any_use_of_the_workspace_is_noted() {
    let workspace = snapshot(folder_of(&[]).path());
    assert!(with_path("read", "/workspace/missing", workspace.clone()).read_workspace);
    assert!(with_path("list", "/workspace", workspace.clone()).read_workspace);
    assert!(!with_path("write", "/tmp/a", workspace).read_workspace);
}

#[test]
fn a_live_judgement_replays_the_same() {
    let folder = folder_of(&[("a", "1\n2\n"), ("b", "3\n")]);
    let live = Arc::new(Recorder::new(Folder::open_ambient(folder.path()).unwrap(), Policy::default()));
    let run = |workspace: Arc<dyn Workspace>| {
        ["count lines", "look around"]
            .map(|tool| with_path(tool, "", workspace.clone()))
            .map(|ran| (ran.fuel, printed(ran)))
    };
    let (first, mut store) = (run(live.clone()), Store::default());
    let root = live.store(&mut store).unwrap().unwrap();
    folder.close().unwrap();
    assert_eq!(first[0].1, "3\n");
    assert_eq!(run(Arc::new(Snapshot::new(root, Arc::new(store)))), first);
}

#[test]
fn a_lost_blob_is_an_error_of_the_host() {
    let (root, mut store) = captured(folder_of(&[("a", "lost")]).path());
    store.0.remove(&Digest::of("lost"));
    let view = last_call(vec![call("read", json!("/workspace/a"))]);
    let error = judge(&**UNRULY, view, Some(Arc::new(Snapshot::new(root, Arc::new(store))))).unwrap_err();
    assert!(error.to_string().contains("is missing"), "{error}");
}
