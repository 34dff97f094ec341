//! The commands that weigh past decisions and generations again.

mod compare;
mod sweep;

use anyhow::Result;

use crate::Exit;
use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show how past decisions would change with the margins and `max_regressions`
    Sweep(sweep::Args),
    /// Compare two generations, task by task
    Compare(compare::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Sweep(args) => sweep::run(context, args),
            Self::Compare(args) => compare::run(context, &args),
        }
    }
}
