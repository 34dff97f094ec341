use std::path::PathBuf;

use anyhow::Result;

use super::key::Signers;
use crate::context::Context;
use crate::page::quoted;
use crate::ui::Exit;
use crate::view;

#[derive(clap::Args)]
pub struct Args {
    /// The bundle to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    signers: Signers,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let (engine, keys) = (context.engine()?, args.signers.read(context)?);
    let exported = sprag_api::ship::export(engine.store(context.operator()?), &keys, None, &args.output)?;
    context.ui.print(&exported, |page| {
        view::module::exported(page, &exported);
        let file = quoted(args.output.display());
        page.next(&[
            (format!("sprag pull {file} --trust PUBLIC_KEY_FILE"), "on a worker"),
            (format!("sprag push HOST/NAME:TAG --bundle {file}"), "or upload it"),
        ]);
        Ok(())
    })?;
    Ok(Exit::Done)
}
