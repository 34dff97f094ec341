//! The guest's filesystem: no path leaves the mount that it starts in, whatever links lie beneath.
#![no_main]

use std::collections::BTreeMap;
use std::sync::Arc;

use libfuzzer_sys::arbitrary::{self, Arbitrary, Unstructured};
use libfuzzer_sys::fuzz_target;
use sprag_files::overlay::{Mount, NodeId, Open, Overlay, Quota, Result};
use sprag_model::{Bytes, HostError, Lookup, Node, NodeKind, Workspace};

/// Each byte picks a piece, so that paths often meet.
#[derive(Debug)]
struct Path([u8; 6]);

impl Path {
    fn text(&self) -> String {
        const PIECES: [&str; 12] = ["", "", "", "a", "b", "/", "a/", "b/", "../", "..", "./", "../other/"];
        self.0.iter().map(|&pick| PIECES[usize::from(pick) % PIECES.len()]).collect()
    }
}

#[derive(Debug)]
enum Step {
    Open(Path, [bool; 6]),
    Write(u16),
    Resize(u64),
    List,
    MakeDir(Path),
    RemoveFile(Path),
    RemoveDir(Path),
    Rename(Path, u8, Path),
}

// Deriving these would change a feature of a crate that Cranelift uses, and so have that built twice.
impl Arbitrary<'_> for Path {
    fn arbitrary(input: &mut Unstructured) -> arbitrary::Result<Self> {
        input.arbitrary().map(Self)
    }
}

impl Arbitrary<'_> for Step {
    fn arbitrary(input: &mut Unstructured) -> arbitrary::Result<Self> {
        Ok(match input.choose_index(8)? {
            0 => Self::Open(input.arbitrary()?, input.arbitrary()?),
            1 => Self::Write(input.arbitrary()?),
            2 => Self::Resize(input.arbitrary()?),
            3 => Self::List,
            4 => Self::MakeDir(input.arbitrary()?),
            5 => Self::RemoveFile(input.arbitrary()?),
            6 => Self::RemoveDir(input.arbitrary()?),
            _ => Self::Rename(input.arbitrary()?, input.arbitrary()?, input.arbitrary()?),
        })
    }
}

/// What lies beneath. It insists on the paths that [`Workspace`] promises.
struct Lower(BTreeMap<String, Node>);

impl Lower {
    fn get(&self, path: &str) -> Option<&Node> {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        assert!(path.is_empty() || !matches!(name, "" | "." | ".."), "{path}");
        assert_eq!(self.0.get(folder), Some(&Node::Dir), "{path}");
        self.0.get(path)
    }
}

impl Workspace for Lower {
    fn stat(&self, path: &str) -> std::result::Result<Lookup<Node>, HostError> {
        Ok(self.get(path).cloned().map_or(Lookup::Absent, Lookup::Found))
    }

    fn list(&self, path: &str) -> std::result::Result<Lookup<Vec<(String, NodeKind)>>, HostError> {
        assert_eq!(self.get(path), Some(&Node::Dir));
        let entry = |name: &str| {
            let kind = match self.get(format!("{path}/{name}").trim_start_matches('/'))? {
                Node::File { .. } => NodeKind::File,
                Node::Dir => NodeKind::Dir,
                Node::Link(_) => NodeKind::Link,
            };
            Some((name.to_owned(), kind))
        };
        Ok(Lookup::Found(["a", "b"].into_iter().filter_map(entry).collect()))
    }

    fn read(&self, path: &str) -> std::result::Result<Lookup<Bytes>, HostError> {
        assert_eq!(self.get(path), Some(&Node::File { size: 4 }));
        Ok(Lookup::Found("text".into()))
    }
}

/// Gives what it opened, if anything.
fn take(files: &mut Overlay, open: &[NodeId], at: NodeId, step: &Step) -> Result<Option<NodeId>> {
    match step {
        &Step::Open(ref path, [follow, write, create, exclusive, truncate, directory]) => {
            let how = Open { follow, write, create, exclusive, truncate, directory };
            return files.open(at, &path.text(), how).map(Some);
        }
        &Step::Write(offset) => {
            files.write(at, offset.into(), b"new")?;
            assert_eq!(files.read(at, offset.into(), 3)?, b"new");
        }
        &Step::Resize(size) => files.set_size(at, size)?,
        Step::List => drop(files.next_entry(at, "")?),
        Step::MakeDir(path) => files.make_dir(at, &path.text())?,
        Step::RemoveFile(path) => files.remove_file(at, &path.text())?,
        Step::RemoveDir(path) => files.remove_dir(at, &path.text())?,
        Step::Rename(from, base, to) => {
            files.rename((at, &from.text()), (open[usize::from(*base) % open.len()], &to.text()))?
        }
    }
    Ok(None)
}

fuzz_target!(|input: ([Path; 3], bool, Vec<(u8, Step)>)| {
    let (targets, writable, steps) = input;
    let plain = [("", Node::Dir), ("a", Node::Dir), ("a/a", Node::Dir), ("a/a/a", Node::File { size: 4 })];
    let links = ["b", "a/b", "a/a/b"].into_iter().zip(targets.map(|target| Node::Link(target.text())));
    let lower = Lower(plain.into_iter().chain(links).map(|(path, node)| (path.to_owned(), node)).collect());
    let mounts = vec![
        Mount { at: vec!["/own".into()], lower: Some(Arc::new(lower)), writable },
        Mount { at: vec!["/other".into()], lower: None, writable: true },
    ];
    let mut files = Overlay::new(mounts, Quota { bytes: 1 << 16, nodes: 16, depth: 5 });
    let (root, mut open) = (files.root(), Vec::new());
    open.push(files.find(root, "own", true).unwrap());
    for (at, step) in &steps {
        if let Ok(opened) = take(&mut files, &open, open[usize::from(*at) % open.len()], step) {
            assert!(writable || matches!(step, Step::Open(..) | Step::List));
            assert!(opened != Some(root) && !files.touched(1));
            open.extend(opened);
        }
    }
    // From the root, too, a link stays in its mount.
    for link in ["own/b", "own/a/b", "own/a/a/b"] {
        assert!(files.find(root, link, true) != Ok(root) && !files.touched(1));
    }
});
