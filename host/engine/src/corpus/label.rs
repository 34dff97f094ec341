//! What the operator says of episodes and calls.

use std::collections::BTreeMap;

use sprag_model::{Annotations, Label, Mark};

use crate::{Engine, Error, Operator, Result};

/// A change to what is said of one episode. Calls are numbered from 1.
#[derive(Clone, Debug, Default)]
pub struct Relabel {
    pub episode: String,
    /// First drop the label and all marks.
    pub clear: bool,
    pub label: Option<Label>,
    pub bad: Vec<u32>,
    pub good: Vec<u32>,
}

impl Relabel {
    fn apply(&self, annotations: &mut Annotations, calls: u32) -> Result<()> {
        if let Some(&call) = self.bad.iter().chain(&self.good).find(|call| !(1..=calls).contains(call)) {
            return Err(Error::NoSuchCall { episode: self.episode.clone(), call, calls });
        }
        if let Some(&call) = self.bad.iter().find(|call| self.good.contains(call)) {
            return Err(Error::MarkedTwice(call));
        }
        if self.clear {
            *annotations = Annotations::default();
        }
        annotations.label = self.label.or(annotations.label);
        annotations.marks.extend(self.bad.iter().map(|call| (call - 1, Mark::Bad)));
        annotations.marks.extend(self.good.iter().map(|call| (call - 1, Mark::Good)));
        Ok(())
    }
}

impl Engine {
    /// Makes all of the changes or none, and returns those that changed anything.
    pub fn label(&self, _: Operator, changes: &[Relabel]) -> Result<BTreeMap<String, Annotations>> {
        let writing = self.store.write()?;
        let mut changed = BTreeMap::<String, Annotations>::new();
        for change in changes {
            let episode = writing.episode(&change.episode)?;
            let mut annotations =
                changed.remove(&episode.name).unwrap_or_else(|| episode.annotations.clone());
            change.apply(&mut annotations, episode.calls)?;
            if annotations != episode.annotations {
                changed.insert(episode.name, annotations);
            }
        }
        if !changed.is_empty() {
            writing.annotate(changed.clone())?;
        }
        Ok(changed)
    }
}
