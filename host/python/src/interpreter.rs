//! The interpreter: one archive, which a package brings, or which is built in the user's cache when it
//! is first needed.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Cursor, Read, Write};
use std::path::Path;
use std::sync::{LazyLock, Mutex, PoisonError};

use anyhow::{Context, Result};
use sprag_model::{Bytes, Digest, Hasher, HostError};
use zip::ZipArchive;

use crate::build::{COMPONENT, TOOL, build};
use crate::cache::Cache;
use crate::{installed, sources};

/// The folder in which the holder of the lock builds.
const WORK: &str = "python-build";
const LOCK: &str = "python-build.lock";

static DIGEST: LazyLock<Digest> = LazyLock::new(|| {
    let mut hasher = Hasher::new("sprag python");
    hasher.part(TOOL).part(env!("CARGO_PKG_VERSION"));
    for (path, content) in sources::files() {
        hasher.part(path).part(content);
    }
    hasher.finish()
});

pub struct Interpreter {
    cache: Cache,
    /// This release's [`digest`](Self::digest), or an earlier one's.
    id: Digest,
    may_build: bool,
    /// The files of the standard library that have been read so far.
    library: Mutex<HashMap<String, Bytes>>,
}

impl Interpreter {
    /// This release's, which is built if it is needed and missing. It touches no file yet.
    pub fn new(cache: &Path) -> Self {
        Self {
            cache: Cache::new(cache, None),
            id: Self::digest(),
            may_build: true,
            library: Mutex::default(),
        }
    }

    /// For live calls, which cannot wait for a build. Until this release's interpreter has been built,
    /// the newest that an earlier release left takes its place.
    pub fn at_hand(cache: Cache, may_build: bool) -> Self {
        let current = Self { cache, id: Self::digest(), may_build, library: Mutex::default() };
        if current.exists() {
            return current;
        }
        let earlier = current.cache.folders().find_map(|folder| newest_in(folder));
        let chosen = Self { id: earlier.unwrap_or(current.id), ..current };
        // This also puts the archive with the store.
        chosen.exists();
        chosen
    }

    /// Sees to it that the store's folder `kept` has this release's archive, even if that takes a build.
    pub fn keep_with(cache: &Path, kept: &Path) -> Result<(), HostError> {
        let interpreter = Self { cache: Cache::new(cache, Some(kept)), ..Self::new(cache) };
        interpreter.built(|path| Ok(path.metadata().map(|_| Bytes::new())?)).map(drop)
    }

    /// Names all that this release's interpreter is built from. It is the same on every machine.
    pub fn digest() -> Digest {
        *DIGEST
    }

    /// The digest of the release whose interpreter this is.
    pub fn id(&self) -> Digest {
        self.id
    }

    /// The archive's name. One from another release has another.
    pub fn file_name() -> String {
        archive_name(Self::digest())
    }

    /// A component of the world `sprag:python/interpreter`.
    pub fn component(&self) -> Result<Bytes, HostError> {
        self.entry(COMPONENT)
    }

    /// A `.pyc` file of the standard library, which is empty if there is no such file.
    pub fn library(&self, path: &str) -> Result<Bytes, HostError> {
        let mut library = self.library.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(code) = library.get(path) {
            return Ok(code.clone());
        }
        let code = self.entry(path)?;
        if !code.is_empty() {
            library.insert(path.to_owned(), code.clone());
        }
        Ok(code)
    }

    /// Whether it is here already, so that using it needs no Python.
    pub fn is_built(&self) -> bool {
        matches!(self.found(|path| read(path, COMPONENT)), Ok(Some(_)))
    }

    /// The whole archive, for another machine to [`install`](Self::install).
    pub fn archive(&self) -> Result<Bytes, HostError> {
        self.built(|path| {
            let archive = fs::read(path)?;
            check(&archive).map(|()| archive.into())
        })
    }

