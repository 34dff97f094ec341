//! Counts what the modules did in one episode.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use sprag_engine::Surveyed;
use sprag_gate::{Finding, Policy};
use sprag_model::{Block, Event, HostError, Kind, Label, Level, Module, Recording, Time};

use super::{Counts, Period};

pub(super) struct Counter<'a> {
    pub active: &'a [Module],
    /// When each active module came into force.
    pub started: &'a BTreeMap<String, Time>,
    /// By the episode's id.
    pub shadowed: &'a BTreeMap<i64, Vec<(u32, Block)>>,
    pub since: Option<Time>,
    pub policy: Policy,
}

pub(super) struct Counted {
    pub id: i64,
    pub name: String,
    /// Of its last event.
    pub time: Option<Time>,
    pub calls: u64,
    pub failed: bool,
    pub modules: BTreeMap<String, Counts>,
}

/// What a rule did to a call, or would have done.
#[derive(Clone, Copy)]
enum Act {
    Blocked {
        again: bool,
    },
    Asked,
    Objected {
        insisted: bool,
    },
    /// The call insisted on an earlier objection, which is what gets counted.
    Yielded,
    Shadowed,
    WouldStop,
}

/// By the call's index and the rule's name.
type Acts = BTreeMap<(u32, String), Act>;

fn live_acts(recording: &Recording) -> Result<Acts, HostError> {
    let (mut acts, mut blocked_later) = (Acts::new(), HashSet::new());
    for index in (0..recording.calls()).rev() {
        let call = recording.call(index);
        let context = call.context()?;
        let yielded = context.rulings.iter().filter(|ruling| ruling.insisted);
        acts.extend(yielded.map(|ruling| ((index, ruling.rule.clone()), Act::Yielded)));
        let Some(block) = &context.blocked else { continue };
        // Older recordings name only the rule that decided. Beside a firm block, an objection is never heard.
        let others = context.rulings.iter().filter(|ruling| !ruling.is_objection());
        let mut verdicts: BTreeMap<_, _> = others.map(|ruling| (&ruling.rule, ruling.verdict)).collect();
        verdicts.insert(&block.rule, block.verdict);
        for (rule, verdict) in verdicts {
            let again = !blocked_later.insert((call.identity()?, rule.clone()));
            let act = if verdict == Level::Ask { Act::Asked } else { Act::Blocked { again } };
            acts.insert((index, rule.clone()), act);
        }
    }
    for objection in recording.objections()? {
        let insisted = objection.insisted_at.is_some();
        acts.insert((objection.call, objection.rule), Act::Objected { insisted });
    }
    Ok(acts)
}

fn end_of(recording: &Recording) -> Result<Option<Time>, HostError> {
    if recording.calls() > 0 {
        return Ok((0..recording.calls()).rev().find_map(|index| recording.call(index).time()));
    }
    Ok(recording.unpack()?.events.iter_mut().filter_map(|event: &mut Event| *event.time_mut()).max())
}

impl Counts {
    fn note(&mut self, act: Act) {
        *match act {
            Act::Blocked { .. } => &mut self.blocks,
            Act::Asked => &mut self.asks,
            Act::Objected { .. } => &mut self.objections,
            Act::Shadowed => &mut self.shadowed,
            Act::WouldStop => &mut self.would_have_stopped,
            Act::Yielded => return,
        } += 1;
        match act {
            Act::Blocked { again: false } | Act::Objected { insisted: false } => self.changed_course += 1,
            Act::Objected { insisted: true } => self.insisted += 1,
            _ => {}
        }
    }

    fn period(&mut self, time: Option<Time>, start: Option<Time>) -> Option<&mut Period> {
        Some(if time? < start? { &mut self.before } else { &mut self.after })
    }
}

impl Counter<'_> {
    pub fn count(&self, &Surveyed { episode, recording, run, .. }: &Surveyed) -> Result<Counted, HostError> {
        let time_of = |call| recording.call(call).time();
        let calls: Vec<_> = (0..recording.calls()).filter(|&call| time_of(call) >= self.since).collect();
        // A checker that needs what the recording lacks says nothing of how the episode went.
        let score_of = |finding: &Finding| finding.recorded.as_ref().ok()?.value;
        let (time, score) = (end_of(recording)?, run.findings.iter().filter_map(score_of).min());
        let labelled = episode.annotations.label.map(|label| label == Label::Fail);
        let failed = labelled.or(score.map(|_| self.policy.flags(score)));

        let mut acts = live_acts(recording)?;
        for (call, block) in self.shadowed.get(&episode.id).into_iter().flatten() {
            acts.entry((*call, block.rule.clone())).or_insert(Act::Shadowed);
        }
        let hits = run.hits.iter().filter(|hit| !hit.is_unknown());
        let hits: BTreeSet<_> = hits.map(|hit| (hit.call, hit.rule.as_str())).collect();
        for &(call, rule) in &hits {
            acts.entry((call, rule.to_owned())).or_insert(Act::WouldStop);
        }
        let mut modules = BTreeMap::<_, Counts>::new();
        for ((_, rule), act) in acts.into_iter().filter(|((call, _), _)| calls.binary_search(call).is_ok()) {
            let counts = modules.entry(rule).or_default();
            counts.note(act);
            counts.failures = u64::from(failed == Some(true));
        }

        for module in self.active {
            let (counts, start) =
                (modules.entry(module.name.clone()).or_default(), self.started.get(&module.name).copied());
            for &call in calls.iter().filter(|_| module.kind() == Kind::Rule) {
                if let Some(period) = counts.period(time_of(call), start) {
                    period.hits.note(hits.contains(&(call, module.name.as_str())));
                }
            }
            let flags =
                run.finding(&module.name).and_then(score_of).map(|value| self.policy.flags(Some(value)));
            counts.flagged = u64::from(flags == Some(true));
            if let Some(period) = counts.period(time, start) {
                flags.into_iter().for_each(|flags| period.hits.note(flags));
                failed.into_iter().for_each(|failed| period.failed.note(failed));
            }
        }
        let (name, failed) = (episode.name.clone(), failed == Some(true));
        Ok(Counted { id: episode.id, name, time, calls: calls.len() as u64, failed, modules })
    }
}
