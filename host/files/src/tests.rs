use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sprag_model::{Blobs, Bytes, Digest, HostError, Lookup, Node, NodeKind, Workspace};
use tempfile::TempDir;

use crate::overlay::{Code, Error, Mount, Open, Overlay, Quota};
use crate::*;

#[derive(Clone, Default)]
struct Store(BTreeMap<Digest, Bytes>);

impl BlobSink for Store {
    fn has(&mut self, digest: Digest) -> Result<bool, HostError> {
        Ok(self.0.contains_key(&digest))
    }

    fn put(&mut self, bytes: &[u8]) -> Result<(), HostError> {
        assert!(self.0.insert(Digest::of(bytes), bytes.to_vec().into()).is_none(), "a blob is put once");
        Ok(())
    }
}

impl Blobs for Store {
    fn get(&self, digest: Digest) -> Result<Bytes, HostError> {
        self.0.get(&digest).cloned().ok_or_else(|| HostError::new("missing"))
    }
}

fn folder_of(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, content) in files {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    folder
}

fn open(path: impl AsRef<Path>) -> Folder {
    Folder::open_ambient(path.as_ref()).unwrap()
}

fn snap(folder: &TempDir, policy: &Policy) -> (Snapshot, Vec<(String, Omission)>) {
    let mut store = Store::default();
    let captured = capture(&open(folder), policy, &mut store).unwrap();
    let left_out = captured.left_out.into_iter().map(|left| (left.path, left.why)).collect();
    (Snapshot::new(captured.root, Arc::new(store)), left_out)
}

fn text(content: &'static str) -> Result<Lookup<Bytes>, HostError> {
    Ok(Lookup::Found(content.into()))
}

fn redacting() -> Policy {
    let rewrite = |path: &str, content: Vec<u8>| {
        (path != "key").then(|| String::from_utf8(content).unwrap().replace("hunter2", "*").into_bytes())
    };
    Policy { rewrite: Some(Arc::new(rewrite)), ..Policy::default() }
}

#[test]
fn the_encoding_is_fixed() {
    let mut store = Store::default();
    let file = Entry::File { size: 300, executable: true, content: None };
    let entries = [("b", Entry::Link("a".into())), ("a", file), ("c", Entry::Uncaptured(NodeKind::Dir))];
    let tree = Tree { complete: true, entries: entries.map(|(name, entry)| (name.to_owned(), entry)).into() };
    let digest = tree.store(&mut store).unwrap();
    assert_eq!(
        store.0[&digest],
        &b"sprag-tree\x01\x01\x03\x01a\0\xac\x02\x01\0\x01b\x02\x01a\x01c\x03\x01"[..]
    );
    assert_eq!(Tree::load(digest, &store), Ok(tree));
    let climbing = Tree { complete: true, entries: [("..".to_owned(), Entry::Dir(digest))].into() };
    assert!(Tree::load(climbing.store(&mut store).unwrap(), &store).is_err());
}

#[test]
fn a_change_adds_only_the_file_and_the_folders_above_it() {
    let folder = folder_of(&[("a/b/one", "1"), ("a/b/same", "1"), ("a/c/two", "2"), ("d/three", "3")]);
    let mut store = Store::default();
    capture(&open(&folder), &Policy::default(), &mut store).unwrap();
    assert_eq!(store.0.len(), 3 + 5);
    fs::write(folder.path().join("a/c/two"), "changed").unwrap();
    let second = capture(&open(&folder), &Policy::default(), &mut store).unwrap();
    assert_eq!(store.0.len(), 8 + 1 + 3);

    let mut reachable = Reachable::default();
    reachable.add(second.root, &store).unwrap();
    let kept = Store(reachable.digests().map(|digest| (digest, store.0[&digest].clone())).collect());
    assert_eq!(kept.0.len(), 8);
    let out = folder_of(&[]);
    assert_eq!(extract(&Snapshot::new(second.root, Arc::new(kept)), &open(&out)), Ok(vec![]));
}

