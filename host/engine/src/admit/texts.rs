//! What the gate asks of a text before any run, and what active texts have earned.

use std::collections::HashMap;

use sprag_gate::{Proposal, Shown};
use sprag_model::{Kind, Module, Package};
use sprag_store::ActiveSet;

use crate::{Candidate, Engine, Result};

/// A task that fresh runs showed an active module to change.
pub(crate) struct Earned {
    pub module: String,
    pub shown: Shown,
    /// The generation that the module joined.
    pub generation: u64,
}

impl Earned {
    pub fn is_fix(&self) -> bool {
        self.shown == Shown::Better
    }
}

/// File names, spacing and line endings do not make a text new.
fn words(package: &Package) -> Vec<String> {
    let of_file = |content| {
        let text = String::from_utf8_lossy(content);
        text.trim_start_matches('\u{feff}').split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let mut files: Vec<_> = package.files.values().map(|content| of_file(content)).collect();
    files.sort_unstable();
    files
}

impl Engine {
    /// The budget counts main files, since an agent reads the rest of a skill only when it needs to.
    /// A text that shrinks is never over it.
    pub(crate) fn vet_text(
        &self,
        candidate: &Candidate,
        active: &ActiveSet,
        proposal: &mut Proposal,
    ) -> Result<()> {
        let size = |package: &Package| package.entry_source().len() as u64;
        let (new, mut others, mut old) = (candidate.artifact.package(), 0, 0);
        let new_words = words(new);
        for module in active.modules.iter().filter(|module| module.kind() == Kind::Text) {
            let artifact = self.store.artifact(module.digest)?;
            *if module.name == candidate.module.name { &mut old } else { &mut others } +=
                size(artifact.package());
            if words(artifact.package()) == new_words {
                proposal.duplicates = Some(module.name.clone());
            }
        }
        let budget = self.settings()?.weighing.text_budget;
        proposal.over_budget =
            (others + size(new)).checked_sub(budget).filter(|&over| over > 0 && size(new) > old);
        Ok(())
    }

    /// By task. No recording shows these fixes, so this is how the ratchet keeps them. A later
    /// version of a module keeps what the earlier ones earned.
    pub(crate) fn earned(&self, modules: &[Module]) -> Result<HashMap<String, Earned>> {
        let mut earned = HashMap::new();
        for module in modules {
            let history = self.store.proposals(&module.name)?;
            let versions = history
                .iter()
                .rposition(|(_, version)| version.digest == module.digest)
                .map_or(0, |at| at + 1);
            for (seq, _) in &history[..versions] {
                let entry = self.store.entry(*seq)?.entry;
                let (Some(made), Some(weighed)) = (entry.generation, entry.weighed()) else { continue };
                let tasks = weighed.proposal.reruns.iter().flat_map(|reruns| &reruns.tasks);
                for task in tasks.filter(|task| matches!(task.shown, Shown::Better | Shown::Worse)) {
                    let (module, shown) = (module.name.clone(), task.shown);
                    earned.insert(task.task.clone(), Earned { module, shown, generation: made.number });
                }
            }
        }
        Ok(earned)
    }
}
