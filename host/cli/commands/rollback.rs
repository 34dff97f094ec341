use anyhow::Result;
use serde_json::json;

use crate::context::Context;
use crate::page::Tone;
use crate::ui::Exit;
use crate::view;

#[derive(clap::Args)]
pub struct Args {
    /// The generation to restore [default: the one before; again, the one before that]
    generation: Option<u64>,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let [left, restored, now] = context.app()?.rollback(context.operator()?, args.generation)?;
    context.ui.print(
        &json!({ "restored": restored.number, "generation": now.number, "active": now.set.modules }),
        |page| {
            page.put(Tone::Good, "Rolled back")
                .line(format!(" to the set of generation {}", restored.number));
            for module in left.set.modules.iter().filter(|module| now.set.get(&module.name).is_none()) {
                page.line(format!("  {} is out of force", module.name));
            }
            for module in now.set.modules.iter().filter(|&module| left.set.get(&module.name) != Some(module))
            {
                page.line(format!("  {} {} is in force again", module.name, module.digest.short()));
            }
            view::module::generation(page.end(), &now);
            page.next(&[(format!("sprag rollback {}", left.number), "undo this")]);
            Ok(())
        },
    )?;
    Ok(Exit::Done)
}
