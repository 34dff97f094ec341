//! The settings of fresh runs, held-out tasks and text.

use serde::{Deserialize, Serialize};

pub(super) const KEYS: &[(&str, &str)] = &[];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WeighingSettings {}
