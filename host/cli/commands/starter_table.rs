//! `replay --starter`: what each starter, alone, would have stopped.

use std::num::NonZero;

use anyhow::Result;
use sprag_api::starters::Row;
use sprag_model::text::count;

use crate::context::Context;
use crate::page::{Page, Tone, excerpt};
use crate::starters;
use crate::ui::Exit;

pub fn run(context: &Context, jobs: Option<NonZero<usize>>) -> Result<Exit> {
    let app = context.app_with(jobs)?;
    let (totals, candidates) = (app.engine.corpus()?.totals()?, app.workshop.build_all(&starters::all()?)?);
    let rows = app.starter_hits(&candidates)?;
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
