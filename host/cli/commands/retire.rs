use anyhow::Result;
use serde_json::json;

use crate::context::Context;
use crate::page::Tone;
use crate::ui::Exit;
use crate::view;

#[derive(clap::Args)]
pub struct Args {
    /// An active module
    name: String,
    /// Why, for the log
    #[arg(long, value_parser = crate::values::reason)]
    reason: String,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let now = context.engine()?.retire(context.operator()?, &args.name, &args.reason)?;
    context.ui.print(
        &json!({ "retired": args.name, "generation": now.number, "active": now.set.modules }),
        |page| {
            page.put(Tone::Good, "Retired ").put(Tone::Strong, &args.name).end().end();
            view::module::generation(page, &now);
            page.next(&[("sprag rollback".into(), "undo this")]);
            Ok(())
        },
    )?;
    Ok(Exit::Done)
}
