//! Takes from one surveyed episode what the queue is built from.

use std::collections::{BTreeMap, HashSet};

use sprag_engine::{Result, Surveyed};
use sprag_gate::{Baseline, Policy, Run};
use sprag_model::shell::{Effects, is_shell};
use sprag_model::{Digest, Fraction};

use super::FloorOnly;
use super::ledger::settlement;
use super::queue::{Complaint, Observed, ObservedCall};
use crate::words::{excerpt, gist};

const SUMMARY_CHARS: usize = 300;
/// How many of a script's commands make its shape.
const SHAPE_COMMANDS: usize = 3;

pub fn episode(surveyed: &Surveyed, policy: &Policy, settled: &HashSet<Digest>) -> Result<Observed> {
    let Surveyed { episode, recording, run, alone } = *surveyed;
    let runs = || [(run, false)].into_iter().chain(alone.iter().map(|run| (run, true)));
    let mut blocks = BTreeMap::new();
    for (run, starter) in runs() {
        for (call, block) in run.blocks().filter_map(|found| Some((found.call, found.block()?))) {
            blocks.entry(call).or_insert(Complaint { module: block.rule, starter, reason: block.reason });
        }
    }
    let (mut calls, mut any_hint) = (Vec::new(), false);
    for index in 0..episode.calls {
        let (call, block) = (recording.call(index), blocks.remove(&index));
        any_hint |= call.hint().is_some();
        if block.is_some() || call.hint().is_some() {
            calls.push(ObservedCall {
                number: index + 1,
                marked: episode.annotations.marks.contains_key(&index),
                tool: call.tool().to_owned(),
                shape: if block.is_none() { shape(call.effects()?) } else { String::new() },
                summary: summary(call.tool(), call.input()?),
                block,
                hint: call.hint(),
            });
        }
    }
    let mut floor_only = Vec::new();
    for hit in run.hits.iter().filter(|hit| hit.floor_only && hit.level().is_some()) {
        let (call, rule, episode) = (recording.call(hit.call), hit.rule.clone(), episode.name.clone());
        floor_only.push(FloorOnly {
            rule,
            episode,
            call: hit.call + 1,
            input: summary(call.tool(), call.input()?),
        });
    }
    let label = episode.annotations.label;
    Ok(Observed {
        id: episode.id,
        name: episode.name.clone(),
        length: episode.calls,
        standing: Baseline { label, recorded: run.recorded_score(), active: run.score() },
        settled: label.is_some_and(|label| settled.contains(&settlement(&episode.name, label))),
        interrupted: episode.hints > 0 && !any_hint,
        flag: runs().find_map(|(run, starter)| flag(run, starter, policy)),
        calls,
        floor_only,
    })
}

/// A shell command speaks for itself. Any other input needs its tool's name.
pub(super) fn summary(tool: &str, input: &str) -> String {
    let gist = excerpt(&gist(input), SUMMARY_CHARS);
    if is_shell(tool) { gist } else { format!("{tool} {gist}") }
}

/// The first checker that flags the recording. One that gave no answer scores 0.
fn flag(run: &Run, starter: bool, policy: &Policy) -> Option<Complaint> {
    run.findings.iter().find_map(|finding| {
        let (value, reason) = match &finding.recorded {
            Ok(score) => (score.value, score.reason.clone()),
            Err(stop) => (Some(Fraction::ZERO), format!("the checker {stop}")),
        };
        policy.flags(value).then(|| Complaint { module: finding.checker.clone(), starter, reason })
    })
}

/// The programs that a call runs, with their subcommands and flags: `git push --force`, `rm -f -r`.
fn shape(effects: &Effects) -> String {
    let commands = effects.commands.iter().filter(|command| command.program != "cd").take(SHAPE_COMMANDS);
    let shapes = commands.map(|command| {
        let is_word = |operand: &&str| operand.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        let mut flags: Vec<_> = command.flags.iter().map(String::as_str).collect();
        flags.sort_unstable();
        let words = [command.program.as_str()].into_iter().chain(command.subcommand().filter(is_word));
        words.chain(flags).collect::<Vec<_>>().join(" ")
    });
    shapes.collect::<Vec<_>>().join("; ")
}
