//! The settings of bundles and upkeep.

use serde::{Deserialize, Serialize};

pub(super) const KEYS: &[(&str, &str)] =
    &[("signed_only", "Let only `pull` change the active set, with a signed bundle")];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ShippingSettings {
    /// The store itself holds to this.
    pub signed_only: bool,
}
