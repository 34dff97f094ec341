use anyhow::Result;

use crate::context::Context;
use crate::ui::Exit;
use crate::view;

#[derive(clap::Args)]
pub struct Args {
    /// Only the newest N entries
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<u32>,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let entries = context.engine()?.corpus()?.log(args.limit)?;
    context.ui.print(&entries, |page| {
        view::log::entries(page, &entries);
        Ok(())
    })?;
    Ok(Exit::Done)
}
