use anyhow::Result;
use sprag_gate::Decision;

use crate::context::Context;
use crate::page::Tone;
use crate::ui::Exit;
use crate::{starters, view};

#[derive(clap::Args)]
pub struct Args {
    /// A module's file or folder, or the name under which it was last proposed. `NAME@VERSION` picks one
    #[arg(value_name = "PATH|NAME")]
    module: String,
    /// Why, for the log
    #[arg(long, value_parser = crate::values::reason, required_unless_present = "starter")]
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
    let app = context.app()?;
    let candidate = if args.starter {
        app.workshop.build(&starters::named(&args.module)?, args.name.as_deref())?
    } else {
        app.candidate_named(&args.module, args.name.as_deref())?
    };
    let reason = args.reason.as_deref().unwrap_or("adopted from the starters");
    let report = app.promote(context.operator()?, &candidate, reason, args.lock)?;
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
        view::decision::details(page, &app.engine, &report, false)?;
        page.next(&[("sprag rollback".into(), "undo this")]);
        Ok(())
    })?;
    Ok(Exit::Done)
}
