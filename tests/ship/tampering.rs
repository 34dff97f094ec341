//! Bundles that are damaged, malformed or untrue.

use std::fs;
use std::process::Command;

use sprag_bundle::{Bundle, Origin, PublicKey, Trusted};
use sprag_store::{Actor, Change, Store};

use super::fleet::{Worker, active, export, path, source, tool};
use crate::support::{Finished, Project, SPRAG};

#[test]
fn every_byte_of_a_bundle_counts() {
    let source = Project::new();
    source.write("notes.md", "Be brief.").json(&["promote", "notes.md", "--reason", "test"], 0);
    source.json(&["key", "new", "k"], 0);
    let whole = fs::read(export(&source, "b")).unwrap();
    let trusted = PublicKey::parse_all(&fs::read_to_string(source.path("k.pub")).unwrap()).unwrap();
    let opens = |bytes: &[u8]| {
        Bundle::read(bytes, 0).and_then(|bundle| Trusted::open(Origin::File(bundle), &trusted)).is_ok()
    };
    assert!(opens(&whole) && !opens(&[&whole[..], &[0]].concat()));
    for at in 0..whole.len() {
        let mut altered = whole.clone();
        altered[at] ^= 1 << (at % 8);
        assert!(!opens(&altered), "byte {at}");
        assert!(at % 64 != 0 || !opens(&whole[..at]), "cut at {at}");
    }
}

#[test]
fn bad_archives_are_refused_by_cause() {
    let source = source();
    let (whole, worker) = (fs::read(export(&source, "b")).unwrap(), Worker::trusting(&source));
    let refuses = |cause| worker.refuses(&path(&source, "bad"), cause);
    source.write("bad", &whole[..whole.len() / 2]);
    refuses("cut short");
    for content in ["", "<html>Not found</html>"] {
        source.write("bad", content);
        refuses("not a Sprag bundle");
    }
    tool(&source, &["tar", "-cPf", "bad", "../project/k.pub"]);
    refuses("`../project/k.pub`");
    std::os::unix::fs::symlink("k.pub", source.path("index.json")).unwrap();
    tool(&source, &["tar", "-cf", "bad", "index.json"]);
    refuses("only plain files");

    // The first header claims 8 GiB, with a checksum to match.
    let mut huge = whole.clone();
    huge[124..135].copy_from_slice(b"77777777777");
    huge[148..156].fill(b' ');
    let sum: u32 = huge[..512].iter().map(|&byte| u32::from(byte)).sum();
    huge[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
    source.write("bad", huge);
    refuses("over the limit of 256 MiB");
    fs::File::create(source.path("bad")).unwrap().set_len(2 << 30).unwrap();
    refuses("over the limit of 1024 MiB");
}

#[test]
fn a_module_must_be_what_the_signed_record_says() {
    let source = source();
    let store = Store::open(&source.store()).unwrap();
    let (mut writing, mut set) = (store.write().unwrap(), store.active().unwrap().set);
    set.modules[1].manifest.tools = vec!["another_tool".into()];
    writing.activate(set, None).unwrap();
    writing.commit(Actor::Operator, Change::Rollback { to: 3 }).unwrap();
    Worker::trusting(&source).refuses(&export(&source, "b"), "`refund-once` does not describe itself");
}

#[test]
fn a_disk_that_fills_up_leaves_the_old_generation_and_the_old_file() {
    let source = source();
    let (bundle, worker) = (export(&source, "b"), Worker::trusting(&source));
    worker.pull(&bundle, &[]).exits(0);
    let (before, exported) = (active(&worker.0), fs::read(&bundle).unwrap());
    source.write("notes.md", "x".repeat(4 << 20)).json(&["promote", "notes.md", "--reason", "test"], 0);
    // A limit on the size of files stands in for the disk.
    let limited = |project: &Project, arguments: &[&str]| {
        let mut sh = Command::new("sh");
        sh.args(["-c", "trap '' XFSZ; ulimit -f 2048; exec \"$0\" \"$@\"", SPRAG]).args(arguments);
        sh.current_dir(project.path("")).env("SPRAG_STORE", project.store());
        Finished::from(sh.env("SPRAG_CACHE", worker.0.home().join("cache")).output().unwrap()).exits(1)
    };
    limited(&source, &["export", "-o", "b", "--key", "k"]).says("cannot write `b`");
    limited(&source, &["backup", "b"]).says("cannot write `b`");
    assert_eq!(fs::read(&bundle).unwrap(), exported);
    let large = export(&source, "large");
    limited(&worker.0, &["pull", &large, "--trust", "k.pub"]).says("the disk is full");
    assert_eq!(active(&worker.0), before);
    worker.pull(&large, &[]).exits(0);
}
