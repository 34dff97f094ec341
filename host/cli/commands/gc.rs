use anyhow::Result;
use indicatif::HumanBytes;
use serde_json::json;
use sprag_model::text::count;

use crate::context::Context;
use crate::page::Tone;
use crate::ui::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// Remove built code that has not been used for this many days. That of the active set stays
    #[arg(long, value_name = "DAYS", default_value_t = 30)]
    unused_for: u32,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let collect = || sprag_api::gc::collect(&context.engine()?, context.operator()?, args.unused_for);
    let [store, cache] = context.ui.timed("seconds spent rewriting the store", collect)?;
    context.ui.print(&json!({ "store": store, "cache": cache }), |page| {
        page.put(Tone::Good, format!("Freed {}", HumanBytes(store.bytes + cache.bytes))).end();
        page.line(format!(
            "  {} in the store: {}, and the cached verdicts",
            HumanBytes(store.bytes),
            count(store.entries, "unused blob")
        ));
        page.line(format!(
            "  {} in the cache: {} of built code",
            HumanBytes(cache.bytes),
            count(cache.entries, "piece")
        ));
        Ok(())
    })?;
    Ok(Exit::Done)
}
