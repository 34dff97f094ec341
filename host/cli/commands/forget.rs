use anyhow::Result;
use serde_json::json;
use sprag_api::{App, track};

use crate::context::Context;
use crate::page::Tone;
use crate::ui::Exit;

#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "EPISODE")]
    episodes: Vec<String>,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let (App { engine, workspace, .. }, operator) = (context.app()?, context.operator()?);
    let forgotten =
        context.ui.timed("seconds spent rewriting the store", || engine.forget(operator, &args.episodes))?;
    track::forget_starts(engine.store(operator), &workspace, &[&forgotten[..], &args.episodes].concat())?;
    let set_aside = engine.store(operator).set_aside()?;
    context.ui.print(&json!({ "forgotten": forgotten, "set_aside": set_aside }), |page| {
        let (done, names) =
            if forgotten.is_empty() { ("Had forgotten", &args.episodes) } else { ("Forgot", &forgotten) };
        page.put(Tone::Good, done).line(format!(" {}", names.join(", ")));
        page.line("The log keeps only names, labels and digests, and later imports pass over these runs.");
        for folder in &set_aside {
            page.put(Tone::Doubtful, "Not reached:");
            page.line(format!(
                " {}, which `restore` set aside. Delete it, or forget there too.",
                folder.display()
            ));
        }
        Ok(())
    })?;
    Ok(Exit::Done)
}
