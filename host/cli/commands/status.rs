use anyhow::Result;
use serde_json::json;
use sprag_model::text::count;

use crate::context::Context;
use crate::page::Tone;
use crate::{Exit, view};

pub fn run(context: &Context) -> Result<Exit> {
    let store = context.store()?;
    let (active, totals) =
        store.snapshot(|| Ok::<_, sprag_store::Error>((store.active()?, store.totals()?)))?;
    let modules = &active.set.modules;
    let status = json!({ "generation": active.number, "active": modules, "episodes": totals, "store": store.folder() });
    context.ui.print(&status, |page| {
        view::module::generation(page, &active);
        page.end().put(Tone::Strong, count(totals.total, "episode"));
        let (pass, fail, unlabelled) = (totals.pass, totals.fail, totals.unlabelled);
        page.line(format!(
            " with {}: {pass} pass, {fail} fail, {unlabelled} unlabelled",
            count(totals.calls, "call")
        ));
        page.put(Tone::Faint, format!("Store: {}", store.folder().display())).end();
        if totals.total == 0 {
            page.next(&[("sprag import PATH".into(), "add recorded agent runs")]);
        } else if modules.is_empty() {
            page.next(&[("sprag propose PATH".into(), "put a rule or checker to the gate")]);
        }
        Ok(())
    })?;
    Ok(Exit::Done)
}
