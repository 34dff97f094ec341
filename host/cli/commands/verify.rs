use anyhow::Result;
use serde_json::json;
use sprag_model::Digest;
use sprag_model::text::count;

use crate::Exit;
use crate::context::Context;
use crate::page::Tone;

#[derive(clap::Args)]
pub struct Args {
    /// The head that an earlier run printed, to find a log that was cut short since
    #[arg(long, value_name = "DIGEST")]
    head: Option<Digest>,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let found = context.engine()?.verify(args.head)?;
    let intact = found.problems.is_empty();
    let mut result = json!(found);
    result["ok"] = intact.into();
    context.ui.print(&result, |page| {
        if intact {
            let (episodes, blobs) = (count(found.episodes, "episode"), count(found.blobs, "blob"));
            page.put(Tone::Good, "INTACT").line(format!(
                "  {episodes} and {blobs} match the log, which ends at entry {}",
                found.entries
            ));
            page.put(Tone::Faint, format!("  head {}", found.head.unwrap_or_default())).end();
        } else {
            page.put(Tone::Bad, "DAMAGED")
                .line(format!("  {}", count(found.problems.len() as u64, "problem")));
            page.block(2, Tone::Plain, &found.problems.join("\n"), 50).end();
            page.line("Restore the store from a backup, or import the transcripts into a new one.");
        }
        Ok(())
    })?;
    Ok(if intact { Exit::Done } else { Exit::Failed })
}
