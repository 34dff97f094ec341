//! Weighs each change that a branch makes against the base.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use sprag_engine::{Candidate, Error as EngineError};
use sprag_gate::{Author, Decision};
use sprag_toolchain::{Error as BuildError, Source};

use super::finding::{Edit, Finding};
use super::git::Listing;
use super::layout::{CORPUS, Layout, is_proposers};
use super::scratch::order;
use crate::{App, explain};

pub type Sources = BTreeMap<String, Source>;

/// What only the operator may change. None of it counts until it is on the base.
pub fn operators_files(folder: &Path, base: &Listing, branch: &Listing) -> Vec<Finding> {
    let (corpus, mut edits) = (folder.join(CORPUS), BTreeMap::new());
    for path in
        base.keys().chain(branch.keys()).filter(|path| !path.strip_prefix(folder).is_ok_and(is_proposers))
    {
        if let Some(edit) = Edit::between(base.get(path), branch.get(path)) {
            if path.starts_with(&corpus) {
                edits.insert(&corpus, Edit::Changed)
            } else {
                edits.insert(path, edit)
            };
        }
    }
    let reason = "only the operator may change this, so the base's version was used";
    edits
        .into_iter()
        .map(|(path, edit)| Finding::new(path.display(), edit, Decision::Pending, reason))
        .collect()
}

/// Admitted modules join the scratch store's active set, so the rest are weighed together with them.
pub fn modules(app: &App, base: &Sources, branch: &Sources, layout: &Layout) -> Result<Vec<Finding>> {
    let content = |source: &Source| (source.package.clone(), source.built.clone());
    let (mut findings, mut waiting) = (BTreeMap::new(), Vec::<(Edit, Candidate)>::new());
    let refusal = |name: &str, edit, error: anyhow::Error| {
        if !is_the_modules_fault(&error) {
            return Err(error);
        }
        Ok(Finding::new(name, edit, Decision::Rejected, layout.localised(&explain(&error))))
    };
    for name in base.keys().chain(branch.keys()).collect::<BTreeSet<_>>() {
        let Some(edit) = Edit::between(base.get(name).map(content), branch.get(name).map(content)) else {
            continue;
        };
        let finding = match branch.get(name).map(|source| app.workshop.build(source, None)) {
            None => Finding::new(
                name,
                edit,
                Decision::Pending,
                "only the operator may retire or rename a module, so it stayed in force",
            ),
            Some(Err(error)) => refusal(name, edit, error)?,
            Some(Ok(mut candidate)) => {
                candidate.author = Some(Author::Branch);
                waiting.push((edit, candidate));
                continue;
            }
        };
        findings.insert(name.clone(), finding);
    }
    waiting.sort_by_key(|(_, candidate)| order(candidate));
    // One module may need another, so those that were not admitted try again after each that is.
    let mut untried = waiting.len();
    while untried > 0 {
        let (edit, candidate) = waiting.remove(0);
        let name = candidate.module.name.clone();
        let finding = match app.engine.propose(&candidate, &[]) {
            Ok(report) => Finding::weighed(edit, report),
            Err(error) => refusal(&name, edit, error.into())?,
        };
        if finding.decision == Decision::Admitted {
            untried = waiting.len();
        } else {
            waiting.push((edit, candidate));
            untried -= 1;
        }
        findings.insert(name, finding);
    }
    Ok(findings.into_values().collect())
}

/// Any other error says nothing about the branch.
fn is_the_modules_fault(error: &anyhow::Error) -> bool {
    use {BuildError as B, EngineError as E};
    matches!(
        error.downcast_ref(),
        Some(B::Artifact { .. } | B::Compile { .. } | B::NoEntry(_) | B::Outside { .. } | B::Limit(_))
    ) || matches!(
        error.downcast_ref(),
        Some(E::Name(_) | E::Refused { .. } | E::KindChange { .. } | E::Examples { .. })
    )
}
