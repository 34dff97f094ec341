//! Entries about bundles and upkeep.

use sprag_model::text::count;
use sprag_store::shipping::{Change, Pulled};

use crate::page::Tone;

pub fn describe(change: &Change) -> (Tone, &'static str, String) {
    match change {
        Change::Pull(pulled) => {
            let Pulled { project, source_generation, bundle, widened, .. } = &**pulled;
            let (tone, note) =
                if *widened { (Tone::Doubtful, ", with a wider envelope") } else { (Tone::Good, "") };
            (
                tone,
                "pull",
                format!(
                    "bundle {}, generation {source_generation} of project {project}{note}",
                    bundle.short()
                ),
            )
        }
        Change::Gc { blobs } => (Tone::Plain, "gc", format!("{} removed", count(*blobs, "unused blob"))),
    }
}
