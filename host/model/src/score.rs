//! What a checker says of an episode.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Digest, Stop};

/// A number from 0 to 1 in whole ten-thousandths, so that no decision rests on floating point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fraction(u16);

impl Fraction {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(10_000);

    /// The nearest fraction, or none for NaN and anything outside 0 to 1.
    pub fn new(value: f64) -> Option<Self> {
        (0.0..=1.0).contains(&value).then(|| Self((value * 10_000.0).round() as u16))
    }

    pub const fn from_ten_thousandths(parts: u16) -> Self {
        if parts < Self::ONE.0 { Self(parts) } else { Self::ONE }
    }

    pub fn ten_thousandths(self) -> u16 {
        self.0
    }

    /// Whether a draw with this hash falls within this share. A larger share only adds hashes.
    pub fn includes(self, hash: Digest) -> bool {
        let [a, b, c, d, ..] = hash.0;
        u32::from_le_bytes([a, b, c, d]) % 10_000 < self.0.into()
    }

    pub fn to_f64(self) -> f64 {
        f64::from(self.0) / 10_000.0
    }

    /// Whether this lies above `other`, by `margin` or more.
    pub fn exceeds(self, other: Self, margin: Self) -> bool {
        self > other && self.0 - other.0 >= margin.0
    }
}

impl fmt::Display for Fraction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_f64().fmt(f)
    }
}

impl Serialize for Fraction {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.to_f64())
    }
}

impl<'de> Deserialize<'de> for Fraction {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = f64::deserialize(deserializer)?;
        Self::new(value).ok_or_else(|| de::Error::custom(format!("`{value}` is not a number from 0 to 1")))
    }
}

/// A checker's finding.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Score {
    /// None where the checker abstains.
    pub value: Option<Fraction>,
    pub reason: String,
}

/// What each version of a checker answered live. Replay uses it where the recording lacks a secret or a file
/// that the checker read.
pub type Scores = BTreeMap<Digest, Result<Score, Stop>>;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn margins_are_exact_where_floats_are_not() {
        let of = |value| Fraction::new(value).unwrap();
        assert!(of(0.95).exceeds(of(0.9), of(0.05)));
        assert!(!of(0.9499).exceeds(of(0.9), of(0.05)));
        assert!(!of(0.9).exceeds(of(0.9), Fraction::ZERO));
    }

    #[test]
    fn only_numbers_from_zero_to_one_are_fractions() {
        assert_eq!([f64::NAN, -0.1, 1.0001].map(Fraction::new), [None; 3]);
    }
}
