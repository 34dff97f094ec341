use std::path::Path;

use anyhow::Result;
use sprag_gate::Decision;

use crate::context::Context;
use crate::page::Tone;
use crate::{Exit, starters, view};

#[derive(clap::Args)]
pub struct Args {
    /// A module's file or folder, or the name under which it was last proposed
    #[arg(value_name = "PATH|NAME")]
    module: String,
    /// Why, for the log
    #[arg(long, value_parser = super::reason, required_unless_present = "starter")]
    reason: Option<String>,
    /// Adopt the starter of that name
    #[arg(long)]
    starter: bool,
    /// Let no proposal replace it
    #[arg(long)]
    lock: bool,
    /// The module's name [default: the file's stem]
    #[arg(long)]
    name: Option<String>,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let (engine, workshop) = context.engine_and_workshop(None)?;
    // A name means the version that was weighed, even if a folder of that name has been edited since.
    let path = Path::new(&args.module);
    let looks_like_a_path = path.exists() || args.module.contains('/') || args.name.is_some();
    let candidate = match engine.last_proposed(&args.module) {
        _ if args.starter => workshop.build(&starters::named(&args.module)?, args.name.as_deref())?,
        Err(sprag_engine::Error::NeverProposed { .. }) if looks_like_a_path => {
            workshop.candidate(path, args.name.as_deref())?
        }
        proposed => proposed?,
    };
    let report = engine.promote(
        &candidate,
        args.reason.as_deref().unwrap_or("adopted from the starters"),
        args.lock,
    )?;
    super::live::tracking::deliver_here(&engine.store);
    context.ui.print(&report, |page| {
        page.put(Tone::Good, "PROMOTED");
        view::decision::subject(page, &report);
        page.line(format!(
            "  in force as generation {}, by the operator's override",
            report.generation.unwrap_or_default()
        ));
        if report.decision != Decision::Admitted {
            let reasons: Vec<_> = report.reasons.iter().map(ToString::to_string).collect();
            page.line(format!("  the gate alone would leave it {}: {}", report.decision, reasons.join("; ")));
        }
        view::decision::details(page, &engine.store, &report, false)?;
        page.next(&[("sprag rollback".into(), "undo this")]);
        Ok(())
    })?;
    Ok(Exit::Done)
}
