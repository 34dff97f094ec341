//! The settings of bundles and upkeep.

use serde::{Deserialize, Serialize};

pub(super) const KEYS: &[(&str, &str)] = &[];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ShippingSettings {}
