//! What the store keeps of trials, notices and repairs.

use serde::{Deserialize, Serialize};

pub(crate) const SCHEMA: &str = "";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Change {}

impl Change {
    /// Whether it alters anything that a decision rests on, besides making a generation.
    pub(crate) fn moves(&self) -> bool {
        match *self {}
    }
}
