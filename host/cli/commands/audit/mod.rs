//! The commands in which a person looks over the corpus and the decisions.

mod report;
mod review;

use anyhow::Result;
use sprag_engine::Candidate;
use sprag_store::ActiveSet;

use crate::context::Context;
use crate::workshop::Workshop;
use crate::{Exit, starters};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Mark hits and label episodes, one key at a time
    Review(review::Args),
    /// Write one HTML page on the active set, the proposals and the episodes
    Report(report::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Review(args) => review::run(context, &args),
            Self::Report(args) => report::run(context, &args),
        }
    }
}

#[derive(clap::Args)]
struct StarterArgs {
    /// Leave out the starters that are not active
    #[arg(long)]
    no_starters: bool,
}

/// The starters that are not active.
#[derive(Default)]
struct Starters {
    candidates: Vec<Candidate>,
    /// Why they could not be built. The command goes on without them.
    missing: Option<String>,
}

impl StarterArgs {
    fn build(&self, workshop: &Workshop, active: &ActiveSet) -> Result<Starters> {
        let mut sources = starters::all()?;
        sources.retain(|source| !self.no_starters && active.get(&source.name).is_none());
        Ok(match workshop.build_all(&sources) {
            Ok(candidates) => Starters { candidates, missing: None },
            Err(error) => {
                let missing = format!("the starters are left out: {error:#}");
                tracing::warn!("{}", sprag_model::text::inert(&missing));
                Starters { candidates: Vec::new(), missing: Some(missing) }
            }
        })
    }
}
