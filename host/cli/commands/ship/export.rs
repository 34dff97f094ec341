use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::Result;
use indicatif::HumanBytes;
use serde::Serialize;
use sprag_bundle::PrivateKey;
use sprag_model::Digest;
use sprag_model::text::count;
use sprag_store::Store;

use super::key::Signers;
use super::{interpreter, output};
use crate::Exit;
use crate::context::Context;
use crate::page::{Page, Tone, quoted};

#[derive(clap::Args)]
pub struct Args {
    /// The bundle to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    signers: Signers,
}

#[derive(Serialize)]
pub struct Exported {
    file: PathBuf,
    bytes: u64,
    digest: Digest,
    project: String,
    generation: u64,
    modules: Vec<String>,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let exported = write(&context.store()?, &args.signers.read()?, None, &args.output)?;
    context.ui.print(&exported, |page| {
        exported.describe(page);
        let file = quoted(args.output.display());
        page.next(&[
            (format!("sprag pull {file} --trust PUBLIC_KEY_FILE"), "on a worker"),
            (format!("sprag push HOST/NAME:TAG --bundle {file}"), "or upload it"),
        ]);
        Ok(())
    })?;
    Ok(Exit::Done)
}

pub fn write(store: &Store, keys: &[PrivateKey], number: Option<u64>, file: &Path) -> Result<Exported> {
    let (bundle, record) = sprag_bundle::export(store, &interpreter()?, keys, number)?;
    output::replace(file, output::USUAL, |out| Ok(bundle.write(BufWriter::new(out.as_file()))?))?;
    Ok(Exported {
        file: file.to_owned(),
        bytes: file.metadata()?.len(),
        digest: bundle.digest(),
        project: record.project,
        generation: record.generation,
        modules: record.set.modules.into_iter().map(|module| module.name).collect(),
    })
}

impl Exported {
    pub fn describe(&self, page: &mut Page) {
        page.put(Tone::Good, format!("Signed generation {}", self.generation));
        let modules = count(self.modules.len() as u64, "module");
        page.line(format!(" with {modules} into {}, {}", self.file.display(), HumanBytes(self.bytes)));
        page.put(Tone::Faint, format!("  {}", self.digest)).end();
    }
}
