use anyhow::Result;
use serde_json::json;
use sprag_api::status::Status;
use sprag_model::text::count;
use sprag_model::{Kind, Module};

use crate::context::Context;
use crate::page::Tone;
use crate::ui::Exit;
use crate::view;

pub fn run(context: &Context) -> Result<Exit> {
    let Status { active, episodes: totals, store, waiting, provisional, live, background } =
        context.app()?.status()?;
    let modules = &active.set.modules;
    // A stored set leaves out the authority of a firm rule, so that its digest is that of format 1.
    let with_authority = |module: &Module| {
        let mut shown = json!(module);
        if module.kind() == Kind::Rule {
            shown["authority"] = json!(module.authority);
        }
        shown
    };
    let status = json!({
        "generation": active.number, "active": modules.iter().map(with_authority).collect::<Vec<_>>(), "episodes": totals, "store": store, "live": live,
        "waiting": waiting, "provisional": provisional, "background": background,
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
        for rule in &provisional {
            page.line(format!("Provisional: {} {}", rule.name, rule.record));
        }
        if waiting > 0 {
            page.put(Tone::Doubtful, "Waiting for you: ").line(count(waiting as u64, "edit"));
        }
        view::tracked::background(page, &background);
        let mut steps = view::status::live_steps(&live);
        if waiting + provisional.len() > 0 {
            steps.insert(0, ("sprag review".into(), "accept or reject what waits"));
        }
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
