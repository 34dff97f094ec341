//! The cache of native code.
//!
//! An entry is wasmtime's own file followed by a CRC-32 of the entry's name and that file. The
//! checksum finds damage, not tampering: [`Cache`] guards against that. An entry is summed again
//! only when its file has changed, since reading each rule whole would be a tenth of a hook's time.

use std::fs::{File, Permissions};
use std::hash::Hash;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, UNIX_EPOCH};

use memmap2::{Mmap, MmapOptions};
use sprag_model::{Bytes, Digest, Hasher, HostError, LoadError};
use sprag_python::cache::Cache;
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::compile::compile;
use crate::{CompileLimits, Shared};

/// A file's times advance in steps. One that changed more recently could change again within its step.
const SETTLED_AFTER: Duration = Duration::from_millis(50);

/// The component with this digest, if it is in the cache.
pub(crate) fn cached(cache: &Cache, engine: &Engine, digest: Digest) -> Result<Option<Component>, HostError> {
    let name = entry_name(engine, digest);
    cache.find(&name, |path| open(engine, path, &name).ok())
}

/// The component with this digest. `wasm` is called only if it has to be compiled.
pub(crate) fn component(
    Shared { options, cache, .. }: &Shared,
    engine: &Engine,
    digest: Digest,
    limits: CompileLimits,
    wasm: impl FnOnce() -> Result<Bytes, HostError>,
) -> Result<Component, LoadError> {
    if let Some(component) = cached(cache, engine, digest)? {
        return Ok(component);
    }
    let (name, folder) = (entry_name(engine, digest), cache.writable()?);
    let scratch = tempfile::tempdir_in(folder).map_err(|error| cache.unwritable(error))?;
    let (fresh, path) = (scratch.path().join(&name), folder.join(&name));
    compile(&options.compiler, limits, wasm()?, &fresh)?;
    seal(&fresh, &name)
        .and_then(|()| std::fs::rename(&fresh, &path))
        .map_err(|error| cache.unwritable(error))?;
    cache.keep(&path);
    Ok(open(engine, &path, &name).map_err(|error| HostError::caused("cannot load native code", error))?)
}

/// Covers wasmtime's full version, its settings and the processor's features.
fn entry_name(engine: &Engine, digest: Digest) -> String {
    #[derive(Default)]
    struct Written(Vec<u8>);

    impl std::hash::Hasher for Written {
        fn write(&mut self, bytes: &[u8]) {
            self.0.extend_from_slice(bytes);
        }

        fn finish(&self) -> u64 {
            self.0.len() as u64
        }
    }

    // All the engines of a process have the same.
    static SETTINGS: OnceLock<String> = OnceLock::new();
    let settings = SETTINGS.get_or_init(|| {
        let mut settings = Written::default();
        engine.precompile_compatibility_hash().hash(&mut settings);
        Hasher::new("sprag native 2").part(settings.0).finish().short()
    });
    format!("{}-{settings}.cwasm", digest.hex())
}

pub(crate) fn checksum(name: &str, code: &[u8]) -> [u8; 4] {
    let mut crc = crc32fast::Hasher::new();
    crc.update(name.as_bytes());
    crc.update(code);
    crc.finalize().to_le_bytes()
}

#[expect(unsafe_code, reason = "mapping a file")]
fn map(path: &Path) -> io::Result<Mmap> {
    // SAFETY: an entry is replaced by rename, and never changed while it is mapped.
    unsafe { MmapOptions::new().populate().map(&File::open(path)?) }
}

fn seal(path: &Path, name: &str) -> io::Result<()> {
    let checksum = checksum(name, &map(path)?);
    std::fs::set_permissions(path, Permissions::from_mode(0o644))?;
    File::options().append(true).open(path)?.write_all(&checksum)
}

/// The content of an entry, if its checksum is right.
pub(crate) fn unsealed<'a>(name: &str, entry: &'a [u8]) -> Option<&'a [u8]> {
    entry
        .split_last_chunk()
        .filter(|(content, sum)| checksum(name, content) == **sum)
        .map(|(content, _)| content)
}

fn is_whole(path: &Path, name: &str) -> io::Result<bool> {
    let file = path.metadata()?;
    // Any write moves the time of the last change, which no program can set.
    let state = format!("{} {} {}.{}", file.ino(), file.len(), file.ctime(), file.ctime_nsec());
    let record = path.with_extension("checked");
    if std::fs::read(&record).is_ok_and(|checked| checked == state.as_bytes()) {
        return Ok(true);
    }
    let changed = UNIX_EPOCH + Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32);
    let settled = changed.elapsed().is_ok_and(|age| age > SETTLED_AFTER);
    let whole = unsealed(name, &map(path)?).is_some();
    // Nothing syncs an entry as it is written, and the record must not outlast it in a crash.
    if whole && settled && File::open(path)?.sync_all().is_ok() {
        // Without the record, the next load is only slower.
        _ = std::fs::write(record, state);
    }
    Ok(whole)
}

#[expect(unsafe_code, reason = "loading native code")]
fn open(engine: &Engine, path: &Path, name: &str) -> wasmtime::Result<Component> {
    wasmtime::ensure!(is_whole(path, name)?, "the entry is damaged");
    // SAFETY: our own compile child wrote this file for these settings, and it is whole.
    unsafe { Component::deserialize_file(engine, path) }
}
