use std::path::PathBuf;

use anyhow::{Context as _, Result};
use indicatif::HumanBytes;
use sprag_bundle::{Consent, Outcome, Trusted};
use sprag_model::text::count;

use crate::context::Context;
use crate::page::{Page, Tone};
use crate::registry::Remote;
use crate::ui::Exit;
use sprag_api::keys;
use sprag_api::ship::{interpreter, origin};
use sprag_api::texts::Texts;

#[derive(clap::Args)]
pub struct Args {
    /// A bundle's file, or its place in a registry by tag or digest
    #[arg(value_name = "FILE|REF")]
    source: String,
    /// A file of public keys, any of which may have signed it; repeat it while keys change
    #[arg(long, required = true, value_name = "FILE")]
    trust: Vec<PathBuf>,
    /// Take only this project's bundles [default: the project that the store follows]
    #[arg(long, value_name = "ID")]
    project: Option<String>,
    /// Agree to one wider envelope. A pull that needs this says what to give
    #[arg(long, value_name = "TOKEN")]
    accept_envelope: Option<String>,
    /// Keep the skills and other texts in force in this folder, which is replaced whole
    #[arg(long, value_name = "DIR")]
    texts: Option<PathBuf>,
    #[command(flatten)]
    remote: Remote,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let (trusted, engine, operator) = (keys::trusted(&args.trust)?, context.engine()?, context.operator()?);
    let texts = args.texts.as_deref().map(Texts::prepare).transpose()?;
    let consent = Consent { project: args.project.as_deref(), envelope: args.accept_envelope.as_deref() };
    let pull = || {
        anyhow::Ok(sprag_bundle::pull(
            &engine,
            operator,
            &interpreter()?,
            Trusted::open(origin(&args.source, &args.remote.access())?, &trusted)?,
            consent,
        )?)
    };
    let staying = engine.active()?.number;
    let outcome = context
        .ui
        .timed("seconds spent fetching and compiling", pull)
        .with_context(|| format!("cannot pull `{}`, so generation {staying} stays in force", args.source))?;
    context.app()?.keep_runtime();
    texts.map(|texts| texts.write(engine.store(operator))).transpose()?;
    context.ui.print(&outcome, |page| {
        describe(page, &outcome);
        Ok(())
    })?;
    Ok(Exit::Done)
}

fn describe(page: &mut Page, outcome: &Outcome) {
    let Outcome { project, source_generation, generation, moved, .. } = outcome;
    page.put(Tone::Good, if outcome.switched { "Pulled" } else { "Up to date with" });
    page.plain(format!(" generation {source_generation} of project {project}"));
    if generation != source_generation {
        page.plain(format!(", in force here as generation {generation}"));
    }
    page.end();
    let groups = [("added", &outcome.added), ("changed", &outcome.changed), ("removed", &outcome.removed)];
    let rows = groups.into_iter().flat_map(|(what, names)| {
        names.iter().map(move |name| vec![(Tone::Plain, what.to_owned()), (Tone::Strong, name.clone())])
    });
    page.table(&rows.collect::<Vec<_>>());
    page.put(Tone::Faint, format!("  took {}, {}", count(moved.parts, "part"), HumanBytes(moved.bytes)))
        .end();
    page.put(Tone::Faint, format!("  signed by {}", outcome.key)).end();
}
