use anyhow::Result;
use sprag_api::project::{self, FILE_NAME};

use crate::context::Context;
use crate::page::Tone;
use crate::ui::Exit;

pub fn run(context: &Context) -> Result<Exit> {
    let named = context.store.as_deref().map(std::path::absolute).transpose()?;
    let made = project::init(context.operator()?, std::env::current_dir()?, named)?;
    context.ui.print(&made, |page| {
        page.put(Tone::Good, if made.created { "Made a store" } else { "The store is ready" });
        page.line(format!(" at {}", made.store.display()));
        if made.wrote_file {
            page.line(format!("{FILE_NAME} leads to it from this folder and those below."));
        }
        page.next(&[
            ("sprag setup".into(), "hook into your coding agents"),
            ("sprag import PATH".into(), "or add recorded agent runs"),
        ]);
        Ok(())
    })?;
    Ok(Exit::Done)
}
