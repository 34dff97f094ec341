//! The commands that keep running beside an agent.

use anyhow::Result;

use crate::Exit;
use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _context: &Context) -> Result<Exit> {
        match self {}
    }
}
