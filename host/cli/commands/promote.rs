use anyhow::Result;
use sprag_api::name_and_version;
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
    /// Why, for the log. A starter and `NAME@VERSION` need none
    #[arg(long, value_parser = crate::values::reason)]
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
    let (app, operator) = (context.app()?, context.operator()?);
    let reason = |otherwise| args.reason.as_deref().unwrap_or(otherwise);
    let (name, version) = name_and_version(&args.module).unwrap_or((&args.module, ""));
    if !args.starter && app.suites()?.iter().any(|suite| suite.name == name) {
        let edit = app.accept_suite_edit(operator, name, version, reason("accepted by the operator"))?;
        context.ui.print(&edit, |page| {
            page.put(Tone::Good, "ACCEPTED").line(format!("  the tests of {name}@{}", edit.version));
            Ok(())
        })?;
        return Ok(Exit::Done);
    }
    let report = if args.starter {
        let starter = app.workshop.build(&starters::named(&args.module)?, args.name.as_deref())?;
        app.promote(operator, &starter, reason("adopted from the starters"), args.lock)?
    } else if let Some((name, version)) = name_and_version(&args.module) {
        app.accept_version(operator, name, version, reason("accepted by the operator"), args.lock)?
    } else {
        let missing = "an override needs a reason for the log; add `--reason` and say why\n";
        let usage = || clap::Error::raw(clap::error::ErrorKind::MissingRequiredArgument, missing).exit();
        let reason = args.reason.as_deref().unwrap_or_else(usage);
        app.promote(operator, &app.candidate_named(&args.module, args.name.as_deref())?, reason, args.lock)?
    };
    context.ui.print(&report, |page| {
        page.put(Tone::Good, "PROMOTED");
        view::decision::subject(page, &report);
        page.line(format!(
            "  in force as generation {}, by the operator's override",
            report.generation.unwrap_or_default()
        ));
        if let Some(reason) = report.reasons.first().filter(|_| report.decision != Decision::Admitted) {
            page.line(format!("  the gate alone would leave it {}: {reason}", report.decision));
        }
        view::decision::details(page, &app.engine, &report, false)?;
        page.next(&[("sprag rollback".into(), "undo this")]);
        Ok(())
    })?;
    Ok(Exit::Done)
}
