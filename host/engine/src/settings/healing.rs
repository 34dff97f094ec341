//! The settings of trials, notices and repairs.

use serde::{Deserialize, Serialize};

pub(super) const KEYS: &[(&str, &str)] = &[];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HealingSettings {}
