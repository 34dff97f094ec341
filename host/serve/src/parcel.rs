//! Files that travel in a message, so that neither side opens a path that the other chose.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Bytes, which travel as base64.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Data(pub Vec<u8>);

impl Serialize for Data {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map(Self).map_err(serde::de::Error::custom)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Item {
    File(Data),
    Program(Data),
    Folder,
    /// Only a reply may hold one.
    Link(PathBuf),
}

/// By relative path.
pub type Parcel = BTreeMap<PathBuf, Item>;

/// Whether `path` names something below the working directory, if there is no link on the way.
pub fn is_plain(path: &Path) -> bool {
    path.file_name().is_some()
        && path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

impl Item {
    /// Makes the folders above it too.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let file = |mode| File::options().write(true).create(true).truncate(true).mode(mode).open(path);
        match self {
            Self::File(data) => file(0o666)?.write_all(&data.0),
            Self::Program(data) => file(0o777)?.write_all(&data.0),
            Self::Folder => fs::create_dir_all(path),
            Self::Link(target) => std::os::unix::fs::symlink(target, path),
        }
    }
}

/// All that is in `folder`. No link is followed.
pub(crate) fn gather(folder: &Path) -> io::Result<Parcel> {
    let item = |entry: walkdir::Result<walkdir::DirEntry>| {
        let entry = entry?;
        let (path, metadata) = (entry.path(), entry.metadata()?);
        let item = match metadata.permissions().mode() & 0o100 {
            _ if metadata.is_dir() => Item::Folder,
            _ if metadata.is_symlink() => Item::Link(path.read_link()?),
            0 => Item::File(Data(fs::read(path)?)),
            _ => Item::Program(Data(fs::read(path)?)),
        };
        Ok((path.strip_prefix(folder).unwrap_or(path).to_owned(), item))
    };
    walkdir::WalkDir::new(folder).min_depth(1).into_iter().map(item).collect()
}
