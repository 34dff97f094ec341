//! `pause` and `resume`. Neither opens the store.

use anyhow::Result;
use serde_json::json;
use sprag_live::Pause;

use crate::context::Context;
use crate::page::Tone;
use crate::ui::Exit;

pub fn run(context: &Context, paused: bool) -> Result<Exit> {
    context.operator()?;
    Pause::of(&context.known_store_folder()?).set(paused)?;
    context.ui.print(&json!({ "paused": paused }), |page| {
        if paused {
            page.put(Tone::Doubtful, "PAUSED")
                .line("  live calls are recorded, but none is judged or blocked");
            page.next(&[("sprag resume".into(), "judge them again")]);
        } else {
            page.put(Tone::Good, "RESUMED").line("  live calls are judged");
        }
        Ok(())
    })?;
    Ok(Exit::Done)
}
