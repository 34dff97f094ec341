//! The operator's outer limits: checking, comparing, applying and drafting them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;
use sprag_api::envelope::{Applied, read};
use sprag_kernel::{Report, diff};
use sprag_model::text::count;

use crate::context::Context;
use crate::page::{Page, Tone};
use crate::ui::Exit;
use crate::view;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Prove an envelope's laws, and say how far each of its claims holds
    Check { file: PathBuf },
    /// Say whether NEW allows any sequence of calls that OLD does not
    Diff { old: PathBuf, new: PathBuf },
    /// Put an envelope in force. The proposer may only narrow it, through the gate
    Apply {
        file: PathBuf,
        /// Why, for the log
        #[arg(long, value_parser = crate::values::reason)]
        reason: Option<String>,
    },
    /// Draft the tightest envelope that the passing episodes fit
    Suggest,
}

pub fn run(context: &Context, action: &Action) -> Result<Exit> {
    match action {
        Action::Check { file } => checked(context, &read(file)?.1.check()),
        Action::Diff { old, new } => {
            let diff = diff(&read(old)?.1, &read(new)?.1);
            context.ui.print(&diff, |page| lines(page, &diff))?;
            Ok(if diff.is_no_wider() { Exit::Done } else { Exit::Rejected })
        }
        Action::Apply { file, reason } => apply(context, file, reason.as_deref()),
        Action::Suggest => draft(context),
    }
}

fn lines(page: &mut Page, text: &impl ToString) -> Result<()> {
    page.block(0, Tone::Plain, &text.to_string(), usize::MAX);
    Ok(())
}

fn checked(context: &Context, report: &Report) -> Result<Exit> {
    context.ui.print(report, |page| lines(page, report))?;
    Ok(if report.passed { Exit::Done } else { Exit::Rejected })
}

fn apply(context: &Context, file: &Path, reason: Option<&str>) -> Result<Exit> {
    let ((text, envelope), app) = (read(file)?, context.app()?);
    let (check, engine) = (envelope.check(), &app.engine);
    if !check.passed {
        context.ui.complain("an envelope whose laws are not proved cannot be applied");
        return checked(context, &check);
    }
    let (change, applied) = app.apply_envelope(text, &envelope, reason)?;
    let (what, report, guard) = match applied {
        Applied::InForce { what, report, guard } => (what, report, guard),
        Applied::Already => {
            context.ui.print(&json!({ "applied": false }), |page| {
                lines(page, &"This envelope is in force already.")
            })?;
            return Ok(Exit::Done);
        }
        Applied::Proposed(report) => {
            context.ui.print(&report, |page| {
                view::decision::headline(page, &report, true);
                change
                    .iter()
                    .filter(|change| change.needs_operator())
                    .try_for_each(|change| lines(page.end(), change))?;
                view::decision::details(page, engine, &report, false)
            })?;
            return Ok(report.decision.into());
        }
    };
    let result = json!({ "applied": true, "generation": report.generation, "check": check, "diff": change, "replay": report, "guard": guard });
    context.ui.print(&result, |page| {
        page.put(Tone::Good, "APPLIED")
            .line(format!("  {what}, as generation {}", report.generation.unwrap_or_default()))
            .end();
        change.iter().try_for_each(|change| lines(page, &format!("{change}\n")))?;
        lines(page, &check)?;
        view::decision::details(page, engine, &report, false)?;
        let mut next = vec![("sprag rollback".to_owned(), "undo this")];
        if let Some(found) = guard.as_ref().map(|guard| guard.regressions.len() as u64) {
            page.end().line(format!(
                "The whole active set was tested again, and shows {}.",
                count(found, "new regression")
            ));
            next.extend((found > 0).then(|| ("sprag guard".to_owned(), "see them")));
        }
        page.next(&next);
        Ok(())
    })?;
    Ok(Exit::Done)
}

fn draft(context: &Context) -> Result<Exit> {
    let (text, episodes) = context.app()?.suggest_envelope(context.operator()?)?;
    if context.ui.json {
        context.ui.print(&json!({ "envelope": text, "episodes": episodes }), |_| Ok(()))?;
    } else {
        context.ui.stream(|out| Ok(out.write_all(sprag_model::text::inert(&text).as_bytes())?))?;
        tracing::info!("save this as a file, and run `sprag envelope check FILE`");
    }
    Ok(Exit::Done)
}