#[test]
fn what_is_ignored_is_uncaptured_and_not_absent() {
    let folder = folder_of(&[
        (".gitignore", "\u{feff}*.log\r\n/build/\r\n"),
        (".spragignore", "!kept.log\n"),
        (".git/HEAD", ""),
        ("build/out", ""),
        ("kept.log", "kept"),
        ("src/.ignore", "/local\n!deep.log"),
        ("src/build/in", ""),
        ("src/deep.log", ""),
        ("src/local", ""),
        ("src/x.log", ""),
    ]);
    let (snapshot, left_out) = snap(&folder, &Policy::default());
    assert_eq!(
        left_out,
        [".git", "build", "src/local", "src/x.log"].map(|path| (path.to_owned(), Omission::Ignored))
    );
    assert_eq!(snapshot.read("kept.log"), text("kept"));
    assert_eq!(snapshot.stat("src/x.log"), Ok(Lookup::Uncaptured));
    assert_eq!(snapshot.stat("build/anything"), Ok(Lookup::Uncaptured));
    assert_eq!(snapshot.list("build"), Ok(Lookup::Uncaptured));
    assert_eq!(snapshot.stat("src/y.log"), Ok(Lookup::Absent));
}

#[test]
fn limits_and_the_rewrite_leave_files_out_with_a_reason() {
    let files = [
        ("a", "hunter2!"),
        ("big", "0123456789!"),
        ("d/e/f", ""),
        ("key", ""),
        ("y", "0123456789"),
        ("z", ""),
    ];
    let limits = Limits { file_bytes: 10, total_bytes: 12, entries: 6, depth: 1 };
    let (snapshot, left_out) = snap(&folder_of(&files), &Policy { limits, ..redacting() });
    let expected = [
        ("big", Omission::TooLarge),
        ("d/e", Omission::TooDeep),
        ("key", Omission::Withheld),
        ("z", Omission::Full),
    ];
    assert_eq!(left_out, expected.map(|(path, why)| (path.to_owned(), why)));
    assert_eq!(
        (snapshot.read("a"), snapshot.stat("a")),
        (text("*!"), Ok(Lookup::Found(Node::File { size: 2 })))
    );

    let limits = Limits { total_bytes: 12, ..Limits::default() };
    let (_, left_out) = snap(&folder_of(&files[..2]), &Policy { limits, rewrite: None });
    assert_eq!(left_out, [("big".to_owned(), Omission::Full)]);
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "every name there is UTF-8")]
fn pipes_sockets_and_odd_names_are_reported_without_blocking() {
    let folder = folder_of(&[]);
    for name in [".gitignore", "pipe"] {
        rustix::fs::mkfifoat(rustix::fs::CWD, folder.path().join(name), 0o600.into()).unwrap();
    }
    let _socket = std::os::unix::net::UnixListener::bind(folder.path().join("socket")).unwrap();
    fs::write(folder.path().join(OsStr::from_bytes(b"z\xff")), "").unwrap();
    let (snapshot, left_out) = snap(&folder, &Policy::default());
    let special = Omission::Special;
    let expected =
        [(".gitignore", special), ("pipe", special), ("socket", special), ("z\u{fffd}", Omission::NotUtf8)];
    assert_eq!(left_out, expected.map(|(path, why)| (path.to_owned(), why)));
    let live = Recorder::new(open(&folder), Policy::default());
    assert_eq!(live.list(""), snapshot.list(""));
    for (path, _) in expected {
        assert_eq!((snapshot.read(path), live.read(path)), (Ok(Lookup::Uncaptured), Ok(Lookup::Uncaptured)));
    }
}

#[test]
fn a_file_that_changes_while_it_is_read_is_reported() {
    let folder = folder_of(&[("growing", &"x".repeat(1 << 20))]);
    let (file, done) = (
        fs::File::options().append(true).open(folder.path().join("growing")).unwrap(),
        AtomicBool::new(false),
    );
    let noticed = std::thread::scope(|scope| {
        scope.spawn(|| {
            (0..)
                .take_while(|_| !done.load(Ordering::Relaxed))
                .for_each(|n| file.set_len((1 << 20) + n % 999).unwrap())
        });
        let noticed = (0..10_000)
            .any(|_| snap(&folder, &Policy::default()).1 == [("growing".to_owned(), Omission::Changed)]);
        done.store(true, Ordering::Relaxed);
        noticed
    });
    assert!(noticed);
}

