//! What the gate learns of a rule or checker beyond the recordings: from everyday calls, from the episode in
//! which it was written, and from the search for witnesses.

use std::collections::BTreeSet;

use sprag_gate::{Author, Decided, Decision, Policy, Reason, Searched};
use sprag_model::text::nearest;
use sprag_model::{Kind, Module};

use crate::admit::evaluate::{Evaluation, Purpose};
use crate::admit::everyday::stopped_wholesale;
use crate::{Candidate, Engine, Panel, Result, Scene};

/// A corpus with this many calls, and none of a coding agent's tools, is another kind of agent's.
const ENOUGH_CALLS: u64 = 20;

/// Whether the one checker of `panel` passes the episode in which `candidate` was written. None if there is no
/// such episode, or the checker abstains.
pub(super) fn passes_running(panel: &Panel, candidate: &Candidate, policy: &Policy) -> Result<Option<bool>> {
    let Some(running) = &candidate.origin.running else { return Ok(None) };
    let score = panel.check(running)?.first().and_then(|finding| finding.recorded_score());
    Ok(score.map(|score| policy.passes(Some(score))))
}

impl Engine {
    /// `passes` is what [`passes_running`] says of the candidate.
    pub(super) fn look_further(
        &self,
        evaluation: &mut Evaluation,
        candidate: &Candidate,
        purpose: Purpose,
        passes: Option<bool>,
    ) -> Result<()> {
        let (module, policy) = (&candidate.module, evaluation.settings.policy);
        let old = evaluation.active.set.get(&module.name).map(Module::alone);
        let (before, after) = (self.panel(old.as_slice()), candidate.alone());
        let (proposal, sum) = (&mut evaluation.proposal, &evaluation.sum);
        if module.kind() == Kind::Rule {
            let is_coding = sum.tools.iter().any(|tool| sprag_model::shell::is_known(tool));
            if is_coding || sum.all.tally.reach.calls < ENOUGH_CALLS {
                proposal.wholesale = stopped_wholesale(&module.manifest, &before, &after)?;
            }
            proposal.misspelt = misspelt(&module.manifest.tools, &sum.tools);
            proposal.withdrawn = self.store.withdrawals()?.iter().any(|(_, it)| it.digest == module.digest);
        }
        // Otherwise an agent could undo the operator's `retire` at once.
        proposal.withdrawn |= proposal.author == Author::Agent && self.store.was_retired(module.digest)?;
        // An edit that changes no recording is rejected only until a search has said more.
        let Decided { decision, reasons, .. } = evaluation.ruling();
        let is_open = decision != Decision::Rejected || reasons == [Reason::ChangesNothing];
        let Some((old, replaced)) = old.zip(evaluation.proposal.replaces.as_mut()) else { return Ok(()) };
        if !is_open || purpose == Purpose::Override {
            return Ok(());
        }
        replaced.clears_running =
            passes != Some(false) && passes_running(&before, candidate, &policy)? == Some(false);
        let name = candidate.origin.episode.as_deref().unwrap_or("the running episode");
        let running = candidate.origin.running.as_ref().map(|scene| (name, scene as &dyn Scene));
        let search = self.search_witnesses(&old, candidate, running)?;
        replaced.search = Some(match () {
            () if !search.witnesses.is_empty() => Searched::Witness,
            () if search.conclusive => Searched::NoWitness,
            () => Searched::TooFewCases,
        });
        evaluation.witnesses = search.witnesses;
        Ok(())
    }
}

/// Where no episode calls any of the tools that a rule watches, one of them and the recorded tool most like it.
fn misspelt(watched: &[String], recorded: &BTreeSet<String>) -> Option<(String, String)> {
    let is_called = |tool: &String| recorded.iter().any(|name| sprag_model::text::wildcard(tool, name));
    let alike = |tool: &String| Some((tool.clone(), nearest(tool, recorded)?.clone()));
    watched.iter().find_map(alike).filter(|_| !watched.iter().any(is_called))
}
