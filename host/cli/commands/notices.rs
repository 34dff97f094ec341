use anyhow::Result;
use serde_json::json;
use sprag_api::heal::notices::{find, named};
use sprag_gate::heal::Notice;
use sprag_store::Actor;

use crate::context::Context;
use crate::page::quoted;
use crate::ui::Exit;
use crate::view;

/// How many episodes of each notice a list shows.
const SHOWN: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// Show this notice alone, with all its episodes
    notice: Option<String>,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    context.ui.expect_wait();
    let app = context.app()?;
    let (engine, mut notices) = (&app.engine, find(&app)?);
    if let Some(id) = &args.notice {
        notices = vec![named(&notices, id)?.clone()];
    }
    context.ui.print(&json!({ "notices": notices }), |page| {
        for (number, notice) in notices.iter().enumerate() {
            if number > 0 {
                page.end();
            }
            view::notice::write(page, notice, if args.notice.is_some() { usize::MAX } else { SHOWN });
        }
        if notices.is_empty() {
            page.line("No notices.");
        }
        let newest = notices.iter().find_map(Notice::newest);
        let mut steps =
            Vec::from_iter(newest.map(|(_, name)| (format!("sprag show {}", quoted(name)), "read the run")));
        if newest.is_some() && engine.actor() == Actor::Operator {
            if engine.settings()?.healing.healer.trim().is_empty() {
                steps.push(("sprag config set healer …".into(), "name a command that writes a fix"));
            }
            steps.push(("sprag heal".into(), "have a fix written for each, and put to the gate"));
        }
        page.next(&steps);
        Ok(())
    })?;
    Ok(Exit::Done)
}