#[test]
fn extraction_keeps_modes_and_makes_no_link_that_leads_out() {
    let folder = folder_of(&[("bin/run", "#!"), ("data", "1")]);
    fs::set_permissions(folder.path().join("bin/run"), fs::Permissions::from_mode(0o700)).unwrap();
    for (link, target) in [("bin/top", ".."), ("chained", "bin/top/.."), ("rooted", "/"), ("up", "../x")] {
        symlink(target, folder.path().join(link)).unwrap();
    }
    let (snapshot, out) = (snap(&folder, &Policy::default()).0, folder_of(&[]));
    let left_out = extract(&snapshot, &open(&out)).unwrap();
    assert_eq!(
        left_out,
        ["chained", "rooted", "up"].map(|path| LeftOut { path: path.into(), why: Omission::OutwardLink })
    );
    let is_executable = |path| fs::metadata(out.path().join(path)).unwrap().permissions().mode() & 0o100 != 0;
    assert!(is_executable("bin/run") && !is_executable("bin/top/data"));
    assert!(extract(&snapshot, &open(&out)).unwrap_err().to_string().contains("not empty"));
}

#[test]
fn what_a_copy_lacks_is_uncaptured_and_not_absent() {
    let folder = folder_of(&[(".git/HEAD", ""), ("cache/.gitignore", "*"), ("cache/a", ""), ("kept", "")]);
    symlink("/etc", folder.path().join("out")).unwrap();
    let (original, copy) = (snap(&folder, &Policy::default()).0, folder_of(&[]));
    extract(&original, &open(&copy)).unwrap();
    let lacking = || open(&copy).lacking(unextracted(&original).unwrap());
    // Not every way of copying keeps an empty folder.
    for _ in ["with `cache`", "without"] {
        let mut store = Store::default();
        let root = capture(&lacking(), &Policy::default(), &mut store).unwrap().root;
        let (again, live) =
            (Snapshot::new(root, Arc::new(store)), Recorder::new(lacking(), Policy::default()));
        for files in [&again as &dyn Workspace, &live] {
            for path in [".git/HEAD", "cache/a", "cache/.gitignore", "out"] {
                assert_eq!(files.read(path), Ok(Lookup::Uncaptured), "{path}");
            }
            assert_eq!((files.list(""), files.read("kept")), (original.list(""), text("")));
            assert_eq!(files.stat("other"), Ok(Lookup::Absent));
        }
        _ = fs::remove_dir(copy.path().join("cache"));
    }
}

#[test]
fn a_live_folder_replays_what_was_asked_and_nothing_else() {
    let folder =
        folder_of(&[("a/b/pass", "hunter2"), ("a/b/other", ""), ("c/seen", "private"), ("key", "k")]);
    let (live, mut store) = (Recorder::new(open(&folder), redacting()), Store::default());
    assert_eq!(live.store(&mut store), Ok(None));
    let ask = |files: &dyn Workspace| {
        let reads = ["a/b/pass", "a/b/none", "key", "key/x"].map(|path| files.read(path));
        (reads, ["a/b/pass", "c/seen", "key", "x/y"].map(|path| files.stat(path)), files.list("c"))
    };
    let answers = ask(&live);
    assert_eq!(answers.0, [text("hunter2"), Ok(Lookup::Absent), text("k"), Ok(Lookup::Absent)]);
    for changed in ["a/b/pass", "a/b/none", "c/late"] {
        fs::write(folder.path().join(changed), "later").unwrap();
    }
    assert_eq!((ask(&live), live.stat("c/late")), (answers.clone(), Ok(Lookup::Absent)));

    let root = live.store(&mut store).unwrap().unwrap();
    assert!(!store.0.contains_key(&Digest::of("private")), "a file that was not read is not stored");
    let replay = Snapshot::new(root, Arc::new(store));
    let stored = [text("*"), Ok(Lookup::Absent), Ok(Lookup::Uncaptured), Ok(Lookup::Absent)];
    assert_eq!(ask(&replay), (stored, answers.1, answers.2));
    assert_eq!(
        [replay.read("a/b/other"), replay.read("c/seen")],
        [Ok(Lookup::Uncaptured), Ok(Lookup::Uncaptured)]
    );
    assert_eq!(replay.list("a"), Ok(Lookup::Uncaptured));
}

