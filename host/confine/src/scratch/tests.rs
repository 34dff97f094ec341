use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::process::Command;

use super::*;
use crate::{Grants, Limits};

/// A work tree with awkward letters in its path, beside a store. None where namespaces are off.
fn project() -> Option<(tempfile::TempDir, PathBuf)> {
    if let Err(error) = check_namespaces() {
        assert!(std::env::var_os("CI").is_none(), "{error}");
        eprintln!("skipped: {error}");
        return None;
    }
    let top = tempfile::tempdir().unwrap();
    for file in ["a, b:c/kept", "a, b:c/src/old", "a, b:c/deep/store/key", "store/key", "out/.keep"] {
        fs::create_dir_all(top.path().join(file).parent().unwrap()).unwrap();
        fs::write(top.path().join(file), "real\n").unwrap();
    }
    let tree = top.path().join("a, b:c").canonicalize().unwrap();
    Some((top, tree))
}

fn shell(script: &str) -> Job {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]);
    let limits = Limits { time: Duration::from_secs(120), memory_bytes: u64::MAX, file_bytes: u64::MAX };
    Job { command, grants: None, limits }
}

fn says(view: &mut ScratchTree, script: &str, access: &Access) -> String {
    let finished = view.run(shell(script), access).unwrap();
    assert!(finished.succeeded(), "{finished:?}");
    finished.stdout
}

fn file(content: &str) -> Entry {
    Entry::File { content: content.into(), executable: false }
}

#[test]
fn changes_last_in_the_view_and_never_reach_the_machine() {
    let Some((top, tree)) = project() else { return };
    let mut view = ScratchTree::of(&tree, &[]).unwrap();
    view.put([("src/old", Entry::Absent), ("new/deep/file", file("laid\n")), ("no/such", Entry::Absent)])
        .unwrap();
    let script = "pwd; ls src; cat new/deep/file kept; echo changed > kept; echo changed > ../store/key
        rm -r src; mkdir src; cat; echo said > ../out/result; ! touch /usr/sprag-probe";
    let access =
        Access { input: b"input\n".into(), writable: vec![top.path().join("out")], ..Access::default() };
    assert_eq!(says(&mut view, script, &access), format!("{}\nlaid\nreal\ninput\n", tree.display()));
    assert_eq!(says(&mut view, "cat kept ../store/key", &Access::default()), "changed\nreal\n");
    assert_eq!(Dir::from_std_file(view.open().unwrap()).read_to_string("kept").unwrap(), "changed\n");
    for real in [tree.join("kept"), tree.join("src/old"), top.path().join("store/key")] {
        assert_eq!(fs::read_to_string(real).unwrap(), "real\n");
    }
    assert!(!tree.join("new").exists());
    assert_eq!(fs::read_to_string(top.path().join("out/result")).unwrap(), "said\n");
}

#[test]
fn what_is_hidden_cannot_be_read_and_a_laid_file_follows_no_link() {
    let Some((top, tree)) = project() else { return };
    symlink(top.path().join("out"), tree.join("link")).unwrap();
    let mut view = ScratchTree::of(&tree, &[tree.join("deep/store"), top.path().join("store")]).unwrap();
    view.put([("link/file", file("laid\n"))]).unwrap();
    assert!(view.put([("../escape", file(""))]).is_err());
    let script = "umount ../store; cat deep/store/key ../store/key link/file; ls deep";
    assert_eq!(says(&mut view, script, &Access::default()), "laid\n");
    assert!(!top.path().join("out/file").exists() && !top.path().join("escape").exists());
}

#[test]
fn a_command_reaches_its_own_server_and_none_outside() {
    let Some((top, tree)) = project() else { return };
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let _socket = UnixListener::bind(top.path().join("socket")).unwrap();
    let script = format!(
        "python3 -c \"import socket as s
own = s.create_server(('127.0.0.2', 0))
for kind, at in (s.AF_INET, own.getsockname()), (s.AF_INET, ('127.0.0.1', {})), (s.AF_UNIX, '../socket'):
    print(s.socket(kind).connect_ex(at) == 0)\"",
        port.local_addr().unwrap().port()
    );
    let mut view = ScratchTree::of(&tree, &[]).unwrap();
    assert_eq!(says(&mut view, &script, &Access::default()), "True\nFalse\nFalse\n");
    assert_eq!(
        says(&mut view, &script, &Access { network: true, ..Access::default() }),
        "True\nTrue\nFalse\n"
    );
}

#[test]
fn a_job_with_its_own_root_finds_the_view_at_its_working_directory() {
    let Some((top, tree)) = project() else { return };
    let grants = Grants::system().read("/bin").read("/usr/bin");
    let shared = grants.read.iter().chain(&grants.write).cloned().collect();
    let root = Root { folder: top.path().join("root"), working_directory: "/app".into(), shared };
    root.lay_out().and_then(|()| fs::create_dir(root.outside("app"))).unwrap();
    let job = Job { grants: Some(grants.write(&root.folder)), ..shell("echo x >> kept; cat /app/kept") };
    assert_eq!(ScratchTree::of(&tree, &[]).unwrap().run_in_root(job, &root).unwrap().stdout, "real\nx\n");
    assert_eq!(fs::read_to_string(tree.join("kept")).unwrap(), "real\n");
}
