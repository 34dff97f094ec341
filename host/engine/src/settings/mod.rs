//! The operator's settings. They live in the store, where the proposer cannot edit them.

pub mod healing;
pub mod shipping;
pub mod weighing;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sprag_gate::Policy;
use sprag_model::text::nearest;
use sprag_store::Store;

use crate::{Engine, Error, Operator, Promotion, Result};

/// Each setting's key and meaning.
pub static SETTINGS: LazyLock<Vec<(&str, &str)>> =
    LazyLock::new(|| [KEYS, weighing::KEYS, healing::KEYS, shipping::KEYS].concat());

const KEYS: &[(&str, &str)] = &[
    ("pass_score", "An episode that scores below this is flagged"),
    ("improve_margin", "The rise in score that counts as an improvement"),
    ("regress_margin", "The fall in score that counts as a regression"),
    ("max_regressions", "How many episodes a candidate may break"),
    ("min_protected", "How many protected episodes it takes to admit a module on a gain"),
    ("max_disturbed", "The share of unlabelled episodes that a candidate may change"),
    ("promotion", "`auto` puts an admitted module in force at once; `manual` waits for `promote`"),
    ("redact", "Replace secrets with placeholders before anything is stored"),
    ("native_checkers", "Allow checkers that run as confined processes, outside wasm"),
    ("unconfined_builds", "Allow rustc to run unconfined where there is no Landlock"),
    ("stop_retries", "How often in one turn a live agent is sent back to work by a finding"),
    ("retention", "How many live runs to keep, besides those with a label, a mark or a part in a decision"),
];

/// At 0 these would let nothing run or, for `pass_score`, let a checker's fault pass.
const ABOVE_ZERO: [&str; 5] = ["pass_score", "run_seconds", "parallel_runs", "heal_attempts", "heal_seconds"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    #[serde(flatten)]
    pub policy: Policy,
    pub promotion: Promotion,
    pub redact: bool,
    pub native_checkers: bool,
    pub unconfined_builds: bool,
    pub stop_retries: u32,
    pub retention: u32,
    #[serde(flatten)]
    pub weighing: weighing::WeighingSettings,
    #[serde(flatten)]
    pub shipping: shipping::ShippingSettings,
    #[serde(flatten)]
    pub healing: healing::HealingSettings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            policy: Policy::default(),
            promotion: Promotion::Auto,
            redact: true,
            native_checkers: false,
            unconfined_builds: false,
            stop_retries: 3,
            retention: 10_000,
            weighing: Default::default(),
            shipping: Default::default(),
            healing: Default::default(),
        }
    }
}

impl Settings {
    pub fn of(store: &Store) -> Result<Self> {
        Self::from_given(store.settings()?)
    }

    /// The defaults, with the values that the operator has given.
    pub fn from_given(given: BTreeMap<String, Value>) -> Result<Self> {
        let given = Value::Object(given.into_iter().collect());
        Ok(serde_json::from_value(given)
            .map_err(|cause| sprag_store::Error::Damaged(format!("a setting: {cause}")))?)
    }

    /// A module on trial reaches live sessions unsigned, so `signed_only` rules trials out.
    pub fn allows_trials(&self) -> bool {
        self.healing.trials && !self.shipping.signed_only
    }

    pub fn values(&self) -> Map<String, Value> {
        match serde_json::to_value(self) {
            Ok(Value::Object(values)) => values,
            _ => unreachable!("settings serialise as an object"),
        }
    }

    /// The proper spelling of a key, which may be typed in any letter case and with hyphens.
    pub fn key(typed: &str) -> Result<&'static str> {
        let keys = || SETTINGS.iter().map(|(key, _)| *key);
        let spelt = typed.trim().to_lowercase().replace('-', "_");
        keys().find(|key| *key == spelt).ok_or_else(|| Error::UnknownSetting {
            key: typed.to_owned(),
            nearest: nearest(&spelt, keys()).map(str::to_owned),
        })
    }

    /// The value of `key` that `typed` stands for.
    fn parse(key: &str, typed: &str) -> Result<Value> {
        let refuse = |cause| Error::BadSetting { key: key.to_owned(), cause };
        let wanted = |what: &str| refuse(format!("`{typed}` is not {what}"));
        let value = match (&Self::default().values()[key], typed.trim().to_lowercase().as_str()) {
            (Value::Bool(_), "true" | "on" | "yes" | "1") => true.into(),
            (Value::Bool(_), "false" | "off" | "no" | "0") => false.into(),
            (Value::Bool(_), _) => return Err(wanted("`true` or `false`")),
            (Value::Number(usual), text) if usual.is_u64() => {
                text.parse::<u64>().map_err(|_| wanted("a whole number"))?.into()
            }
            (Value::Number(_), text) => {
                text.parse::<f64>().map_err(|_| wanted("a number such as 0.5"))?.into()
            }
            _ => typed.into(),
        };
        let parsed =
            serde_json::from_value::<Self>(Value::Object([(key.to_owned(), value)].into_iter().collect()));
        let value = parsed.map_err(|cause| refuse(cause.to_string()))?.values()[key].clone();
        if ABOVE_ZERO.contains(&key) && value.as_f64() == Some(0.0) {
            Err(wanted("above 0"))
        } else {
            Ok(value)
        }
    }
}

impl Engine {
    pub fn settings(&self) -> Result<Settings> {
        Settings::of(&self.store)
    }

    /// With no value, the default is restored. Returns the value now in force.
    pub fn configure(&self, _: Operator, key: &str, typed: Option<&str>) -> Result<Value> {
        let key = Settings::key(key)?;
        // The runner's folder is kept as an absolute path, or a proposer could choose the runner by choosing
        // where to propose from.
        let absolute = |folder: &str| match std::path::absolute(folder) {
            Ok(path) => Ok(path.to_string_lossy().into()),
            Err(_) => {
                Err(Error::BadSetting { key: "runner_folder".into(), cause: "it must name a folder".into() })
            }
        };
        if key == "runner" && typed.is_some() {
            self.store.write()?.configure("runner_folder", absolute(".")?)?;
        }
        let parse =
            |typed| if key == "runner_folder" { absolute(typed) } else { Settings::parse(key, typed) };
        let value = typed.map(parse).transpose()?;
        self.store.write()?.configure(key, value.unwrap_or_default())?;
        Ok(self.settings()?.values()[key].clone())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_setting_is_described() {
        let mut described: Vec<_> = SETTINGS.iter().map(|(key, _)| *key).collect();
        described.sort_unstable();
        assert_eq!(Settings::default().values().keys().collect::<Vec<_>>(), described);
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        assert_eq!(Settings::key("Pass-Score").unwrap(), "pass_score");
        for (key, typed, value) in [
            ("pass_score", " .8", json!(0.8)),
            ("redact", "Off", json!(false)),
            ("promotion", "MANUAL", json!("manual")),
        ] {
            assert_eq!(Settings::parse(key, typed).unwrap(), value);
        }
        for (key, typed) in [
            ("pass_score", "90"),
            ("pass_score", "nan"),
            ("pass_score", "0"),
            ("run_seconds", "0"),
            ("pass_score", "0,9"),
            ("min_protected", "-1"),
            ("promotion", "x"),
        ] {
            assert!(Settings::parse(key, typed).is_err(), "{key} {typed}");
        }
    }
}
