//! Reads JSON by the host's index of it, so that the guest scans no text and skips a value in one step.
//!
//! Only objects, arrays and strings without escapes are read here. `serde_json` is given every other value, and
//! the whole text after any error, so each result and each error is the one that it would give.

use serde::de::{DeserializeSeed, Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::de::StrRead;
use serde_json::{Error, Result};

const ESCAPED: u32 = 1 << 31;

/// A value's start, its end, and how many entries it and its parts take.
type Entry = [u32; 3];

pub fn from_str<'a, T: Deserialize<'a>>(text: &'a str, index: &[u32]) -> Result<T> {
    let entries = index.as_chunks().0;
    let read = entries.first().and_then(|_| T::deserialize(&Json { text, entries }).ok());
    read.map_or_else(|| serde_json::from_str(text), Ok)
}

/// One value, whose entry is the first, or else the parts of one that have not been read yet.
struct Json<'de, 'i> {
    text: &'de str,
    entries: &'i [Entry],
}

impl<'de, 'i> Json<'de, 'i> {
    #[inline]
    fn first_byte(&self) -> u8 {
        self.text.as_bytes()[self.entries[0][0] as usize]
    }

    #[inline]
    fn plain_string(&self) -> Option<&'de str> {
        let [start, end, _] = self.entries[0];
        let is_plain = end & ESCAPED == 0 && self.first_byte() == b'"';
        is_plain.then(|| &self.text[start as usize + 1..end as usize - 1])
    }

    #[inline]
    fn next(&mut self) -> Option<Self> {
        let (entries, rest) = self.entries.split_at(self.entries.first()?[2] as usize);
        self.entries = rest;
        Some(Self { text: self.text, entries })
    }

    #[inline]
    fn with_parts<T>(&self, visit: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut parts = Self { text: self.text, entries: &self.entries[1..] };
        let value = visit(&mut parts)?;
        if parts.entries.is_empty() { Ok(value) } else { Err(Error::custom("a part is left over")) }
    }

    #[inline(never)]
    fn parsed<T>(
        &self,
        parse: impl FnOnce(&mut serde_json::Deserializer<StrRead<'de>>) -> Result<T>,
    ) -> Result<T> {
        let [start, end, _] = self.entries[0];
        let mut parser =
            serde_json::Deserializer::from_str(&self.text[start as usize..(end & !ESCAPED) as usize]);
        let value = parse(&mut parser)?;
        parser.end().map(|()| value)
    }
}

/// Defines methods that read the listed kinds of value here, and leave the rest to `serde_json`.
macro_rules! methods {
    ($($method:ident($($name:ident: $type:ty),*) $($kind:ident)*;)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $($name: $type,)* visitor: V) -> Result<V::Value> {
            $(methods!(@$kind self visitor);)*
            self.parsed(|parser| parser.$method($($name,)* visitor))
        }
    )*};
    (@string $json:ident $visitor:ident) => {
        if let Some(text) = $json.plain_string() {
            return $visitor.visit_borrowed_str(text);
        }
    };
    (@object $json:ident $visitor:ident) => {
        if $json.first_byte() == b'{' {
            return $json.with_parts(|parts| $visitor.visit_map(parts));
        }
    };
    (@array $json:ident $visitor:ident) => {
        if $json.first_byte() == b'[' {
            return $json.with_parts(|parts| $visitor.visit_seq(parts));
        }
    };
}

impl<'de> Deserializer<'de> for &Json<'de, '_> {
    type Error = Error;

    methods! {
        deserialize_any() string object array;
        deserialize_str() string;
        deserialize_string() string;
        deserialize_identifier() string;
        deserialize_seq() array;
        deserialize_map() object;
        deserialize_struct(name: &'static str, fields: &'static [&'static str]) object;
        deserialize_enum(name: &'static str, variants: &'static [&'static str]);
        deserialize_tuple(len: usize);
        deserialize_tuple_struct(name: &'static str, len: usize);
        deserialize_newtype_struct(name: &'static str);
        deserialize_unit_struct(name: &'static str);
        deserialize_unit(); deserialize_bool(); deserialize_char();
        deserialize_bytes(); deserialize_byte_buf(); deserialize_f32(); deserialize_f64();
        deserialize_i8(); deserialize_i16(); deserialize_i32(); deserialize_i64(); deserialize_i128();
        deserialize_u8(); deserialize_u16(); deserialize_u32(); deserialize_u64(); deserialize_u128();
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.first_byte() == b'n' { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    #[inline]
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }
}

impl<'de> SeqAccess<'de> for Json<'de, '_> {
    type Error = Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.next().map(|part| seed.deserialize(&part)).transpose()
    }
}

impl<'de> MapAccess<'de> for Json<'de, '_> {
    type Error = Error;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.next_element_seed(seed)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(&self.next().ok_or_else(|| Error::custom("a key has no value"))?)
    }
}
