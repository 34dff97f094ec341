use anyhow::Result;
use serde_json::json;
use sprag_store::Store;

use crate::Exit;
use crate::context::Context;
use crate::page::Tone;
use crate::project::{FILE_NAME, Project};

/// It can be repeated, and in a fresh clone it makes an empty store for the project that is named there.
pub fn run(context: &Context) -> Result<Exit> {
    let root = std::env::current_dir()?;
    let named = context.store.as_deref().map(std::path::absolute).transpose()?;
    let existing = Project::at(&root)?;
    let is_new_project = existing.is_none();
    let mut project = match existing {
        Some(project) => project,
        None => Project { id: Store::new_project()?, store: named.clone(), root },
    };
    let folder = named.map_or_else(|| project.store_folder(), Ok)?;
    let created = !Store::exists(&folder);
    project.id = Store::create(&folder, &project.id)?.project()?;
    if is_new_project {
        project.write()?;
    }
    context.ui.print(&json!({ "project": project.id, "store": folder, "created": created }), |page| {
        page.put(Tone::Good, if created { "Made a store" } else { "The store is ready" });
        page.line(format!(" at {}", folder.display()));
        if is_new_project {
            page.line(format!("{FILE_NAME} leads to it from this folder and those below."));
        }
        page.next(&[("sprag import PATH".into(), "add recorded agent runs")]);
        Ok(())
    })?;
    Ok(Exit::Done)
}
