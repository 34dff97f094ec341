use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::json;
use sprag_api::{THREAD_STACK_BYTES, project, refusal};
use sprag_engine::{Engine, Threads};
use sprag_files::{Folder, Policy, Recorder};
use sprag_model::text::count;
use sprag_model::{Kind, Package};
use sprag_store::Store;

use crate::context::Context;
use crate::page::{Tone, quoted};
use crate::ui::Exit;
use crate::view;

#[derive(clap::Args)]
pub struct Args {
    /// A module's file or folder
    path: PathBuf,
    /// Change what the module reads, one thing at a time, and list the changes that it does not notice
    #[arg(long)]
    mutants: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    if args.mutants { mutants(context, args) } else { examples(context, args) }
}

/// Starts from the project's files as they are, the module's examples and, if there is a store, its episodes.
fn mutants(context: &Context, args: &Args) -> Result<Exit> {
    let has_store = context.known_store_folder().is_ok_and(|folder| Store::exists(&folder));
    let app = has_store.then(|| context.app()).transpose()?;
    let alone = app.is_none().then(|| context.workshop()).transpose()?;
    let workshop =
        app.as_ref().map(|app| &app.workshop).or(alone.as_ref()).expect("there is one or the other");
    let candidate = workshop.candidate(&args.path, None)?.working()?;
    let (name, kind) = (&candidate.module.name, candidate.module.kind());
    ensure!(
        kind != Kind::Text && !candidate.module.is_envelope(),
        refusal!("`{name}` is neither a checker nor a rule"; "`sprag propose` puts it to the gate")
    );
    let files = Recorder::new(Folder::open_ambient(&project::workspace_here()?)?, Policy::default());
    let engine = app.as_ref().map(|app| &app.engine);
    let threads = engine
        .map_or(Threads { count: NonZero::<usize>::MIN, stack_bytes: THREAD_STACK_BYTES }, Engine::threads);
    let mutants =
        candidate.mutants(("this folder", Arc::new(files)), engine, workshop.settings.policy, threads)?;
    ensure!(
        !mutants.episodes.is_empty(),
        match kind {
            Kind::Rule => refusal!(
                "`{name}` stops no call in its examples or in the store, so there is nothing to change";
                "add an example with a call that it stops"
            ),
            _ => refusal!(
                "`{name}` passes neither this folder, nor an example, nor a stored episode, so there is nothing to change";
                "run it in a project whose files it passes, or add such an example"
            ),
        }
    );
    let mut json = serde_json::to_value(&mutants)?;
    (json["name"], json["kind"]) = (json!(name), json!(kind));
    context.ui.print(&json, |page| {
        view::witness::mutants(page, name, kind, &mutants);
        Ok(())
    })?;
    Ok(Exit::Done)
}

fn examples(context: &Context, args: &Args) -> Result<Exit> {
    let workshop = context.workshop()?;
    let candidate = workshop.candidate(&args.path, None)?.working()?;
    let (name, file) = (&candidate.module.name, Package::EXAMPLES);
    ensure!(
        candidate.module.kind() != Kind::Text,
        refusal!("`{name}` is a text, which has no examples"; "`sprag propose` puts it to the gate")
    );
    let examples = candidate.try_examples(candidate.artifact.package(), &workshop.settings.policy)?;
    ensure!(
        !examples.is_empty(),
        refusal!("`{name}` has no examples"; "write them in `{file}` in its folder, or in `{name}.{file}` beside its file")
    );
    let (total, failed) =
        (examples.len() as u64, examples.iter().filter(|example| !example.passed).count() as u64);
    context.ui.print(
        &json!({ "name": name, "passed": total - failed, "failed": failed, "examples": examples }),
        |page| {
            match failed {
                0 => page
                    .put(Tone::Good, "PASSED")
                    .line(format!("  {name} gets {} right", count(total, "example"))),
                _ => page
                    .put(Tone::Bad, "FAILED")
                    .line(format!("  {name} gets {failed} of {} wrong", count(total, "example"))),
            };
            page.end();
            view::examples::list(page, &examples);
            if failed == 0 {
                page.next(&[(
                    format!("sprag propose {}", quoted(args.path.display())),
                    "put it to the gate",
                )]);
            }
            Ok(())
        },
    )?;
    Ok(if failed == 0 { Exit::Done } else { Exit::Rejected })
}
