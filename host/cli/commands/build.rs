use std::path::PathBuf;

use anyhow::{Context as _, Result};
use serde_json::json;
use sprag_api::refusal;

use crate::context::Context;
use crate::page::{Tone, quoted};
use crate::ui::Exit;
use crate::view;

#[derive(clap::Args)]
pub struct Args {
    /// A `.rs` or `.py` file, or a folder
    path: PathBuf,
    /// Where to write it [default: NAME.wasm]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The module's name [default: the file's stem]
    #[arg(long)]
    name: Option<String>,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let candidate = context.workshop()?.candidate(&args.path, args.name.as_deref())?.working()?;
    let (module, bytes) = (&candidate.module, candidate.artifact.bytes());
    let output = args.output.clone().unwrap_or_else(|| format!("{}.wasm", module.name).into());
    let is_source = output.canonicalize().ok() == args.path.canonicalize().ok();
    anyhow::ensure!(
        !is_source || !candidate.built_here,
        refusal!("`{}` is the source itself", output.display(); "give another file to `-o`")
    );
    std::fs::write(&output, bytes).with_context(|| format!("cannot write `{}`", output.display()))?;
    let mut built = json!(module);
    (built["path"], built["bytes"]) = (json!(output), json!(bytes.len()));
    context.ui.print(&built, |page| {
        page.put(Tone::Good, "Built")
            .plain(format!(" the {} ", module.kind()))
            .put(Tone::Strong, &module.name);
        page.line(format!(" as {} ({} KiB)", output.display(), bytes.len().div_ceil(1024)));
        page.put(Tone::Faint, module.digest).end().line(view::module::scope(module));
        let keeps_name = output.file_stem().is_some_and(|stem| *stem == *module.name);
        let name = if keeps_name { String::new() } else { format!(" --name {}", module.name) };
        page.next(&[(
            format!("sprag replay {}{name}", quoted(output.display())),
            "see what the gate would say",
        )]);
        Ok(())
    })?;
    Ok(Exit::Done)
}
