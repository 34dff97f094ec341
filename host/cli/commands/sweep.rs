use std::collections::BTreeSet;

use anyhow::Result;
use sprag_engine::{Margins, Point, Swept};
use sprag_model::Fraction;
use sprag_model::text::count;

use crate::context::Context;
use crate::page::{Page, Tone};
use crate::ui::Exit;
use crate::view::decision::tone;

const FLIPS_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// The values to try for both margins [default: 0,0.01,0.05,0.1,0.25,0.5,1]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = margin)]
    margins: Vec<Fraction>,
    /// The values to try for `max_regressions` [default: 0,1,2,5]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    max_regressions: Vec<u64>,
}

fn margin(text: &str) -> Result<Fraction, &'static str> {
    text.trim().parse().ok().and_then(Fraction::new).ok_or("give a number from 0 to 1")
}

pub fn run(context: &Context, args: Args) -> Result<Exit> {
    let usual = Margins::default();
    let tried = Margins {
        margins: if args.margins.is_empty() { usual.margins } else { args.margins },
        max_regressions: if args.max_regressions.is_empty() {
            usual.max_regressions
        } else {
            args.max_regressions
        },
    };
    let swept = context.engine()?.sweep_margins(context.operator()?, &tried)?;
    context.ui.print(&swept, |page| {
        if swept.decisions == 0 {
            page.line("No decision has been logged yet. `sprag propose PATH` makes one.");
        } else {
            grid(page, &swept, &tried);
            flips(page, &swept);
        }
        Ok(())
    })?;
    Ok(Exit::Done)
}

fn grid(page: &mut Page, swept: &Swept, tried: &Margins) {
    page.put(Tone::Strong, format!("How many of {} would admit", count(swept.decisions, "past decision")))
        .end();
    page.put(Tone::Faint, "In brackets, the episodes that those modules would regress.").end().end();
    let heads = ["margin".to_owned()].into_iter().chain(tried.margins.iter().map(ToString::to_string));
    let cell = |point: &Point| match point.regressed {
        0 => (Tone::Plain, point.admitted.to_string()),
        regressed => (Tone::Doubtful, format!("{} ({regressed})", point.admitted)),
    };
    let mut rows = vec![heads.map(|head| (Tone::Faint, head)).collect()];
    rows.extend(swept.points.chunks(tried.margins.len()).map(|points| {
        let head = (Tone::Faint, format!("max_regressions {}", points[0].max_regressions));
        [head].into_iter().chain(points.iter().map(cell)).collect()
    }));
    page.table(&rows);
}

/// Each change once, with the first values that bring it about.
fn flips(page: &mut Page, swept: &Swept) {
    let mut seen = BTreeSet::new();
    let all = swept.points.iter().flat_map(|point| point.changed.iter().map(move |flip| (point, flip)));
    let rows: Vec<_> = all
        .filter(|(_, flip)| seen.insert((flip.seq, flip.would_be, flip.authority)))
        .map(|(point, flip)| {
            vec![
                (Tone::Strong, flip.name.clone()),
                (Tone::Faint, format!("log entry {}", flip.seq)),
                (
                    tone(flip.would_be),
                    format!(
                        "{} → {}{}",
                        flip.was,
                        flip.would_be,
                        flip.authority.map(|it| format!(", {it}")).unwrap_or_default()
                    ),
                ),
                (
                    Tone::Plain,
                    format!("at margin {}, max_regressions {}", point.margin, point.max_regressions),
                ),
            ]
        })
        .collect();
    let shown = rows.len().min(FLIPS_SHOWN);
    page.heading(if rows.is_empty() { "No decision would change." } else { "Decisions that would change" });
    page.table(&rows[..shown]).more(2, rows.len() - shown, "(--json lists them)");
}
