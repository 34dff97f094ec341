//! Runs one episode again and shows each module's part in a verdict.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde_json::{Value, json};
use sprag_engine::{Engine, Panel, Replayed};
use sprag_gate::{Hit, strictest};
use sprag_model::{Block, Call, Digest, Episode, Event, Fraction, Kind, Level, Module};
use sprag_store::StoredEpisode;

use crate::context::Context;
use crate::page::{Page, Tone, excerpt};
use crate::{Exit, view};

/// How far back the latest block is looked for.
const EPISODES_SEARCHED: i64 = 200;

#[derive(clap::Args)]
pub struct Args {
    /// [default: the newest with a blocked call]
    episode: Option<String>,
    /// One call, numbered from 1 [default: all that are blocked, and the checkers]
    call: Option<u32>,
    /// Judge this shell command instead. It is never run
    #[arg(long, conflicts_with = "episode", allow_hyphen_values = true)]
    command: Option<String>,
    /// Add this module to the active set, for this answer only
    #[arg(long, value_name = "PATH")]
    with: Option<PathBuf>,
    /// That module's name [default: the file's stem]
    #[arg(long, requires = "with")]
    name: Option<String>,
}

#[derive(Serialize)]
struct Explanation {
    episode: Option<String>,
    generation: u64,
    calls: Vec<CallExplanation>,
    checkers: Vec<Answer>,
}

#[derive(Serialize)]
struct CallExplanation {
    call: u32,
    tool: String,
    input: Value,
    /// The programs that a shell call runs.
    programs: Vec<String>,
    opaque: bool,
    verdict: &'static str,
    /// The block that was enforced when the call was made.
    enforced: Option<Block>,
    /// Every rule that the call woke.
    rules: Vec<Answer>,
}

#[derive(Serialize)]
struct Answer {
    name: String,
    digest: Digest,
    answer: String,
    score: Option<Fraction>,
    reason: String,
    logs: String,
    fuel: u64,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let (engine, workshop) = context.engine_and_workshop(None)?;
    let active = engine.store.active()?;
    let (mut panel, mut set) = (engine.panel(&active.set.modules), active.set);
    if let Some(path) = &args.with {
        let candidate = workshop.candidate(path, args.name.as_deref())?.working()?;
        (panel, set) = (candidate.joining(&panel), set.with(candidate.module));
    }
    let (episode, replayed, only) = match (&args.command, &args.episode) {
        (Some(command), _) => (None, engine.replay_unstored(&panel, &shell_call(command)?)?, Some(1)),
        (None, Some(name)) => {
            (Some(name.clone()), engine.replay_episode(&panel, &engine.episode(name)?)?, args.call)
        }
        (None, None) => {
            latest_block(&engine, &panel).map(|(episode, replayed)| (Some(episode.name), replayed, None))?
        }
    };
    let calls = replayed.recording.calls();
    let numbers = match only {
        Some(call) if (1..=calls).contains(&call) => vec![call - 1],
        Some(call) => Err(sprag_engine::Error::NoSuchCall {
            episode: episode.clone().unwrap_or_default(),
            call,
            calls,
        })?,
        None => objected_to(&replayed),
    };
    let of_kind = |kind| set.modules.iter().filter(move |module| module.kind() == kind);
    let explanation = Explanation {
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
    };
    context.ui.print(&explanation, |page| {
        write(page, &explanation);
        Ok(())
    })?;
    Ok(Exit::Done)
}

fn shell_call(command: &str) -> Result<Episode> {
    let call = Call { tool: "Bash".into(), input: json!({ "command": command }), ..Call::default() };
    let root = std::env::current_dir()?.to_string_lossy().into_owned();
    Ok(Episode { root: Some(root), events: vec![Event::Call(call)], ..Episode::default() })
}

