//! `backup` and `restore`.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use indicatif::HumanBytes;
use serde_json::json;
use sprag_api::Project;
use sprag_api::backup::{self, Restored};
use sprag_model::text::count;

use crate::context::Context;
use crate::page::{Tone, quoted};
use crate::ui::Exit;

#[derive(clap::Args)]
pub struct Backup {
    /// The file to write. It holds every episode, so only its owner may read it
    file: PathBuf,
}

#[derive(clap::Args)]
pub struct Restore {
    /// A file that `sprag backup` wrote
    file: PathBuf,
    /// Set aside the store that is there
    #[arg(long)]
    replace: bool,
}

pub fn backup(context: &Context, Backup { file }: &Backup) -> Result<Exit> {
    let (engine, operator) = (context.engine()?, context.operator()?);
    let bytes =
        context.ui.timed("seconds spent copying", || backup::back_up(engine.store(operator), file))?;
    context.ui.print(&json!({ "file": file, "bytes": bytes }), |page| {
        page.put(Tone::Good, "Backed up").line(format!(
            " the store to {}, {}",
            file.display(),
            HumanBytes(bytes)
        ));
        page.next(&[(format!("sprag --store NEW_FOLDER restore {}", quoted(file.display())), "try it out")]);
        Ok(())
    })?;
    Ok(Exit::Done)
}

pub fn restore(context: &Context, Restore { file, replace }: &Restore) -> Result<Exit> {
    let folder = context.known_store_folder()?;
    let project = if context.store.is_none() { Project::find(&std::env::current_dir()?)? } else { None };
    let restore =
        || backup::restore(context.operator()?, file, &folder, *replace, project, context.options()?);
    let Restored { episodes, generation, set_aside } =
        context
            .ui
            .timed("seconds spent restoring", restore)
            .with_context(|| format!("cannot restore `{}`", file.display()))?;
    let result =
        json!({ "store": folder, "generation": generation, "episodes": episodes, "set_aside": set_aside });
    context.ui.print(&result, |page| {
        page.put(Tone::Good, "Restored");
        page.line(format!(
            " generation {generation} and {} to {}",
            count(episodes, "episode"),
            folder.display()
        ));
        if let Some(old) = &set_aside {
            page.line(format!(
                "  The store that was there is kept in {}. Delete it once you are sure.",
                old.display()
            ));
        }
        Ok(())
    })?;
    Ok(Exit::Done)
}
