//! The cache of native code.
//!
//! An entry is wasmtime's own file followed by a CRC-32 of the entry's name and that file. The
//! checksum finds damage, not tampering: the folder is its owner's alone.

use std::fs::{DirBuilder, File};
use std::hash::Hash;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use memmap2::{Mmap, MmapOptions};
use sprag_model::{Bytes, Digest, Hasher, HostError, LoadError};
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::Options;
use crate::compile::compile;

/// The component with this digest. `wasm` is called only if it has to be compiled.
pub(crate) fn component(
    options: &Options,
    engine: &Engine,
    digest: Digest,
    wasm: impl FnOnce() -> Result<Bytes, HostError>,
) -> Result<Component, LoadError> {
    let name = entry_name(engine, digest);
    let path = options.cache.join(&name);
    if let Ok(component) = open(engine, &path, &name) {
        return Ok(component);
    }
    let failed = |error: wasmtime::Error| {
        HostError(format!("cannot keep native code in `{}`: {error:#}", options.cache.display()))
    };
    let scratch = DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&options.cache)
        .and_then(|()| tempfile::tempdir_in(&options.cache))
        .map_err(|error| failed(error.into()))?;
    let fresh = scratch.path().join(&name);
    compile(options, wasm()?, &fresh)?;
    seal(&fresh, &name)
        .and_then(|()| std::fs::rename(&fresh, &path))
        .map_err(|error| failed(error.into()))?;
    Ok(open(engine, &path, &name).map_err(failed)?)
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

    let mut settings = Written::default();
    engine.precompile_compatibility_hash().hash(&mut settings);
    format!("{}-{}.cwasm", digest.hex(), Hasher::new("sprag native 1").part(settings.0).finish().short())
}

fn checksum(name: &str, code: &[u8]) -> [u8; 4] {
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
    File::options().append(true).open(path)?.write_all(&checksum)
}

#[expect(unsafe_code, reason = "loading native code")]
fn open(engine: &Engine, path: &Path, name: &str) -> wasmtime::Result<Component> {
    let whole = map(path)?.split_last_chunk().is_some_and(|(code, sum)| checksum(name, code) == *sum);
    wasmtime::ensure!(whole, "the entry is damaged");
    // SAFETY: our own compile child wrote this file for these settings, and it is whole.
    unsafe { Component::deserialize_file(engine, path) }
}
