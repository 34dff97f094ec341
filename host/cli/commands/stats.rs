use anyhow::Result;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, civil};
use sprag_model::Time;

use crate::context::Context;
use crate::ui::Exit;
use crate::view;

#[derive(clap::Args)]
pub struct Args {
    /// Show only this module
    name: Option<String>,
    /// Count only what is newer: a span such as `7d` or `12h`, a date in UTC, or a time in RFC 3339
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Time>,
}

fn moment(text: &str) -> Result<Time, &'static str> {
    let ago = |span: Span| Timestamp::now().to_zoned_datetime(TimeZone::UTC).checked_sub(span.abs());
    let day = || text.parse::<civil::Date>()?.to_zoned_datetime(TimeZone::UTC);
    let moment = text.parse::<Timestamp>().or_else(|_| {
        text.to_lowercase().parse().and_then(ago).or_else(|_| day()).map(|moment| moment.timestamp())
    });
    let time = moment.ok().and_then(|moment| Time::from_unix_millis(moment.as_millisecond().max(0)));
    time.ok_or("give a span such as `7d` or `12h`, or a date such as `2026-03-01`")
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let stats = context.app()?.stats(args.name.as_deref(), args.since)?;
    context.ui.print(&stats, |page| {
        view::stats::all(page, &stats, args.name.is_none());
        Ok(())
    })?;
    Ok(Exit::Done)
}
