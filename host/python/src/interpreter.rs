//! The interpreter: one archive, which a package brings, or which is built in the user's cache when it
//! is first needed.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, BufReader, Cursor, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use anyhow::{Context, Result};
use sprag_model::{Bytes, Digest, Hasher, HostError};
use zip::ZipArchive;

use crate::build::{COMPONENT, TOOL, build};
use crate::{installed, sources};

/// The folder in which the holder of the lock builds.
const WORK: &str = "python-build";

static DIGEST: LazyLock<Digest> = LazyLock::new(|| {
    let mut hasher = Hasher::new("sprag python");
    hasher.part(TOOL).part(env!("CARGO_PKG_VERSION"));
    for (path, content) in sources::files() {
        hasher.part(path).part(content);
    }
    hasher.finish()
});

pub struct Interpreter {
    cache: PathBuf,
    /// The files of the standard library that have been read so far.
    library: Mutex<HashMap<String, Bytes>>,
}

impl Interpreter {
    /// Touches no file.
    pub fn new(cache: &Path) -> Self {
        Self { cache: cache.to_owned(), library: Mutex::default() }
    }

    /// Names all that the interpreter is built from. It is the same on every machine.
    pub fn digest() -> Digest {
        *DIGEST
    }

    /// The archive's name. One from another release has another.
    pub fn file_name() -> String {
        format!("python-{}.zip", Self::digest().short())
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
        self.found(|path| read(path, COMPONENT)).is_ok()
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
            let _lock = self.lock()?;
            let mut file = tempfile::NamedTempFile::new_in(&self.cache)?;
            file.write_all(archive)?;
            file.as_file().sync_all()?;
            anyhow::Ok(file.persist(self.path()).map(drop)?)
        };
        install().context("cannot install the Python interpreter").map_err(HostError::other)
    }

    fn entry(&self, name: &str) -> Result<Bytes, HostError> {
        self.built(|path| read(path, name))
    }

    /// Builds the archive if `read` finds it missing or damaged.
    fn built(&self, read: impl Fn(&Path) -> Result<Bytes>) -> Result<Bytes, HostError> {
        let path = self.path();
        let build_and_read = |_| {
            let _lock = self.lock()?;
            read(&path).or_else(|_| {
                tracing::info!(
                    "building the Python interpreter with {TOOL}, once; this takes up to a minute"
                );
                // Its name is fixed, so that what a killed build left is cleared away.
                _ = fs::remove_dir_all(self.cache.join(WORK));
                let work = tempfile::Builder::new().prefix(WORK).rand_bytes(0).tempdir_in(&self.cache)?;
                fs::rename(build(work.path())?, &path)?;
                read(&path)
            })
        };
        self.found(&read)
            .or_else(build_and_read)
            .context("cannot build the Python interpreter")
            .map_err(HostError::other)
    }

    fn found(&self, read: impl Fn(&Path) -> Result<Bytes>) -> Result<Bytes> {
        read(&self.path()).or_else(|error| read(&installed::folder().ok_or(error)?.join(Self::file_name())))
    }

    fn path(&self) -> PathBuf {
        self.cache.join(Self::file_name())
    }

    fn lock(&self) -> Result<File> {
        let in_cache = || format!("cannot write to `{}`", self.cache.display());
        DirBuilder::new().recursive(true).mode(0o700).create(&self.cache).with_context(in_cache)?;
        let lock = File::create(self.cache.join("python-build.lock")).with_context(in_cache)?;
        lock.lock()?;
        Ok(lock)
    }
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
