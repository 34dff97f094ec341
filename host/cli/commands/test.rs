use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;
use sprag_model::text::count;
use sprag_model::{Kind, Package};

use crate::context::Context;
use crate::page::{Tone, quoted};
use crate::ui::Exit;
use crate::view;

#[derive(clap::Args)]
pub struct Args {
    /// A module's file or folder
    path: PathBuf,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let workshop = context.workshop()?;
    let candidate = workshop.candidate(&args.path, None)?.working()?;
    let (name, file) = (&candidate.module.name, Package::EXAMPLES);
    ensure!(
        candidate.module.kind() != Kind::Text,
        "`{name}` is a text, which has no examples; `sprag propose` puts it to the gate"
    );
    let examples = candidate.try_examples(candidate.artifact.package(), &workshop.settings.policy)?;
    ensure!(
        !examples.is_empty(),
        "`{name}` has no examples; write them in `{file}` in its folder, or in `{name}.{file}` beside its file"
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
