use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use serde_json::json;
use sprag_bundle::SignedHead;
use sprag_engine::Engine;
use sprag_model::Digest;
use sprag_model::text::count;
use sprag_store::{Error, Verification};

use super::key::Signers;
use crate::context::Context;
use crate::page::{Page, Tone};
use crate::ui::Exit;
use sprag_api::recompute::{self, Finding, Recomputed};
use sprag_api::{keys, output};

#[derive(clap::Args)]
pub struct Args {
    /// Also make every logged decision again, and compare the digests
    #[arg(long)]
    recompute: bool,
    /// The head that an earlier run printed, to find a log that was cut short since
    #[arg(long, value_name = "DIGEST")]
    head: Option<Digest>,
    /// The same, from a file that `--sign` wrote or a bundle that this store exported
    #[arg(long, value_name = "FILE", conflicts_with = "head", requires = "trust")]
    signed_head: Option<PathBuf>,
    /// A file of public keys, any of which may have signed that head
    #[arg(long, value_name = "FILE", requires = "signed_head")]
    trust: Vec<PathBuf>,
    /// If all is well, sign the log's head into this file, to be kept elsewhere
    #[arg(long, value_name = "FILE")]
    sign: Option<PathBuf>,
    #[command(flatten)]
    signers: Signers,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let engine = match context.engine().map_err(|error| error.downcast()) {
        Ok(engine) => engine,
        Err(Ok(Error::Damaged(problem))) => return unopened(context, problem),
        Err(other) => return Err(other.map_or_else(|error| error, Into::into)),
    };
    args.signers.need("--sign FILE", args.sign.is_some())?;
    let signing =
        args.sign.as_deref().map(|file| args.signers.read(context).map(|keys| (file, keys))).transpose()?;
    let signed = args.signed_head.as_deref().map(|file| signed_head(&engine, file, &args.trust));
    let head = signed.transpose()?.or(args.head);
    let found = context.ui.timed("seconds spent verifying", || engine.verify(head))?;
    let intact = found.problems.is_empty();
    let decisions = (args.recompute && intact)
        .then(|| {
            context.ui.timed("seconds spent recomputing", || recompute::all(&engine, context.operator()?))
        })
        .transpose()?;
    let ok = intact && decisions.iter().flatten().all(|decision| decision.result != Finding::Differs);

    let signing = signing.filter(|_| ok);
    if let Some((file, keys)) = &signing {
        let store = engine.store(context.operator()?);
        let head = SignedHead::sign(store.project()?, &store.entry(found.entries)?, keys);
        output::replace(file, output::USUAL, |out| Ok(out.write_all(&head)?))?;
    }
    let mut result = json!(found);
    result["ok"] = ok.into();
    if args.recompute {
        result["decisions"] = json!(decisions);
    }
    context.ui.print(&result, |page| {
        describe(page, &found);
        if let Some((file, _)) = signing {
            page.line(format!("  signed into {}", file.display()));
        }
        decisions.iter().for_each(|decisions| recomputed(page, decisions));
        Ok(())
    })?;
    Ok(if ok { Exit::Done } else { Exit::Failed })
}

/// Any other command would send the user here.
fn unopened(context: &Context, problem: String) -> Result<Exit> {
    let found = Verification { problems: vec![problem], ..Verification::default() };
    let mut result = json!(found);
    result["ok"] = false.into();
    context.ui.print(&result, |page| {
        describe(page, &found);
        Ok(())
    })?;
    Ok(Exit::Failed)
}

fn signed_head(engine: &Engine, file: &Path, trust: &[PathBuf]) -> Result<Digest> {
    let trusted = keys::trusted(trust)?;
    let read = || {
        let SignedHead { project, head } = SignedHead::verify(&std::fs::read(file)?, &trusted)?;
        ensure!(project == engine.project()?, "it is the head of another project's log, {project}");
        Ok(head.hash)
    };
    read().with_context(|| format!("cannot use the head in `{}`", file.display()))
}

fn describe(page: &mut Page, found: &Verification) {
    if found.problems.is_empty() {
        let (episodes, blobs) = (count(found.episodes, "episode"), count(found.blobs, "blob"));
        page.put(Tone::Good, "INTACT")
            .line(format!("  {episodes} and {blobs} match the log, which ends at entry {}", found.entries));
        page.put(Tone::Faint, format!("  head {}", found.head.unwrap_or_default())).end();
    } else {
        page.put(Tone::Bad, "DAMAGED").line(format!("  {}", count(found.problems.len() as u64, "problem")));
        page.block(2, Tone::Plain, &found.problems.join("\n"), 50).end();
        page.line("Put back a backup with `sprag restore FILE --replace`, or import the transcripts into a new store.");
    }
}

fn recomputed(page: &mut Page, all: &[Recomputed]) {
    let reproduced = all.iter().filter(|one| one.result == Finding::Reproduced).count();
    page.heading(format!("Reproduced {reproduced} of {}", count(all.len() as u64, "decision")));
    let row = |one: &Recomputed| {
        let (tone, result) = match one.result {
            Finding::Reproduced => (Tone::Good, "reproduced"),
            Finding::Differs => (Tone::Bad, "DIFFERS"),
            Finding::Unrecomputable => (Tone::Doubtful, "cannot be recomputed"),
        };
        vec![
            (Tone::Faint, one.entry.to_string()),
            (Tone::Strong, one.name.clone()),
            (Tone::Plain, format!("{}{}", one.decision, if one.overridden { ", promoted" } else { "" })),
            (tone, result.to_owned()),
            (Tone::Faint, one.why.clone().unwrap_or_else(|| one.replay_digest.short())),
        ]
    };
    page.table(&all.iter().map(row).collect::<Vec<_>>());
}
