//! What each module did live, kept apart from what it would have done.

use sprag_api::stats::{Counts, ModuleStats, Rate, Stats};
use sprag_model::text::count;
use sprag_model::{Authority, Kind, Time};

use crate::page::{Page, Tone, quoted};

const MOST_NAMED: usize = 5;

fn time(time: Time) -> String {
    super::log::time(time.unix_millis().unsigned_abs() / 1000)
}

pub fn all(page: &mut Page, stats: &Stats, with_failures: bool) {
    let since = stats.since.map(|since| format!(" since {}", time(since))).unwrap_or_default();
    page.put(Tone::Strong, count(stats.episodes, "episode"));
    page.line(format!(" with {}{since}", count(stats.calls, "call")));
    if stats.undated > 0 {
        let left_out = if stats.since.is_some() { "Not counted" } else { "In no rate before or after" };
        page.put(
            Tone::Faint,
            format!("{left_out}: {} with no recorded time", count(stats.undated, "episode")),
        );
        page.end();
    }
    if stats.running > 0 {
        page.put(Tone::Faint, format!("Not counted yet: {} under way", count(stats.running, "live run")))
            .end();
    }
    stats.modules.iter().for_each(|one| module(page, one));

    let (failures, mut steps) = (&stats.failures, Vec::new());
    if with_failures && failures.total > 0 {
        let others = failures.total - failures.accounted_for;
        page.heading(count(failures.total, "failed episode"));
        page.line(format!("  in {}, some rule stopped a call or would have", failures.accounted_for));
        page.line(format!("  in {others}, no rule has anything to say"));
        for name in failures.unaccounted.iter().take(MOST_NAMED) {
            page.line(format!("    {name}"));
        }
        page.more(4, (others as usize).saturating_sub(MOST_NAMED), "`--json` names the newest 100");
        let show =
            |name| (format!("sprag show {}", quoted(name)), "read a failure that no rule accounts for");
        steps.extend(failures.unaccounted.first().map(show));
    }
    if stats.modules.is_empty() {
        page.line("No module is active, and none has acted.");
        steps.push(("sprag propose PATH".into(), "put a rule or checker to the gate"));
    }
    page.next(&steps);
}

fn module(page: &mut Page, ModuleStats { name, kind, authority, in_force_since, counts }: &ModuleStats) {
    let provisional = if *authority == Some(Authority::Provisional) { "provisional " } else { "" };
    let state = in_force_since
        .map_or_else(|| "no longer in force".into(), |since| format!("in force since {}", time(since)));
    page.end().put(Tone::Strong, name).put(Tone::Faint, format!("  {provisional}{kind}, {state}")).end();
    let (before, after) = (counts.before, counts.after);
    let mut rows = match kind {
        Kind::Rule => rule(counts),
        Kind::Checker => vec![("Fails", count(counts.flagged, "episode"))],
        Kind::Text => Vec::new(),
    };
    let hits = if *kind == Kind::Rule { "Calls that it matches" } else { "Its rate" };
    for (title, rates) in
        [(hits, [before.hits, after.hits]), ("Failed episodes", [before.failed, after.failed])]
    {
        if rates.iter().any(|rate| rate.of > 0) {
            rows.push((title, format!("before: {}; since: {}", share(rates[0]), share(rates[1]))));
        }
    }
    let row = |(title, text): (&str, _)| vec![(Tone::Faint, title.to_owned()), (Tone::Plain, text)];
    page.table(&rows.into_iter().map(row).collect::<Vec<_>>());
}

fn rule(counts: &Counts) -> Vec<(&'static str, String)> {
    let listed = |parts: &[(u64, String)]| {
        let present: Vec<_> = parts.iter().filter(|part| part.0 > 0).map(|part| part.1.as_str()).collect();
        (!present.is_empty()).then(|| present.join(", "))
    };
    let of = |amount, noun| (amount, count(amount, noun));
    let times = |did: &str, amount| (amount, format!("{did} {}", count(amount, "time")));
    let calls = |amount, how: &str| (amount, format!("{} {how}", count(amount, "call")));
    let retried = counts.blocks + counts.objections - counts.changed_course - counts.insisted;
    let live = [of(counts.blocks, "block"), of(counts.objections, "objection"), of(counts.asks, "question")];
    let agent = [
        times("changed course", counts.changed_course),
        times("insisted", counts.insisted),
        times("tried the blocked call again", retried),
    ];
    let unenforced =
        [calls(counts.shadowed, "in shadow mode"), calls(counts.would_have_stopped, "on replay")];
    let rows = [
        ("Live", listed(&live).or_else(|| Some("it has stopped no call".into()))),
        ("The agent", listed(&agent)),
        ("Would have stopped", listed(&unenforced)),
        ("Accounts for", listed(&[of(counts.failures, "failed episode")])),
    ];
    rows.into_iter().filter_map(|(title, text)| Some((title, text?))).collect()
}

fn share(Rate { count, of }: Rate) -> String {
    match of {
        0 => "none recorded".into(),
        _ => format!("{count} of {of} ({:.1}%)", 100.0 * count as f64 / of as f64),
    }
}
