//! The calls and episodes that stand between one module and its admission.

use anyhow::Result;
use sprag_engine::{Candidate, CaseReport, Operator, Report};
use sprag_gate::{Baseline, Decision, Outcome};
use sprag_model::{Episode, Event, Kind};
use sprag_store::Store;

use super::observe::summary;
use super::queue::{Group, Item, Stage, Subject, Topic};
use crate::words::excerpt;
use crate::{App, Proposed};

const ASKED_CHARS: usize = 300;

pub struct Dispute {
    pub candidate: Candidate,
    pub report: Report,
    pub groups: Vec<Group>,
    /// Whether this very version is in force. The groups then hold the unmarked calls that it blocks.
    pub is_active: bool,
}

impl App {
    /// `given` is a path, a name or `NAME@VERSION`.
    pub fn dispute(&self, operator: Operator, given: &str) -> Result<Dispute> {
        let (store, mut candidate) = (self.engine.store(operator), self.candidate_named(given, None)?);
        let (name, digest) = (candidate.module.name.clone(), candidate.module.digest);
        // It is judged as its author's, or reviewing an agent's edit would make it the operator's.
        if let Some((seq, _)) = store.proposals(&name)?.into_iter().rfind(|(_, it)| it.digest == digest)
            && let Some(weighed) = store.entry(seq)?.entry.weighed()
        {
            (candidate.author, candidate.origin.episode) =
                (Some(weighed.proposal.author), weighed.episode.clone());
        }
        let report = self.engine.replay(&candidate, &[])?;
        let is_active = store.active()?.set.get(&name).is_some_and(|active| active.digest == digest);
        let groups = if is_active {
            let mut groups = self.questions(operator, &[])?.groups;
            groups.retain(|group| group.topic.module.as_ref() == Some(&name));
            groups
        } else {
            self.disputed(store, &candidate, &report)?
        };
        Ok(Dispute { candidate, report, groups, is_active })
    }

    /// Puts the module to the gate again, once the operator has answered.
    pub fn conclude(&self, dispute: &Dispute) -> Result<Proposed> {
        self.propose(&dispute.candidate, &[])
    }

    fn disputed(&self, store: &Store, candidate: &Candidate, report: &Report) -> Result<Vec<Group>> {
        let is_open = |case: &&CaseReport| matches!(case.outcome, Outcome::Regressed | Outcome::Diverged);
        let open = report.cases.iter().filter(is_open).filter(|_| report.decision != Decision::Admitted);
        let panel = candidate.joining(&self.engine.panel(&store.active()?.set.modules));
        let (mut stricter, mut looser) = (Vec::new(), Vec::new());
        for case in open {
            let stored = store.episode(&case.episode)?;
            let standing = Baseline { label: case.label, recorded: None, active: case.score_before };
            let reason = Some(case.message.clone());
            let item =
                Item { episode: stored.name.clone(), call: None, standing, input: None, reason, asked: None };
            if report.kind == Kind::Checker {
                let is_looser = case.score_after >= case.score_before && case.score_before.is_some();
                (if is_looser { &mut looser } else { &mut stricter }).push(item);
                continue;
            }
            let (replayed, episode) = (self.engine.replay_episode(&panel, &stored)?, store.unpack(&stored)?);
            for &number in &case.calls {
                let call = replayed.recording.call(number - 1);
                let block =
                    replayed.run.blocks().find(|hit| hit.call + 1 == number).and_then(|hit| hit.block());
                (if block.is_some() { &mut stricter } else { &mut looser }).push(Item {
                    call: Some(number),
                    input: Some(summary(call.tool(), call.input()?)),
                    reason: block.map(|block| block.reason).or_else(|| item.reason.clone()),
                    asked: asked_before(&episode, number),
                    ..item.clone()
                });
            }
        }
        let (subject, verbs) = match report.kind {
            Kind::Checker => (Subject::Episodes, ["would flag", "would no longer flag"]),
            _ => (Subject::Calls, ["would have stopped", "would no longer stop"]),
        };
        let group = |(items, verb): (Vec<Item>, &str)| {
            let topic = Topic::plain(Stage::Dispute, subject, &format!("{} {verb}", report.name));
            (!items.is_empty())
                .then(|| Group { topic: Topic { module: Some(report.name.clone()), ..topic }, items })
        };
        Ok([stricter, looser].into_iter().zip(verbs).filter_map(group).collect())
    }
}

/// What the user said last before the call, which is counted from 1.
fn asked_before(episode: &Episode, call: u32) -> Option<String> {
    let mut calls = 0;
    let before = episode.events.iter().take_while(|event| {
        calls += u32::from(matches!(event, Event::Call(_)));
        calls < call
    });
    let said = before.filter_map(|event| if let Event::User(message) = event { Some(message) } else { None });
    said.last().map(|message| excerpt(&message.text, ASKED_CHARS))
}
