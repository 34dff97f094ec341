//! A real folder. Only this and [`Exact`](crate::Exact) know cap-std.
//!
//! No path leads out of the folder, and no call blocks on a pipe or a device. Paths are relative,
//! with no `..` and no trailing slash.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, File, FileType, Metadata, MetadataExt, OpenOptions, OpenOptionsExt};
use sprag_model::{HostError, NodeKind};

use crate::{Entry, Omission};

/// The outer error is the machine's. The inner one is a fact about the folder.
pub(crate) type Seen<T> = Result<Result<T, Omission>, HostError>;

pub(crate) struct Listed {
    /// With U+FFFD for whatever is not UTF-8.
    pub name: String,
    pub is_utf8: bool,
    pub kind: NodeKind,
}

pub(crate) struct Content {
    pub bytes: Vec<u8>,
    pub executable: bool,
}

/// Opens for reading, without following a link at the end or waiting on a pipe.
pub(crate) fn open_plain(folder: &Dir, path: &str) -> io::Result<File> {
    folder.open_with(path, OpenOptions::new().read(true).nonblock(true).follow(FollowSymlinks::No))
}

pub struct Folder {
    pub(crate) dir: Dir,
    /// Where it was opened, with every link followed.
    pub(crate) path: Option<PathBuf>,
    uncaptured: BTreeMap<String, NodeKind>,
}

impl Folder {
    pub fn open_ambient(path: &Path) -> io::Result<Self> {
        let folder = Self::open_unnamed(path)?;
        Ok(Self { path: Some(path.canonicalize()?), ..folder })
    }

    /// For a folder to which no other process has a path, such as a view that is mounted nowhere.
    pub fn open_unnamed(path: &Path) -> io::Result<Self> {
        let dir = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
        Ok(Self { dir, path: None, uncaptured: BTreeMap::new() })
    }

    /// The folder as a copy of one that also held these entries, of which nothing more is known.
    #[must_use]
    pub fn lacking(self, uncaptured: BTreeMap<String, NodeKind>) -> Self {
        Self { uncaptured, ..self }
    }

