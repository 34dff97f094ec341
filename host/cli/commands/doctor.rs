//! `doctor`: whether the hooks are in place, and whether the hosts really call them.

use anyhow::Result;
use sprag_api::install::{Checkup, HostCheckup, checkup};
use sprag_api::project::workspace_here;
use sprag_live::LastEvent;

use crate::context::Context;
use crate::page::{Page, Tone};
use crate::ui::Exit;
use crate::view;

pub fn run(context: &Context) -> Result<Exit> {
    let checkup = checkup(&context.known_store_folder()?, &workspace_here()?)?;
    context.ui.print(&checkup, |page| {
        write(page, &checkup);
        Ok(())
    })?;
    Ok(if checkup.problems.is_empty() { Exit::Done } else { Exit::Failed })
}

fn write(page: &mut Page, Checkup { hosts, served, paused, promise, problems }: &Checkup) {
    let rows = hosts
        .iter()
        .map(|host| row(host, *paused))
        .chain(served.iter().map(|last| server_row(last, *paused)));
    page.put(Tone::Strong, "Hosts").end().table(&rows.collect::<Vec<_>>());
    page.heading("What this set-up promises").block(2, Tone::Plain, &promise.replace(". ", ".\n"), 4);
    for unhooked in hosts.iter().filter(|host| host.installed).filter_map(|host| host.unhooked) {
        page.line(format!("  {unhooked}"));
    }
    if !problems.is_empty() {
        page.heading("Problems");
        problems.iter().for_each(|problem| _ = page.plain("  ").put(Tone::Bad, problem).end());
    }
    if *paused {
        page.next(&[("sprag resume".into(), "judge live calls again")]);
    } else if served.is_none() && !hosts.iter().any(|host| host.installed) {
        page.next(&[("sprag install HOST".into(), "put Sprag in front of an agent")]);
    } else if let Some(checked) = hosts.iter().find(|host| host.shadow) {
        page.next(&[(format!("sprag install {}", checked.host), "enforce the rules")]);
    }
}

fn row(checked: &HostCheckup, paused: bool) -> Vec<(Tone, String)> {
    let (tone, state) = match checked {
        HostCheckup { installed: false, .. } => (Tone::Faint, "not installed"),
        HostCheckup { switched_off: true, .. } => (Tone::Bad, "installed, switched off"),
        _ if paused => (Tone::Doubtful, "paused"),
        HostCheckup { shadow: true, .. } => (Tone::Doubtful, "in shadow"),
        _ => (Tone::Good, "installed, enforcing"),
    };
    let last = match &checked.last_event {
        Some(LastEvent { time, event, microseconds, .. }) => {
            let (time, milliseconds) = (view::log::time(*time), *microseconds as f64 / 1e3);
            format!("last event: {event}, {time}, answered in {milliseconds:.1} ms")
        }
        None if checked.installed => "no event has arrived yet".to_owned(),
        None => String::new(),
    };
    vec![(Tone::Strong, checked.host.to_string()), (tone, state.to_owned()), (Tone::Plain, last)]
}

fn server_row(last: &LastEvent, paused: bool) -> Vec<(Tone, String)> {
    let (tone, state) = match last.event.as_str() {
        _ if paused => (Tone::Doubtful, "paused"),
        "enforce" => (Tone::Good, "enforcing"),
        _ => (Tone::Doubtful, "in shadow"),
    };
    let began = format!("last episode began {}", view::log::time(last.time));
    vec![(Tone::Strong, "serve".to_owned()), (tone, state.to_owned()), (Tone::Plain, began)]
}
