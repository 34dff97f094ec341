//! Puts the packages that a Python script's header names into its module.
//!
//! A list of requirements is resolved once. Later versions of the module keep the very same files for as
//! long as they keep the list, so an edit never upgrades a package by the way.

use std::fs;
use std::io::{self, Write};

use sprag_model::{Artifact, Bytes, Carried, Digest, HostError, Package, Runtime};
use sprag_python::cache::make_private;
use sprag_python::{Header, packages};

use crate::error::{At, Error};
use crate::source::Files;
use crate::{Source, Toolchain, scratch_in};

/// `earlier` is what the version that `source` would replace carries.
pub(crate) fn of(toolchain: &Toolchain, source: &Source, earlier: &Carried) -> Result<Carried, Error> {
    // A header that cannot be read is reported when the module is loaded.
    let wanted = Header::parse(source.package.entry_source()).unwrap_or_default().dependencies;
    if source.package.runtime != Runtime::Python || wanted.is_empty() {
        return Ok(Carried::default());
    }
    let list = Bytes::from(wanted.join("\n"));
    let found = match earlier.0.get(Carried::REQUIREMENTS) {
        Some(known) if *known == list => earlier.clone(),
        _ => resolved(toolchain, &wanted, Digest::of(&list))?,
    };
    let files = found.package_files().map(|(path, content)| (path.clone(), content.clone()));
    Ok(Carried(files.chain([(Carried::REQUIREMENTS.to_owned(), list)]).collect()))
}

fn resolved(toolchain: &Toolchain, wanted: &[String], key: Digest) -> Result<Carried, Error> {
    make_private(&toolchain.cache)?;
    let cached = toolchain.cache.join(format!("packages-{}", key.hex()));
    if let Some(artifact) = fs::read(&cached).ok().and_then(|bytes| Artifact::parse(bytes.into()).ok()) {
        return Ok(artifact.carried().clone());
    }
    let listed = format!("`{}`", wanted.join("`, `"));
    if !toolchain.may_install {
        return Err(Error::NotFetched(listed));
    }
    tracing::info!("fetching {listed}, once");
    let work = scratch_in(&toolchain.cache)?;
    let folder = packages::fetch(wanted, work.path()).map_err(|cause| {
        HostError::caused(format!("cannot fetch {listed}"), format!("{cause:#}"))
            .with_hint("each needs a wheel for Python 3.14 in the index that pip's settings name")
    })?;
    let mut files = Files::new(work.path());
    for entry in ignore::WalkBuilder::new(&folder).standard_filters(false).build() {
        let path = entry.map_err(io::Error::other).at(&folder)?.into_path();
        let name = path.strip_prefix(&folder).unwrap_or(&path).to_string_lossy();
        if path.is_file() && packages::is_carried(&name) {
            let added = files.add(&path, format!("{}{name}", Carried::PACKAGES));
            added.map_err(|error| match error {
                Error::TooLarge(_) => Error::PackagesTooLarge(listed.clone()),
                error => error,
            })?;
        }
    }
    let (carried, nothing) = (Carried(files.contents), Default::default());
    let empty = Package { runtime: Runtime::Text, entry: String::new(), files: nothing };
    let artifact = Artifact::carrying(None, &empty, &carried).map_err(HostError::other)?;
    let mut file = tempfile::NamedTempFile::new_in(work.path()).at(&cached)?;
    file.write_all(artifact.bytes()).and_then(|()| file.as_file().sync_all()).at(&cached)?;
    file.persist(&cached).at(&cached)?;
    Ok(carried)
}
