//! Builds what a package carries beside the program.

use std::path::Path;

use anyhow::Result;
use sprag_toolchain::{Prebuilt, Source, Toolchain};

use super::demo::FILES as DEMO;
use crate::starters;
use sprag_api::cache_folder;

pub fn run(prefix: &Path) -> Result<()> {
    let (demo, mut sources) = (tempfile::tempdir()?, starters::all()?);
    DEMO.extract(&demo)?;
    let mut folders = vec![&DEMO];
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        for file in folder.files().filter(|file| file.path().extension() == Some("rs".as_ref())) {
            sources.push(Source::read(&demo.path().join(file.path()))?);
        }
    }
    let cache = cache_folder()?;
    Ok(Prebuilt::under(prefix).fill(&Toolchain::new(&cache.join("rust")), &sources, &cache.join("native"))?)
}