#[test]
fn a_recorder_shows_everything_and_stores_an_ignored_file_only_if_it_was_asked_for() {
    let files = [
        (".git/objects/a", "z"),
        (".gitignore", "dist"),
        ("big", "12345"),
        ("dist/asked", "1"),
        ("dist/not", "2"),
    ];
    let folder = folder_of(&[&files[..], &[("src/a", "3")]].concat());
    for (entries, unasked) in [(4, text("3")), (3, Ok(Lookup::Uncaptured))] {
        let limits = Limits { file_bytes: 4, ..Limits::default() };
        let (live, mut store) =
            (Recorder::new(open(&folder), Policy { limits, rewrite: None }), Store::default());
        let ask =
            |files: &dyn Workspace| ["dist/asked", "big", ".git/objects/a"].map(|path| files.read(path));
        assert_eq!(ask(&live), [text("1"), text("12345"), text("z")]);
        live.add_unignored(&[], Limits { entries, ..limits }).unwrap();
        let replay = Snapshot::new(live.store(&mut store).unwrap().unwrap(), Arc::new(store));
        assert_eq!(ask(&replay), [text("1"), Ok(Lookup::Uncaptured), Ok(Lookup::Uncaptured)]);
        assert_eq!([replay.read("dist/not"), replay.read("src/a")], [Ok(Lookup::Uncaptured), unasked]);
    }
}

#[test]
fn the_ignore_files_of_the_enclosing_repository_count_unless_it_ignores_the_whole_folder() {
    let mut files = vec![
        (".git/info/exclude", "mine"),
        (".gitignore", ".env\n/apps/web/out\n/top\n*.log\nruns/\n"),
        ("apps/.gitignore", "web/local"),
        ("apps/web/.gitignore", "!kept.log"),
        ("runs/1/a.log", ""),
    ];
    let within =
        [".env", "a.log", "kept.log", "local", "mine", "out", "top"].map(|name| format!("apps/web/{name}"));
    files.extend(within.iter().map(|path| (path.as_str(), "")));
    let repository = folder_of(&files);
    let left_out = |path| -> Vec<_> {
        let captured =
            capture(&open(repository.path().join(path)), &Policy::default(), &mut Store::default());
        captured.unwrap().left_out.into_iter().map(|left| left.path).collect()
    };
    assert_eq!(left_out("apps/web"), [".env", "a.log", "local", "mine", "out"]);
    assert_eq!(left_out("runs/1"), [""; 0]);
}

#[test]
fn a_mount_can_lie_at_several_paths_and_within_another() {
    let lower = InMemory([("a/b".to_owned(), "old".into()), ("a.txt".to_owned(), "".into())].into());
    assert_eq!(
        lower.list(""),
        Ok(Lookup::Found(vec![("a".into(), NodeKind::Dir), ("a.txt".into(), NodeKind::File)]))
    );
    let mounts = vec![
        Mount {
            at: vec!["/workspace".into(), "/tmp/deep/app".into()],
            lower: Some(Arc::new(lower)),
            writable: true,
        },
        Mount { at: vec!["/tmp".into()], lower: None, writable: true },
    ];
    let mut files = Overlay::new(mounts, Quota::default());
    let root = files.root();
    files.make_dir(root, "tmp/x").unwrap();
    assert!(!files.touched(0));
    let file = files.open(root, "tmp/deep/app/a/b", Open { write: true, ..Open::default() }).unwrap();
    files.write(file, 4, b"!").unwrap();
    assert!(files.touched(0));
    assert_eq!(files.find(root, "tmp/deep/app/../../../workspace/a/b", true), Ok(file));
    assert_eq!(files.read(file, 1, u64::MAX), Ok(&b"ld\0!"[..]));
    assert_eq!(files.rename((root, "workspace/a"), (root, "tmp/a")), Err(Error::Code(Code::CrossDevice)));
    assert_eq!(files.remove_dir(root, "tmp/deep/app"), Err(Error::Code(Code::Busy)));
    assert_eq!(files.make_dir(root, "new"), Err(Error::Code(Code::NotPermitted)));
}
