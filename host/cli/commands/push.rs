use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use indicatif::HumanBytes;
use serde_json::json;
use sprag_api::refusal;
use sprag_bundle::registry::{Reference, Repository};
use sprag_model::text::count;

use super::key::Signers;
use crate::context::Context;
use crate::page::{Tone, quoted};
use crate::registry::Remote;
use crate::ui::Exit;
use sprag_api::ship::{interpreter, read_bundle};

#[derive(clap::Args)]
pub struct Args {
    /// Such as registry.example.org/team/rules:prod
    #[arg(value_name = "REF")]
    reference: Reference,
    /// A bundle that is signed already, instead of the generation in force
    #[arg(long, value_name = "FILE", conflicts_with = "key")]
    bundle: Option<PathBuf>,
    #[command(flatten)]
    signers: Signers,
    #[command(flatten)]
    remote: Remote,
}

pub fn run(context: &Context, Args { reference, bundle, signers, remote }: &Args) -> Result<Exit> {
    let bundle = match bundle {
        Some(path) => read_bundle(path).with_context(|| format!("cannot push `{}`", path.display()))?,
        None => {
            sprag_bundle::export(
                context.engine()?.store(context.operator()?),
                &interpreter()?,
                &signers.read(context)?,
                None,
            )?
            .0
        }
    };
    let digest = bundle.digest();
    ensure!(
        reference.digest.is_none_or(|named| named == digest),
        refusal!("this bundle's digest is {digest}"; "give that, or a tag")
    );
    let push = || bundle.push(&mut Repository::to_push(reference, &remote.access())?);
    let moved = context
        .ui
        .timed("seconds spent uploading", push)
        .with_context(|| format!("cannot push to `{reference}`"))?;
    let pinned = reference.pinned(digest).to_string();
    context.ui.print(&json!({ "reference": pinned, "digest": digest, "moved": moved }), |page| {
        page.put(Tone::Good, "Pushed").line(format!(" {pinned}"));
        page.line(format!("  uploaded {}, {}", count(moved.parts, "new part"), HumanBytes(moved.bytes)));
        page.next(&[(format!("sprag pull {} --trust PUBLIC_KEY_FILE", quoted(reference)), "on a worker")]);
        Ok(())
    })?;
    Ok(Exit::Done)
}
