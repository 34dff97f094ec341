//! Writes the active version of each tracked module to its place, when that version changes.

use std::collections::HashSet;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sprag_model::{Digest, Module};
use sprag_store::{Roster, Store};

use super::Place;
use crate::App;
use crate::output::replace_file;

/// Within the store, one small file for each place, with the generation for which it was last looked at.
const FOLDER: &str = "delivered";

impl App {
    /// For whatever may have changed the active set. The change stands whatever happens here.
    pub(crate) fn deliver(&self) {
        self.keep_runtime();
        let store = self.engine.folder();
        match Roster::read(store)
            .map_err(Into::into)
            .and_then(|roster| deliver(store, &roster, &self.workspace))
        {
            Ok(written) => written
                .iter()
                .for_each(|path| tracing::info!("wrote the active version to `{}`", path.display())),
            Err(error) => tracing::warn!("{error:#}; `sprag track --restore` writes the active versions"),
        }
    }
}

/// Returns the places that were written. Only files that are exactly some earlier active version are
/// replaced, so nobody's work is lost; and only once, so a person may go back to an old branch.
pub fn deliver(store: &Path, roster: &Roster, project: &Path) -> Result<Vec<PathBuf>> {
    let mut written = Vec::new();
    for (name, path) in &roster.tracked {
        let Some(module) = roster.active.set.get(name) else { continue };
        let place = Place::new(project, path);
        let mark = store.join(FOLDER).join(Digest::of(place.path.as_os_str().as_encoded_bytes()).hex());
        let since = fs::read_to_string(&mark).ok().and_then(|number| number.parse().ok()).unwrap_or(1);
        if since == roster.active.number || !place.path.exists() {
            continue;
        }
        if bring_up_to_date(&Store::open(store)?, &place, module, since..roster.active.number)? {
            written.push(place.path);
        }
        replace_file(&mark, roster.active.number.to_string().as_bytes())?;
    }
    Ok(written)
}

fn bring_up_to_date(store: &Store, place: &Place, module: &Module, generations: Range<u64>) -> Result<bool> {
    let wanted = place.admitted(store, module)?;
    let (now, _) = place.read(&wanted);
    if now == wanted {
        return Ok(false);
    }
    let mut seen = HashSet::new();
    for number in generations.rev() {
        let earlier = store.generation(number)?.set;
        if let Some(old) = earlier.get(&module.name).filter(|old| seen.insert(old.digest))
            && place.admitted(store, old)? == now
        {
            return place.restore(&now, &wanted).map(|()| true);
        }
    }
    Ok(false)
}
