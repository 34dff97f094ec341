use anyhow::Result;
use sprag_engine::Visibility;

use crate::context::{Context, actor};
use crate::{Exit, view};

#[derive(clap::Args)]
pub struct Args {
    /// Only the newest N entries
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<u32>,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let store = context.store()?;
    let entries = Visibility::of(&store, actor()?)?.log(&store, args.limit)?;
    context.ui.print(&entries, |page| {
        view::log::entries(page, &entries);
        Ok(())
    })?;
    Ok(Exit::Done)
}
