//! Makes the changes that are worth trying on an input. Nothing here runs a module or reads a file.
//!
//! Each change has a cost, which is a guess at how unlikely it is to matter. The search tries the cheap ones
//! first, so a small budget is spent on what the edit touched.

mod calls;
mod files;
pub(super) mod functions;
mod pattern;
pub(super) mod spans;
mod switches;
mod text;
pub(super) mod values;
pub(super) mod words;

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use sprag_model::Manifest;

pub(super) use self::calls::{made_up, sort_of};
pub(super) use self::switches::switches;
use self::words::Words;
use super::change::{Change, Place};
use super::files::Seen;
use super::input::Step;

/// No budget reaches a change that costs more than this.
const MOST_COST: u32 = 400;

/// The parts of an input that a module looks at.
#[derive(Default)]
pub(super) struct Surface {
    pub files: BTreeMap<String, Seen>,
    /// The calls that the functions of each Python file got.
    pub functions: Vec<(String, Vec<String>)>,
    /// None where the module does not look at them.
    pub steps: Option<Arc<[Arc<Step>]>>,
}

pub(super) struct Variation {
    pub change: Change,
    pub cost: u32,
    /// Whether it is the most obvious change to its part: a file missing, a line dropped, a number raised by one.
    pub plain: bool,
}

/// The changes to `surface`, the cheapest first, with each cost multiplied by `scale` and then within `costs`.
pub(super) fn variations(
    surface: &Surface,
    manifest: &Manifest,
    words: &Words,
    scale: u32,
    costs: &RangeInclusive<u32>,
) -> Vec<Variation> {
    let mut maker = Maker { words, scale, most: *costs.end(), made: Vec::new() };
    maker.files(surface);
    if let Some(steps) = &surface.steps {
        maker.steps(steps, manifest);
    }
    let mut made = maker.made;
    made.retain(|variation| variation.cost <= maker.most);
    // Among changes of one cost, no file or call is to come first just because it was looked at first.
    fastrand::Rng::with_seed(0).shuffle(&mut made);
    made.sort_by_key(|variation| variation.cost);
    let plain: HashSet<_> = made.iter().filter(|it| it.plain).map(|it| it.change.clone()).collect();
    let mut known = HashSet::new();
    let first: Vec<_> = made.iter().map(|variation| known.insert(&variation.change)).collect();
    let kept =
        made.into_iter().zip(first).filter(|(variation, first)| *first && costs.contains(&variation.cost));
    kept.map(|(variation, _)| Variation { plain: plain.contains(&variation.change), ..variation }).collect()
}

struct Maker<'a> {
    words: &'a Words,
    scale: u32,
    /// Changes that cost more are not wanted yet.
    most: u32,
    made: Vec<Variation>,
}

impl Maker<'_> {
    fn put(&mut self, change: Change, cost: u32) {
        let cost = cost.saturating_mul(self.scale);
        self.made.extend((cost <= MOST_COST).then_some(Variation { change, cost, plain: false }));
    }

    fn put_plain(&mut self, change: Change, cost: u32) {
        self.made.push(Variation { change, cost: cost.saturating_mul(self.scale), plain: true });
    }

    fn put_edits(&mut self, place: &Place, edits: impl IntoIterator<Item = text::Edit>) {
        let most = self.most;
        for text::Edit { range, with, cost, plain } in edits.into_iter().filter(|edit| edit.cost <= most) {
            self.made.push(Variation {
                change: Change::Edit { place: place.clone(), range, with },
                cost,
                plain,
            });
        }
    }

    fn text(&mut self, place: &Place, text: &str, factor: u32) {
        self.put_edits(place, self.edits(text, factor));
    }

    fn edits(&self, text: &str, factor: u32) -> Vec<text::Edit> {
        let scale = factor * self.scale;
        if scale > self.most { Vec::new() } else { text::edits(text, self.words, scale) }
    }
}