/// The calls that a rule objects to now, or that were blocked when they were made.
fn objected_to(Replayed { recording, run, .. }: &Replayed) -> Vec<u32> {
    let by_rule = |index: &u32| !at(&run.hits, *index, |objection| objection.call).is_empty();
    (0..recording.calls()).filter(|index| by_rule(index) || !recording.call(*index).ran()).collect()
}

fn latest_block(engine: &Engine, panel: &Panel) -> Result<(StoredEpisode, Replayed)> {
    let (end, visibility) = (engine.store.episode_ids()?.end, engine.visibility()?);
    for episode in engine
        .store
        .episodes_in(end - EPISODES_SEARCHED..end)?
        .into_iter()
        .rev()
        .filter(|episode| visibility.sees(episode))
    {
        let replayed = engine.replay_episode(panel, &episode)?;
        if !objected_to(&replayed).is_empty() {
            return Ok((episode, replayed));
        }
    }
    None.context("no recent episode has a blocked call; name an episode, or try `--command`")
}

fn explain_call<'a>(
    replayed: &Replayed,
    index: u32,
    rules: impl Iterator<Item = &'a Module>,
) -> Result<CallExplanation> {
    let call = replayed.recording.call(index);
    let objections = at(&replayed.run.hits, index, |objection| objection.call);
    // An objection with no level is from a rule that needs a file which was not captured.
    let unblocked = if objections.is_empty() { "allow" } else { "unknown" };
    let effects = call.effects()?;
    Ok(CallExplanation {
        call: index + 1,
        tool: call.tool().to_owned(),
        input: serde_json::from_str(call.input()?)?,
        programs: effects.commands.iter().map(|command| command.program.to_string()).collect(),
        opaque: effects.opaque(),
        verdict: strictest(objections).and_then(Hit::level).map_or(unblocked, Level::as_str),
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
    let objections = at(&run.hits, place(call), |objection| objection.call);
    let objection = objections.iter().find(|objection| objection.rule == module.name);
    // The envelope is no guest, so it leaves no trace.
    let (logs, fuel) =
        trace.map(|trace| (trace.logs.clone(), trace.fuel)).or(objection.map(|_| Default::default()))?;
    let (answer, score, reason) = match (
        objection.map(|found| &found.answer),
        run.finding(&module.name).map(|found| &found.recorded),
    ) {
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

fn write(page: &mut Page, Explanation { episode, generation, calls, checkers }: &Explanation) {
    let answers = |page: &mut Page, answers: &[Answer]| {
        for Answer { name, digest, answer, reason, logs, fuel, .. } in answers {
            page.plain("  ").put(Tone::Strong, name).plain(format!(": {answer}"));
            page.put(Tone::Faint, format!("  version {}, {fuel} fuel", digest.short())).end();
            page.block(4, Tone::Command, reason, 40).block(4, Tone::Faint, logs, 40);
        }
    };
    page.put(Tone::Strong, episode.as_deref().unwrap_or("The command"))
        .line(format!(" under generation {generation}"));
    if calls.is_empty() {
        page.line("No call is blocked.");
    }
    for call in calls {
        let tone = match call.verdict {
            "allow" => Tone::Good,
            "unknown" => Tone::Doubtful,
            _ => Tone::Bad,
        };
        page.end()
            .put(tone, call.verdict.to_uppercase())
            .plain(format!("  call {}  {} ", call.call, call.tool));
        page.line(excerpt(&view::episode::gist(&call.input.to_string()), 300));
        if !call.programs.is_empty() || call.opaque {
            let unknown = if call.opaque { "; what else it runs cannot be told" } else { "" };
            page.put(Tone::Faint, format!("  runs {}{unknown}", excerpt(&call.programs.join(", "), 100)))
                .end();
        }
        if let Some(block) = &call.enforced {
            page.line(format!("  when it was made: {}, {}", block.verdict, block.message()));
        }
        if call.rules.is_empty() {
            page.line("  It wakes no rule.");
        }
        answers(page, &call.rules);
    }
    if !checkers.is_empty() {
        answers(page.heading("Checkers"), checkers);
    }
}
