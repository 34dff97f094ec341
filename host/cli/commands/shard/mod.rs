//! The commands that let other machines do a part of the work.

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
