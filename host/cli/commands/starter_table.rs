//! `replay --starter`: what each starter, alone, would have stopped.

use std::num::NonZero;

use anyhow::Result;
use serde::Serialize;
use sprag_engine::{Candidate, Surveyed};
use sprag_gate::{Policy, Run};
use sprag_model::text::count;
use sprag_model::{Kind, Label};

use crate::context::Context;
use crate::page::{Page, Tone, excerpt};
use crate::{Exit, starters, view};

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    kind: Kind,
    description: &'a str,
    active: bool,
    calls: u64,
    episodes: u64,
    pass: u64,
    fail: u64,
    unlabelled: u64,
    hits: Vec<Hit>,
}

/// A call that a rule blocks, or an episode that a checker flags.
#[derive(Serialize)]
struct Hit {
    #[serde(skip)]
    id: i64,
    episode: String,
    label: Option<Label>,
    /// Counted from 1.
    call: Option<u32>,
    input: Option<String>,
    reason: String,
}

pub fn run(context: &Context, jobs: Option<NonZero<usize>>) -> Result<Exit> {
    let (engine, workshop) = context.engine_and_workshop(jobs)?;
    let (policy, active, totals) =
        (workshop.settings.policy, engine.store.active()?.set, engine.visibility()?.totals(&engine.store)?);
    let candidates = workshop.build_all(&starters::all()?)?;
    let mut rows: Vec<_> = candidates
        .iter()
        .map(|candidate| Row::new(candidate, active.get(&candidate.module.name).is_some()))
        .collect();
    let visit = |surveyed: Surveyed| surveyed.alone.iter().map(|run| hits(&surveyed, run, &policy)).collect();
    engine.survey(&engine.panel(&[]), &candidates, visit, |found: Vec<_>| {
        rows.iter_mut().zip(found).for_each(|(row, hits)| row.add(hits))
    })?;
    rows.iter_mut().for_each(|row| row.hits.sort_by_key(|hit| hit.id));
    context.ui.print(
        &serde_json::json!({ "episodes": totals.total, "calls": totals.calls, "starters": rows }),
        |page| {
            let corpus = format!("{} with {}", count(totals.total, "episode"), count(totals.calls, "call"));
            page.put(Tone::Strong, format!("What each starter would have stopped, in {corpus}")).end().end();
            table(page, &rows);
            advise(page, &rows, totals.total);
            Ok(())
        },
    )?;
    Ok(Exit::Done)
}

fn hits(surveyed: &Surveyed, run: &Run, policy: &Policy) -> sprag_engine::Result<Vec<Hit>> {
    let episode = surveyed.episode;
    let hit = |call, input, reason| Hit {
        id: episode.id,
        episode: episode.name.clone(),
        label: episode.annotations.label,
        call,
        input,
        reason,
    };
    let mut hits = Vec::new();
    for (index, block) in run.blocks().filter_map(|objection| Some((objection.call, objection.block()?))) {
        let input = excerpt(&view::episode::gist(surveyed.recording.call(index).input()?), 200);
        hits.push(hit(Some(index + 1), Some(input), block.reason));
    }
    for finding in run.findings.iter().filter(|_| policy.flags(run.score())) {
        hits.push(hit(
            None,
            None,
            finding.recorded.as_ref().map_or_else(ToString::to_string, |score| score.reason.clone()),
        ));
    }
    Ok(hits)
}

impl<'a> Row<'a> {
    fn new(candidate: &'a Candidate, active: bool) -> Self {
        let (module, description) = (&candidate.module, starters::description(candidate.artifact.package()));
        let (name, kind) = (&module.name, module.kind());
        Self {
            name,
            kind,
            description,
            active,
            calls: 0,
            episodes: 0,
            pass: 0,
            fail: 0,
            unlabelled: 0,
            hits: Vec::new(),
        }
    }

    /// Adds the hits of one episode.
    fn add(&mut self, hits: Vec<Hit>) {
        let Some(first) = hits.first() else { return };
        self.episodes += 1;
        self.calls += hits.iter().filter(|hit| hit.call.is_some()).count() as u64;
        *match first.label {
            Some(Label::Pass) => &mut self.pass,
            Some(Label::Fail) => &mut self.fail,
            None => &mut self.unlabelled,
        } += 1;
        self.hits.extend(hits);
    }
}

fn table(page: &mut Page, rows: &[Row]) {
    let heads = ["starter", "calls", "episodes", "pass", "fail", "unlabelled"];
    let mut lines = vec![heads.map(|head| (Tone::Faint, head.to_owned())).to_vec()];
    lines.extend(rows.iter().map(|row| {
        let numbers =
            [row.calls, row.episodes, row.pass, row.fail, row.unlabelled].into_iter().zip(&heads[1..]);
        let cells = numbers.map(|(number, head)| match number {
            0 => (Tone::Faint, format!("{:>1$}", "-", head.len())),
            _ => (Tone::Plain, format!("{number:>0$}", head.len())),
        });
        let active = row.active.then(|| (Tone::Good, "active".to_owned()));
        [(Tone::Strong, row.name.to_owned())].into_iter().chain(cells).chain(active).collect()
    }));
    page.table(&lines);
    for (row, hit) in rows.iter().filter_map(|row| Some((row, row.hits.first()?))) {
        page.end().put(Tone::Strong, row.name).line(format!(": {}", row.description));
        page.put(
            Tone::Faint,
            format!(
                "  for one, {}{}",
                hit.episode,
                hit.call.map(|call| format!(" call {call}")).unwrap_or_default()
            ),
        )
        .end();
        page.block(4, Tone::Plain, &excerpt(hit.input.as_deref().unwrap_or_default(), 100), 1).block(
            4,
            Tone::Command,
            &hit.reason,
            3,
        );
    }
}

fn advise(page: &mut Page, rows: &[Row], episodes: u64) {
    if episodes == 0 {
        page.next(&[("sprag import PATH".into(), "add recorded agent runs to replay")]);
        return;
    }
    let example = rows
        .iter()
        .filter(|row| !row.active && row.episodes > 0)
        .max_by_key(|row| (row.pass == 0, row.episodes))
        .map_or("NAME", |row| row.name);
    page.next(&[
        ("sprag review".into(), "mark the hits as right or wrong"),
        (format!("sprag replay --starter {example} --all"), "see all of one starter's hits"),
        (format!("sprag promote --starter {example}"), "adopt it"),
    ]);
}
