//! Where parcels come from and go to.

use std::fs::File;
use std::io::{self, IsTerminal, Read, StdoutLock};
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use sprag_engine::shard::{Heading, Parcel};

#[derive(clap::Args)]
pub struct Inputs {
    /// The files to read [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Inputs {
    pub fn each<H: Heading>(&self, mut take: impl FnMut(Parcel<H>) -> Result<()>) -> Result<()> {
        let mut drain = |input: &mut dyn Read| {
            std::iter::from_fn(|| Parcel::read(input).transpose()).try_for_each(|parcel| take(parcel?))
        };
        if self.files.is_empty() {
            ensure!(!io::stdin().is_terminal(), "there is nothing to read; name a file, or pipe one in");
            return drain(&mut io::stdin().lock()).context("cannot use the input");
        }
        self.files.iter().try_for_each(|path| {
            let drained = File::open(path).map_err(Into::into).and_then(|mut file| drain(&mut file));
            drained.with_context(|| format!("cannot use `{}`", path.display()))
        })
    }
}

pub fn output() -> Result<StdoutLock<'static>> {
    ensure!(!io::stdout().is_terminal(), "the output is not text; send it to a file or a pipe");
    Ok(io::stdout().lock())
}
