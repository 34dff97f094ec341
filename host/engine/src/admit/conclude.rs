//! From an evaluation to the decision: as the log keeps it, and as this actor is told it.

use std::collections::HashSet;
use std::mem::discriminant;

use sprag_gate::{Decided, Decision, Outcome, Plan, Policy, Proposal, Reason, Shown, Subject, Tally, decide};
use sprag_model::{Digest, Kind, Module};
use sprag_store::Weighed;

use crate::admit::evaluate::Evaluation;
use crate::admit::weigh::Detail;
use crate::{Candidate, HeldOut, Report, RerunReport, Tasks};

impl Evaluation {
    /// Whether there is a runner, and its runs could change the decision.
    pub fn needs_runs(&self) -> bool {
        self.settings.weighing.has_runner() && self.plan(0).is_some()
    }

    /// None where no run could change the decision.
    pub fn plan(&self, max_runs: u64) -> Option<Plan> {
        let subject = |detail: &Detail| Subject {
            episode: detail.report.episode.clone(),
            task: detail.report.task.clone(),
            case: detail.case.clone(),
            failing: detail.failing,
        };
        let subjects = self.details().map(subject).collect();
        let plan = Plan::new(
            self.proposal.clone(),
            self.sum.all.tally.clone(),
            self.settings.policy,
            subjects,
            max_runs,
        );
        let plan = plan.among(|episode| self.repeatable.get(episode).is_some());
        let plan = if self.thorough { plan.thorough() } else { plan };
        // Runs can make a rule firm, so they come before provisional authority wherever a recording is left open.
        let needs_gain = self.proposal.needs_gain || self.sum.all.tally.all.diverged > 0;
        let proposal = Proposal { needs_gain, ..self.proposal.clone() };
        let decision = decide(&proposal, &self.sum.all.tally, &self.settings.policy).decision;
        (self.proposal.kind != Kind::Checker && decision != Decision::Admitted && plan.is_worth_running())
            .then_some(plan)
    }

    /// Takes in what the runs of [`plan`](Self::plan) showed.
    pub fn settle(&mut self, plan: Plan) {
        let subjects;
        (self.proposal, self.sum.all.tally, subjects) = plan.conclude();
        for (detail, Subject { case, .. }) in self.sum.details.values_mut().zip(subjects) {
            if let Some(visible) = self.sum.visible.as_mut().filter(|_| !detail.held_out) {
                visible.tally.replace(&detail.case, &case);
            }
            detail.report.settle(case.cause);
            detail.case = case;
        }
    }

    pub fn details(&self) -> impl Iterator<Item = &Detail> {
        self.sum.details.values().map(Box::as_ref)
    }

    pub fn ruling(&self) -> Decided {
        decide(&self.proposal, &self.sum.all.tally, &self.settings.policy)
    }

    fn runs(&self) -> u64 {
        self.proposal.reruns.as_ref().map_or(0, |reruns| reruns.runs)
    }

    fn evidence(&self) -> String {
        if self.runs() > 0 { "rerun" } else { "recorded" }.to_owned()
    }

    pub fn weighed(&mut self, candidate: &Candidate, module: Module, engine: Digest) -> Weighed {
        let ruling = self.ruling();
        Weighed {
            base: self.active.set.get(&module.name).map(|old| old.digest),
            episode: candidate.origin.episode.clone(),
            witnesses: self.witnesses.iter().map(|witness| witness.unquoted().to_string()).collect(),
            module,
            built_here: candidate.built_here,
            decision: ruling.decision,
            reasons: ruling.reasons.iter().map(ToString::to_string).collect(),
            evidence: self.evidence(),
            hermetic: self.hermetic && self.runs() == 0,
            replay_digest: self.sum.all.replay_digest(),
            engine,
            policy: self.settings.policy,
            proposal: self.proposal.clone(),
            tally: self.sum.all.tally.clone(),
        }
    }

