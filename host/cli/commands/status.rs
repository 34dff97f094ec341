use anyhow::Result;
use serde_json::json;
use sprag_api::status::Status;
use sprag_model::text::count;

use crate::context::Context;
use crate::page::Tone;
use crate::ui::Exit;
use crate::view;

pub fn run(context: &Context) -> Result<Exit> {
    let Status { active, episodes: totals, store, live } = context.app()?.status()?;
    let modules = &active.set.modules;
    let status = json!({
        "generation": active.number, "active": modules, "episodes": totals, "store": store, "live": live,
    });
    context.ui.print(&status, |page| {
        view::module::generation(page, &active);
        page.end().put(Tone::Strong, count(totals.total, "episode"));
        let (pass, fail, unlabelled) = (totals.pass, totals.fail, totals.unlabelled);
        page.line(format!(
            " with {}: {pass} pass, {fail} fail, {unlabelled} unlabelled",
            count(totals.calls, "call")
        ));
        page.put(Tone::Faint, format!("Store: {}", store.display())).end();
        view::status::live(page, &live);
        let mut steps = view::status::live_steps(&live);
        if totals.total == 0 {
            steps.push(("sprag import PATH".into(), "add recorded agent runs"));
        } else if modules.is_empty() {
            steps.push(("sprag propose PATH".into(), "put a rule or checker to the gate"));
        }
        page.next(&steps);
        Ok(())
    })?;
    Ok(Exit::Done)
}
