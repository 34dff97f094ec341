//! When an event happened.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A moment, to the millisecond. It is written in RFC 3339, in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    pub fn now() -> Self {
        Self(Timestamp::now().as_millisecond())
    }

    /// None before 1970, which a guest's clock cannot show, and after the year 9999.
    pub fn from_unix_millis(millis: i64) -> Option<Self> {
        (millis >= 0 && Timestamp::from_millisecond(millis).is_ok()).then_some(Self(millis))
    }

    /// Never negative.
    pub fn unix_millis(self) -> i64 {
        self.0
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Timestamp::from_millisecond(self.0).map_err(|_| fmt::Error)?.fmt(f)
    }
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parsed = text.parse::<Timestamp>().ok();
        parsed.and_then(|moment| Self::from_unix_millis(moment.as_millisecond())).ok_or_else(|| {
            format!("`{text}` is not a time from 1970 on in RFC 3339, such as `2026-03-01T09:30:00Z`")
        })
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return String::deserialize(deserializer)?.parse().map_err(de::Error::custom);
        }
        let millis = i64::deserialize(deserializer)?;
        Self::from_unix_millis(millis).ok_or_else(|| de::Error::custom("a time is out of range"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Episode, Packed, Recording};

    #[test]
    fn any_offset_is_read_and_utc_is_written() {
        let time: Time = "2026-03-01t10:30:00.1239+01:00".parse().unwrap();
        assert_eq!(
            (time.to_string().as_str(), time.unix_millis()),
            ("2026-03-01T09:30:00.123Z", 1_772_357_400_123)
        );
        for text in ["2026-03-01", "2026-03-01T09:30:00", "1969-12-31T00:00:00Z", "soon"] {
            assert!(text.parse::<Time>().is_err(), "{text}");
        }
    }

    #[test]
    fn times_survive_packing_and_a_transcript_is_recognised_without_them() {
        let episode = |day: u32| -> Episode {
            let time = format!("2026-03-0{day}T09:30:00Z");
            let events = json!([
                {"type": "user", "text": "go", "time": time},
                {"type": "call", "tool": "t", "time": time},
                {"type": "result", "output": "x", "unknown": true, "time": time},
                {"type": "call", "tool": "t"},
            ]);
            serde_json::from_value(json!({ "events": events })).unwrap()
        };
        let mut bare = episode(1);
        bare.events.iter_mut().for_each(|event| *event.time_mut() = None);
        let [first, second, bare] =
            [episode(1), episode(2), bare].map(|episode| Packed::of(&episode).unwrap());
        assert!(bare.is_prefix_of(&first) && first.is_prefix_of(&bare));
        assert!(!first.is_prefix_of(&second));
        assert_eq!(Recording::from(first).unpack().unwrap(), episode(1));
    }
}
