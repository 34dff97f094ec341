//! Taking an active set to other machines, as a signed bundle.

use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use sprag_bundle::registry::{Access, Reference, Repository};
use sprag_bundle::{Bundle, Interpreter, Origin, PrivateKey};
use sprag_model::Digest;
use sprag_store::Store;

use crate::{cache_folder, output};

#[derive(Serialize)]
pub struct Exported {
    pub file: PathBuf,
    pub bytes: u64,
    pub digest: Digest,
    pub project: String,
    pub generation: u64,
    pub modules: Vec<String>,
}

/// Signs the generation in force into `file`, under `number` if there is one.
pub fn export(store: &Store, keys: &[PrivateKey], number: Option<u64>, file: &Path) -> Result<Exported> {
    let (bundle, record) = sprag_bundle::export(store, &interpreter()?, keys, number)?;
    output::replace(file, output::USUAL, |out| Ok(bundle.write(BufWriter::new(out.as_file()))?))?;
    Ok(Exported {
        file: file.to_owned(),
        bytes: file.metadata()?.len(),
        digest: bundle.digest(),
        project: record.project,
        generation: record.generation,
        modules: record.set.modules.into_iter().map(|module| module.name).collect(),
    })
}

/// `source` is a bundle's file, or else its place in a registry.
pub fn origin(source: &str, access: &Access) -> Result<Origin> {
    let path = Path::new(source);
    let is_like_a_reference = source.contains([':', '@']) && !source.starts_with(['/', '.']);
    match source.parse::<Reference>() {
        Ok(reference) if !path.exists() => {
            Ok(Origin::Registry(Repository::to_pull(&reference, access)?.into()))
        }
        Err(error) if !path.exists() && is_like_a_reference => Err(error.into()),
        _ => Ok(Origin::File(read_bundle(path)?)),
    }
}

pub fn read_bundle(path: &Path) -> Result<Bundle> {
    let file = File::open(path)?;
    Ok(Bundle::read(&file, file.metadata()?.len())?)
}

pub fn interpreter() -> Result<Interpreter> {
    Ok(Interpreter::new(&cache_folder()?.join("native")))
}
