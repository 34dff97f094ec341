use anyhow::Result;
use serde_json::json;
use sprag_engine::Visibility;
use sprag_model::text::count;

use super::live::status::LiveStatus;
use crate::context::{Context, actor};
use crate::page::Tone;
use crate::{Exit, view};

pub fn run(context: &Context) -> Result<Exit> {
    let store = context.store()?;
    let visibility = Visibility::of(&store, actor()?)?;
    let (active, totals) =
        store.snapshot(|| Ok::<_, sprag_store::Error>((store.active()?, visibility.totals(&store)?)))?;
    let modules = &active.set.modules;
    let live = LiveStatus::of(&store, modules)?;
    let status = json!({
        "generation": active.number, "active": modules, "episodes": totals, "store": store.folder(), "live": live,
    });
    context.ui.print(&status, |page| {
        view::module::generation(page, &active);
        page.end().put(Tone::Strong, count(totals.total, "episode"));
        let (pass, fail, unlabelled) = (totals.pass, totals.fail, totals.unlabelled);
        page.line(format!(
            " with {}: {pass} pass, {fail} fail, {unlabelled} unlabelled",
            count(totals.calls, "call")
        ));
        page.put(Tone::Faint, format!("Store: {}", store.folder().display())).end();
        live.write(page);
        let mut steps = live.steps();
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
