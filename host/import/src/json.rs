//! A JSON tree that borrows from its text.
//!
//! Transcripts change shape between versions, so readers look into a tree and declare no types. Most of
//! a transcript is never kept, and this tree allocates neither keys nor plain strings.

use std::borrow::Cow;
use std::{fmt, ops};

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Number, Value};
use sprag_hosts::repaired_with;
use sprag_model::Time;

#[derive(Debug)]
pub enum Json<'a> {
    Null,
    Bool(bool),
    Number(Number),
    /// `NaN`, `Infinity` or `-Infinity`. Tables write `NaN` for an empty cell, so readers take it for null.
    /// In a call's input it becomes a string.
    NotFinite(&'static str),
    Text(Cow<'a, str>),
    Array(Vec<Json<'a>>),
    Object(Vec<(Key<'a>, Json<'a>)>),
}

#[derive(Debug, serde::Deserialize)]
pub struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Json<'a> {
    /// Gives `read` the JSON in `text`, if that is what it holds.
    pub fn within<T>(text: &str, read: impl FnOnce(&Json) -> T) -> Option<T> {
        match serde_json::from_str(text) {
            Ok(json) => Some(read(&json)),
            Err(_) if text.trim_start().starts_with(['{', '[']) => {
                serde_json::from_str(&marked(text)).ok().map(|json| read(&json))
            }
            Err(_) => None,
        }
    }

    /// Gives `read` this value, or the JSON in it if it is a string that holds a list, an object or a string.
    pub fn unquoted<T>(&self, read: &mut dyn FnMut(&Json) -> T) -> T {
        let inner = self.as_str().filter(|text| text.trim_start().starts_with(['{', '[', '"']));
        inner.and_then(|text| Json::within(text, |json| json.unquoted(read))).unwrap_or_else(|| read(self))
    }

    /// The first of these fields that is not null.
    pub fn any(&self, keys: &[&str]) -> &Self {
        keys.iter().map(|key| &self[key]).find(|value| !value.is_null()).unwrap_or(&Json::Null)
    }

    /// A time in RFC 3339, or counted from 1970 in seconds, milliseconds, microseconds or nanoseconds.
    /// The size of a count tells its unit, for any time from 1974 to the year 5000.
    pub fn time(&self) -> Option<Time> {
        let Some(count) = self.as_f64() else { return self.as_str()?.parse().ok() };
        let mut millis = [count * 1e3, count, count / 1e3, count / 1e6].into_iter();
        Time::from_unix_millis(millis.find(|&millis| (1e11..1e14).contains(&millis))? as i64)
    }

    /// As [`time`](Self::time), in a format whose times are in UTC where they name no zone.
    pub fn utc_time(&self) -> Option<Time> {
        self.time().or_else(|| format!("{}Z", self.as_str()?).parse().ok())
    }

    pub fn is_object(&self) -> bool {
        matches!(self, Self::Object(_))
    }

    pub fn is_false(&self) -> bool {
        matches!(self, Self::Bool(false))
    }

    /// The items of an array, or else the value alone.
    pub fn listed(&self) -> &[Self] {
        if self.is_array() || self.is_null() { self.items() } else { std::slice::from_ref(self) }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.fields().rfind(|(name, _)| *name == key).map(|(_, value)| value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// The fields of an object. Anything else has none.
    pub fn fields(&self) -> impl DoubleEndedIterator<Item = (&str, &Self)> {
        let fields = if let Self::Object(fields) = self { &fields[..] } else { &[] };
        fields.iter().map(|(key, value)| (&*key.0, value))
    }

    /// The items of an array. Anything else has none.
    pub fn items(&self) -> &[Self] {
        if let Self::Array(items) = self { items } else { &[] }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// A string's text. Anything else has none.
    pub fn str(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    /// A number, which may be written as a string.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Number(number) => number.as_f64(),
            _ => self.as_str()?.trim().parse().ok().filter(|number: &f64| number.is_finite()),
        }
    }

    /// An identifier, which may be written as a string or as a number.
    pub fn id(&self) -> Option<String> {
        match self {
            Self::Text(text) if !text.is_empty() => Some(text.to_string()),
            // Tables turn 1 into 1.0.
            Self::Number(number) if number.is_f64() => Some(number.as_f64()?.to_string()),
            Self::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null | Self::NotFinite(_))
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    /// Whether this is anything but null, `false`, 0 or an empty string.
    pub fn is_set(&self) -> bool {
        !self.is_null() && !self.is_false() && self.as_f64() != Some(0.0) && self.as_str() != Some("")
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Self::Array(_))
    }

    /// This, or `other` if this is null.
    pub fn or<'b>(&'b self, other: &'b Self) -> &'b Self {
        if self.is_null() { other } else { self }
    }

    pub fn to_value(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(truth) => Value::Bool(*truth),
            Self::Number(number) => Value::Number(number.clone()),
            Self::NotFinite(word) => Value::from(*word),
            Self::Text(text) => Value::String(text.to_string()),
            Self::Array(items) => items.iter().map(Self::to_value).collect(),
            Self::Object(_) => self.fields().map(|(key, value)| (key, value.to_value())).collect(),
        }
    }
}

/// A missing field reads as null.
impl ops::Index<&str> for Json<'_> {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        self.get(key).unwrap_or(&Json::Null)
    }
}

impl<'de> Deserialize<'de> for Json<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Builder)
    }
}

struct Builder;

impl<'de> Visitor<'de> for Builder {
    type Value = Json<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Self::Value, E> {
        Ok(Json::Bool(truth))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self::Value, E> {
        Ok(Json::Number(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
        Ok(Json::Number(number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Self::Value, E> {
        Ok(Number::from_f64(number).map_or(Json::Null, Json::Number))
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Json::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        let word =
            ["NaN", "Infinity", "-Infinity"].into_iter().find(|&word| text.strip_prefix('\0') == Some(word));
        Ok(word.map_or_else(|| Json::Text(text.to_owned().into()), Json::NotFinite))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element()? {
            items.push(item);
        }
        Ok(Json::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Self::Value, A::Error> {
        let mut fields = Vec::new();
        while let Some(field) = access.next_entry()? {
            fields.push(field);
        }
        Ok(Json::Object(fields))
    }
}

/// Turns what JavaScript and Python write as JSON into JSON, in which [`Json`] still finds `NaN` and `Infinity`.
pub fn marked(text: &str) -> String {
    repaired_with(text, |word| format!("\"\\u0000{word}\""))
}
