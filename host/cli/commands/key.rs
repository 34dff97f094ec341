//! Making keys, and the options that name them.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::json;
use sprag_api::keys::{self, NewKey};
use sprag_bundle::PrivateKey;

use crate::context::Context;
use crate::page::{Tone, quoted};
use crate::ui::Exit;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Write a private key to FILE, and its public key to FILE.pub
    New { file: PathBuf },
}

pub fn run(context: &Context, Action::New { file }: &Action) -> Result<Exit> {
    let NewKey { public, public_file, was_there } = keys::make(context.operator()?, file)?;
    let done =
        if was_there { "Kept the key that was there, and wrote its public half" } else { "Made a key" };
    context.ui.print(
        &json!({ "key": public.to_string(), "private": file, "public": public_file }),
        |page| {
            page.put(Tone::Good, done).put(Tone::Faint, format!("  {public}")).end();
            let row = |path: &Path, use_: &str| {
                vec![(Tone::Strong, path.display().to_string()), (Tone::Plain, use_.into())]
            };
            page.table(&[
                row(file, "signs: keep it where no agent can read it"),
                row(&public_file, "checks: give it to every worker"),
            ]);
            page.next(&[(
                format!("sprag export -o rules.bundle --key {}", quoted(file.display())),
                "sign the active set",
            )]);
            Ok(())
        },
    )?;
    Ok(Exit::Done)
}

#[derive(clap::Args)]
pub struct Signers {
    /// A private key to sign with; repeat it while keys change [default: the key whose text is in SPRAG_SIGNING_KEY]
    #[arg(long, value_name = "FILE")]
    key: Vec<PathBuf>,
}

impl Signers {
    /// A key that would sign nothing is a mistake.
    pub fn need(&self, option: &str, is_given: bool) -> Result<()> {
        ensure!(is_given || self.key.is_empty(), "`--key` signs nothing without `{option}`");
        Ok(())
    }

    pub fn read(&self, context: &Context) -> Result<Vec<PrivateKey>> {
        keys::signing(context.operator()?, &self.key)
    }
}
