//! The commands that take an active set to other machines, and keep a store in order.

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