    /// Whether `path` is an entry that the folder [lacks](Self::lacking), or lies in one.
    pub(crate) fn lacks(&self, path: &str) -> bool {
        let mut above = path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]);
        !self.uncaptured.is_empty() && above.any(|path| self.uncaptured.contains_key(path))
    }

    /// The names in the folder at `path` that are lacking, or lead to something that is.
    fn lacked_in(&self, path: &str) -> impl Iterator<Item = (&str, NodeKind)> {
        let prefix = crate::join(path, "");
        self.uncaptured.range(prefix.clone()..).map_while(move |(path, &kind)| {
            let rest = path.strip_prefix(&prefix)?;
            Some(rest.split_once('/').map_or((rest, kind), |(name, _)| (name, NodeKind::Dir)))
        })
    }

    /// Sorted by name.
    pub(crate) fn list(&self, path: &str) -> Seen<Vec<Listed>> {
        if self.lacks(path) {
            return Ok(Err(Omission::Uncaptured));
        }
        let mut lacked: BTreeMap<_, _> = self.lacked_in(path).collect();
        let path = if path.is_empty() { "." } else { path };
        seen(path, || {
            let mut listing = Vec::new();
            for entry in self.dir.read_dir(path)? {
                let entry = entry?;
                // Some filesystems do not give the type in a listing.
                let kind = match kind(entry.file_type()?) {
                    NodeKind::Special => kind(entry.metadata()?.file_type()),
                    known => known,
                };
                let name = entry.file_name();
                lacked.remove(&*name.to_string_lossy());
                listing.push(Listed {
                    is_utf8: name.to_str().is_some(),
                    name: name.to_string_lossy().into_owned(),
                    kind,
                });
            }
            listing.extend(lacked.into_iter().map(|(name, kind)| Listed {
                name: name.into(),
                is_utf8: true,
                kind,
            }));
            listing.sort_unstable_by(|a, b| (&a.name, a.is_utf8).cmp(&(&b.name, b.is_utf8)));
            Ok(Ok(listing))
        })
    }

    /// What is at `path`, without its content.
    pub(crate) fn examine(&self, path: &str) -> Seen<Entry> {
        if self.lacks(path) {
            return Ok(self
                .uncaptured
                .get(path)
                .map(|&kind| Entry::Uncaptured(kind))
                .ok_or(Omission::Uncaptured));
        }
        seen(path, || {
            let metadata = match self.dir.symlink_metadata(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    let lacked = self.lacked_in(path).next();
                    return Ok(Ok(lacked.map_or(Entry::Absent, |_| Entry::Uncaptured(NodeKind::Dir))));
                }
                metadata => metadata?,
            };
            Ok(match kind(metadata.file_type()) {
                NodeKind::File => Ok(Entry::File {
                    size: metadata.len(),
                    executable: is_executable(&metadata),
                    content: None,
                }),
                NodeKind::Link => {
                    let target = self.dir.read_link_contents(path)?.into_os_string().into_string();
                    target.map(Entry::Link).map_err(|_| Omission::NotUtf8)
                }
                other => Ok(Entry::Uncaptured(other)),
            })
        })
    }

    pub(crate) fn read(&self, path: &str, limit: u64) -> Seen<Content> {
        if self.lacks(path) {
            return Ok(Err(Omission::Uncaptured));
        }
        seen(path, || {
            let file = open_plain(&self.dir, path)?;
            // A process that works for a confined agent must not capture what that agent cannot read. Ignore
            // patterns are obeyed all the same.
            if sprag_confine::is_hidden_from_agent(&file)
                && !crate::ignores::IGNORE_FILES.contains(&crate::split(path).1)
            {
                return Ok(Err(Omission::Unreadable));
            }
            let before = file.metadata()?;
            if !before.is_file() {
                return Ok(Err(Omission::Special));
            }
            if before.len() > limit {
                return Ok(Err(Omission::TooLarge));
            }
            let mut bytes = Vec::with_capacity(before.len() as usize + 1);
            (&file).take(before.len() + 1).read_to_end(&mut bytes)?;
            if bytes.len() as u64 != before.len() || file.metadata()?.modified()? != before.modified()? {
                return Ok(Err(Omission::Changed));
            }
            Ok(Ok(Content { bytes, executable: is_executable(&before) }))
        })
    }

    pub(crate) fn make_dir(&self, path: &str) -> io::Result<()> {
        self.dir.create_dir(path)
    }

    /// Fails if anything is at `path`.
    pub(crate) fn make_file(&self, path: &str, content: &[u8], executable: bool) -> io::Result<()> {
        let mode = if executable { 0o777 } else { 0o666 };
        self.dir
            .open_with(path, OpenOptions::new().write(true).create_new(true).mode(mode))?
            .write_all(content)
    }

    pub(crate) fn make_link(&self, path: &str, target: &str) -> io::Result<()> {
        self.dir.symlink(target, path)
    }
}

pub(crate) fn kind(file_type: FileType) -> NodeKind {
    match file_type {
        _ if file_type.is_file() => NodeKind::File,
        _ if file_type.is_dir() => NodeKind::Dir,
        _ if file_type.is_symlink() => NodeKind::Link,
        _ => NodeKind::Special,
    }
}

fn is_executable(metadata: &Metadata) -> bool {
    metadata.mode() & 0o100 != 0
}

fn seen<T>(path: &str, look: impl FnOnce() -> io::Result<Result<T, Omission>>) -> Seen<T> {
    use rustix::io::Errno;

    look().or_else(|error| match (error.kind(), Errno::from_io_error(&error)) {
        (ErrorKind::PermissionDenied, _) => Ok(Err(Omission::Unreadable)),
        (_, Some(Errno::NAMETOOLONG)) => Ok(Err(Omission::TooDeep)),
        (_, Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::NXIO)) => Ok(Err(Omission::Changed)),
        _ => Err(HostError::caused(format!("cannot read `{path}`"), error)),
    })
}