    /// Takes the place of building it. The caller vouches that `archive` came from a Sprag with the
    /// same [`digest`](Self::digest). It holds wasm and bytecode, and no native code.
    pub fn install(&self, archive: &[u8]) -> Result<(), HostError> {
        let install = || {
            check(archive)?;
            let (_lock, folder) = (self.cache.lock(LOCK)?, self.cache.writable()?);
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(archive)?;
            file.as_file().sync_all()?;
            anyhow::Ok(file.persist(folder.join(Self::file_name())).map(drop)?)
        };
        install().context("cannot install the Python interpreter").map_err(HostError::other)
    }

    fn entry(&self, name: &str) -> Result<Bytes, HostError> {
        self.built(|path| read(path, name))
    }

    /// Builds the archive if `read` finds it missing or damaged.
    fn built(&self, read: impl Fn(&Path) -> Result<Bytes>) -> Result<Bytes, HostError> {
        if let Some(found) = self.found(&read)? {
            return Ok(found);
        }
        if !self.may_build || self.id != Self::digest() {
            return Err(HostError::new(
                "the Python interpreter is missing, and is not built during a session",
            )
            .with_hint("ask the user to run `sprag install` for this host again"));
        }
        let (_lock, folder) = (self.cache.lock(LOCK)?, self.cache.writable()?);
        if let Some(found) = self.found(&read)? {
            return Ok(found);
        }
        tracing::info!("building the Python interpreter with {TOOL}, once; this takes up to a minute");
        let build_and_read = || {
            // Its name is fixed, so that what a killed build left is cleared away.
            _ = fs::remove_dir_all(folder.join(WORK));
            let work = tempfile::Builder::new().prefix(WORK).rand_bytes(0).tempdir_in(folder)?;
            let path = folder.join(Self::file_name());
            fs::rename(build(work.path())?, &path)?;
            self.cache.keep(&path);
            read(&path)
        };
        build_and_read().map_err(|cause| HostError::caused("cannot build the Python interpreter", cause))
    }

    fn exists(&self) -> bool {
        matches!(self.found(|path| Ok(path.metadata()?)), Ok(Some(_)))
    }

    fn found<T>(&self, read: impl Fn(&Path) -> Result<T>) -> Result<Option<T>, HostError> {
        let name = archive_name(self.id);
        let installed = || {
            let path = installed::folder()?.join(&name);
            read(&path).ok().inspect(|_| self.cache.keep(&path))
        };
        Ok(self.cache.find(&name, |path| read(path).ok())?.or_else(installed))
    }
}

fn archive_name(id: Digest) -> String {
    format!("python-{}.zip", id.short())
}

/// An archive's name has only the start of its digest. The name of its native code begins with all of it.
fn newest_in(folder: &Path) -> Option<Digest> {
    let dated = |entry: fs::DirEntry| {
        let id: Digest = format!("sha256:{}", entry.file_name().to_str()?.split_once('-')?.0).parse().ok()?;
        Some((folder.join(archive_name(id)).metadata().ok()?.modified().ok()?, id))
    };
    fs::read_dir(folder).ok()?.flatten().filter_map(dated).max().map(|(_, id)| id)
}

/// Reads every file, which checks its sum.
fn check(archive: &[u8]) -> Result<()> {
    let mut archive = ZipArchive::new(Cursor::new(archive))?;
    archive.index_for_name(COMPONENT).context("the archive has no component")?;
    (0..archive.len())
        .try_for_each(|index| Ok(io::copy(&mut archive.by_index(index)?, &mut io::sink()).map(drop)?))
}

/// The archive's checksums find damage.
fn read(path: &Path, name: &str) -> Result<Bytes> {
    let (mut archive, mut content) = (ZipArchive::new(BufReader::new(File::open(path)?))?, Vec::new());
    if let Some(index) = archive.index_for_name(name) {
        archive.by_index(index)?.read_to_end(&mut content)?;
    }
    Ok(content.into())
}
