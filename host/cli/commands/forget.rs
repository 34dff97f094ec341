use anyhow::Result;
use serde_json::json;

use crate::Exit;
use crate::context::Context;
use crate::page::Tone;

#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "EPISODE")]
    episodes: Vec<String>,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let forgotten = context.engine()?.forget(&args.episodes)?;
    context.ui.print(&json!({ "forgotten": forgotten }), |page| {
        page.put(Tone::Good, "Forgot").line(format!(" {}", forgotten.join(", ")));
        page.line("The log keeps only names, labels and digests, and later imports pass over these runs.");
        Ok(())
    })?;
    Ok(Exit::Done)
}
