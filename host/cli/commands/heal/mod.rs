//! The commands that close the loop from a failure to a decision.

mod healer;
mod lease;
mod notices;
mod repair;
pub mod trial;

use anyhow::Result;

use crate::Exit;
use crate::context::Context;

/// Teaches an agent the proposer's tools.
pub const SKILL: &str = include_str!("../../skills/sprag/SKILL.md");

#[derive(clap::Subcommand)]
pub enum Command {
    /// List what has been going wrong, by cause
    Notices(notices::Args),
    /// Have the `healer` command write a fix for each notice, and put it to the gate
    Heal(repair::Args),
    /// Show, start or stop the trial of a pending module on live episodes
    Trial(trial::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Notices(args) => notices::run(context, &args),
            Self::Heal(args) => repair::run(context, &args),
            Self::Trial(args) => trial::run(context, &args),
        }
    }
}
