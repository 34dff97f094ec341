//! Runs one episode again and shows each module's part in a verdict.

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde_json::{Value, json};
use sprag_engine::{Candidate, Engine, Panel, Replayed};
use sprag_gate::{Hit, strictest};
use sprag_model::{Block, Call, Digest, Episode, Event, Fraction, Kind, Level, Module};
use sprag_store::StoredEpisode;

use crate::App;
use crate::refusal;

/// How far back the latest block is looked for.
const EPISODES_SEARCHED: i64 = 200;

pub enum Question<'a> {
    /// A shell command, which is judged and never run.
    Command(&'a str),
    /// An episode, or one of its calls, counted from 1.
    Episode(&'a str, Option<u32>),
    LatestBlock,
}

#[derive(Serialize)]
pub struct Explanation {
    pub episode: Option<String>,
    pub generation: u64,
    pub calls: Vec<CallExplanation>,
    pub checkers: Vec<Answer>,
}

#[derive(Serialize)]
pub struct CallExplanation {
    pub call: u32,
    pub tool: String,
    pub input: Value,
    /// The programs that a shell call runs.
    pub programs: Vec<String>,
    pub opaque: bool,
    pub verdict: &'static str,
    /// The block that was enforced when the call was made.
    pub enforced: Option<Block>,
    /// Every rule that the call woke.
    pub rules: Vec<Answer>,
}

#[derive(Serialize)]
pub struct Answer {
    pub name: String,
    pub digest: Digest,
    pub answer: String,
    pub score: Option<Fraction>,
    pub reason: String,
    pub logs: String,
    pub fuel: u64,
}

impl App {
    /// `with` joins the active set for this answer only.
    pub fn why(&self, question: Question, with: Option<Candidate>) -> Result<Explanation> {
        let engine = &self.engine;
        let active = engine.active()?;
        let (mut panel, mut set) = (engine.panel(&active.set.modules), active.set);
        if let Some(candidate) = with {
            (panel, set) = (candidate.joining(&panel), set.with(candidate.module));
        }
        let (episode, replayed, only) = match question {
            Question::Command(command) => {
                (None, engine.replay_unstored(&panel, &shell_call(command)?)?, Some(1))
            }
            Question::Episode(name, call) => {
                let name = self.episode_named(name)?;
                let replayed = engine.replay_episode(&panel, &engine.corpus()?.episode(&name)?)?;
                (Some(name), replayed, call)
            }
            Question::LatestBlock => latest_block(engine, &panel)
                .map(|(episode, replayed)| (Some(episode.name), replayed, None))?,
        };
        let calls = replayed.recording.calls();
        let numbers = match only {
            Some(call) if (1..=calls).contains(&call) => vec![call - 1],
            Some(call) => Err(sprag_engine::Error::NoSuchCall {
                episode: episode.clone().unwrap_or_default(),
                call,
                calls,
            })?,
            None => blocked_calls(&replayed),
        };
        let of_kind = |kind| set.modules.iter().filter(move |module| module.kind() == kind);
        Ok(Explanation {
            episode,
            generation: active.number,
            calls: numbers
                .into_iter()
                .map(|index| explain_call(&replayed, index, of_kind(Kind::Rule)))
                .collect::<Result<_>>()?,
            checkers: of_kind(Kind::Checker)
                .filter(|_| only.is_none())
                .filter_map(|module| answer(&replayed, module, None))
                .collect(),
        })
    }
}

fn shell_call(command: &str) -> Result<Episode> {
    let call = Call { tool: "Bash".into(), input: json!({ "command": command }), ..Call::default() };
    let root = std::env::current_dir()?.to_string_lossy().into_owned();
    Ok(Episode { root: Some(root), events: vec![Event::Call(call)], ..Episode::default() })
}

/// The calls that a rule objects to now, or that were blocked when they were made.
fn blocked_calls(Replayed { recording, run, .. }: &Replayed) -> Vec<u32> {
    let by_rule = |index: &u32| !at(&run.hits, *index, |hit| hit.call).is_empty();
    (0..recording.calls()).filter(|index| by_rule(index) || !recording.call(*index).ran()).collect()
}

fn latest_block(engine: &Engine, panel: &Panel) -> Result<(StoredEpisode, Replayed)> {
    for episode in engine.corpus()?.newest(EPISODES_SEARCHED)? {
        let replayed = engine.replay_episode(panel, &episode)?;
        if !blocked_calls(&replayed).is_empty() {
            return Ok((episode, replayed));
        }
    }
    None.with_context(
        || refusal!("no recent episode has a blocked call"; "name an episode, or try `--command`"),
    )
}

fn explain_call<'a>(
    replayed: &Replayed,
    index: u32,
    rules: impl Iterator<Item = &'a Module>,
) -> Result<CallExplanation> {
    let call = replayed.recording.call(index);
    let hits = at(&replayed.run.hits, index, |hit| hit.call);
    // A hit with no level is from a rule that needs a file which was not captured.
    let unblocked = if hits.is_empty() { "allow" } else { "unknown" };
    let effects = call.effects()?;
    Ok(CallExplanation {
        call: index + 1,
        tool: call.tool().to_owned(),
        input: serde_json::from_str(call.input()?)?,
        programs: effects.commands.iter().map(|command| command.program.to_string()).collect(),
        opaque: effects.opaque(),
        verdict: strictest(hits).and_then(Hit::level).map_or(unblocked, Level::as_str),
        enforced: call.context()?.blocked,
        rules: rules.filter_map(|module| answer(replayed, module, Some(index))).collect(),
    })
}

/// Those of `items`, which are in the order of their calls, that belong to one.
fn at<T>(items: &[T], call: u32, call_of: impl Fn(&T) -> u32) -> &[T] {
    let from_there = &items[items.partition_point(|item| call_of(item) < call)..];
    &from_there[..from_there.partition_point(|item| call_of(item) == call)]
}

/// None for a module that was not woken.
fn answer(Replayed { run, traces, .. }: &Replayed, module: &Module, call: Option<u32>) -> Option<Answer> {
    // The checkers run after the last call.
    let place = |call: Option<u32>| call.unwrap_or(u32::MAX);
    let trace =
        at(traces, place(call), |trace| place(trace.call)).iter().find(|trace| trace.module == module.digest);
    let hits = at(&run.hits, place(call), |hit| hit.call);
    let hit = hits.iter().find(|hit| hit.rule == module.name);
    // The envelope is no guest, so it leaves no trace.
    let (logs, fuel) =
        trace.map(|trace| (trace.logs.clone(), trace.fuel)).or(hit.map(|_| Default::default()))?;
    let (answer, score, reason) =
        match (hit.map(|found| &found.answer), run.finding(&module.name).map(|found| &found.recorded)) {
            (Some(Err(stop)), _) | (_, Some(Err(stop))) => ("no answer".to_owned(), None, stop.to_string()),
            (Some(Ok((level, reason))), _) => (level.to_string(), None, reason.clone()),
            (_, Some(Ok(score))) => (
                score.value.map_or("abstain".to_owned(), |value| format!("score {value}")),
                score.value,
                score.reason.clone(),
            ),
            (None, None) => ("allow".to_owned(), None, String::new()),
        };
    Some(Answer { name: module.name.clone(), digest: module.digest, answer, score, reason, logs, fuel })
}
