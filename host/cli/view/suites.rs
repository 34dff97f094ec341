//! The tracked test suites.

use sprag_api::suite::TrackedSuite;
use sprag_model::text::count;

use crate::page::{Page, Tone};

pub fn list(page: &mut Page, suites: &[TrackedSuite]) {
    let row = |suite: &TrackedSuite| {
        let paths: Vec<_> = suite.paths.iter().map(|path| if path.is_empty() { "." } else { path }).collect();
        let waiting = (suite.waiting > 0)
            .then(|| (Tone::Doubtful, format!("{} in `sprag review`", count(suite.waiting as u64, "edit"))));
        let cells = [
            (Tone::Strong, suite.name.clone()),
            (Tone::Plain, paths.join(" ")),
            (Tone::Command, suite.run.clone()),
        ];
        cells.into_iter().chain(waiting).collect()
    };
    if !suites.is_empty() {
        page.heading("Test suites").table(&suites.iter().map(row).collect::<Vec<_>>());
    }
}