    /// A proposer gets the decision, one count, and what it could have worked out from the rest.
    pub fn report(mut self, candidate: &Candidate) -> Report {
        let (mut ruling, held_out, runs, evidence) =
            (self.ruling(), self.held_out(), self.runs(), self.evidence());
        let mut tasks_run = self.proposal.reruns.iter_mut().map(|reruns| &mut reruns.tasks);
        let tasks_run = tasks_run.next().map_or_else(Vec::new, |tasks| {
            tasks.retain(|task| self.visibility.sees_task(&task.task));
            tasks.clone()
        });
        if let Some(visible) = &self.sum.visible {
            let policy = self.settings.policy;
            ruling.reasons =
                visible_reasons(&ruling, &self.proposal, &visible.tally, policy, held_out.against);
        }
        let mut part = self.sum.visible.unwrap_or(self.sum.all);
        let shown = |detail: &Detail| {
            (self.visibility.sees_all() || !detail.held_out) && detail.case.outcome() != Outcome::Unchanged
        };
        let cases: Vec<_> = self
            .sum
            .details
            .into_values()
            .filter(|detail| shown(detail))
            .map(|detail| detail.report)
            .collect();
        let helped: HashSet<_> =
            cases.iter().filter(|case| case.outcome == Outcome::Improved).map(|case| &case.task).collect();
        let Candidate { module, fault, .. } = candidate;
        let exercised = match module.kind() {
            Kind::Text => {
                tasks_run.iter().filter(|task| task.shown != Shown::Unsettled || task.pairs.void == 0).count()
            }
            _ => part.exercised.len(),
        };
        Report {
            decision: ruling.decision,
            name: module.name.clone(),
            kind: module.kind(),
            digest: module.digest,
            authority: ruling.authority,
            floor: None,
            witnesses: self.witnesses,
            evidence,
            hermetic: self.hermetic && runs == 0,
            reasons: ruling.reasons,
            fault: fault.as_ref().map(ToString::to_string),
            replay_digest: part.replay_digest(),
            counts: part.tally.all,
            tasks: Tasks { helped: helped.len() as u64, exercised: exercised as u64 },
            held_out,
            runs,
            reruns: self.spent.map(|spent| RerunReport { spent, tasks: tasks_run }),
            generation: None,
            failed_examples: self.failed_examples,
            cases,
        }
    }

    fn held_out(&self) -> HeldOut {
        let is_against = |Detail { case, held_out, .. }: &&Detail| {
            *held_out
                && match case.outcome() {
                    Outcome::Faulted | Outcome::Regressed | Outcome::Unreplayable => true,
                    Outcome::Diverged => case.protected && case.cause != sprag_gate::Cause::NotRerun,
                    Outcome::Improved | Outcome::Unchanged => false,
                }
        };
        let against = || self.details().filter(is_against);
        let disturbed: HashSet<_> =
            against().filter(|detail| detail.case.protected).map(|detail| &detail.report.task).collect();
        let (passing_tasks, disturbed) = (self.sum.held_out_passing.len() as u64, disturbed.len() as u64);
        let bound = (self.visibility.sees_all() && self.proposal.kind == Kind::Rule).then(|| crate::Bound {
            passing_tasks,
            disturbed,
            upper_bound: sprag_gate::stats::upper_bound(disturbed, passing_tasks),
        });
        HeldOut { against: against().count() as u64, bound }
    }
}

/// The reasons that the visible episodes give, where they lead to the same decision.
fn visible_reasons(
    whole: &Decided,
    proposal: &Proposal,
    tally: &Tally,
    mut policy: Policy,
    against: u64,
) -> Vec<Reason> {
    if !whole.reasons.iter().any(|reason| matches!(reason, Reason::TooFewProtected { .. })) {
        policy.min_protected = 0;
    }
    let mut visible = decide(proposal, tally, &policy);
    let also_of_whole =
        |reason: &Reason| whole.reasons.iter().any(|of_whole| discriminant(of_whole) == discriminant(reason));
    visible.reasons.retain(also_of_whole);
    if visible.reasons.is_empty() || (against > 0 && whole.decision != Decision::Admitted) {
        // What the visible episodes give is the main reason only if it leads to the same decision.
        let place = if visible.decision == whole.decision { visible.reasons.len() } else { 0 };
        visible.reasons.insert(place, Reason::HeldOut(against));
    }
    visible.reasons
}
