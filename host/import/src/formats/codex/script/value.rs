//! What is known of a JavaScript value before the script has run.

use serde_json::Value;

use super::printed::{Field, Printed};
use super::syntax::Function;

#[derive(Clone, Debug)]
pub enum Known<'a> {
    /// A string, a number, a truth value or null.
    Plain(Value),
    /// It depends on the run. The form in which it would be printed may still be known.
    Later(Printed),
    /// A list or an object, by its place in the heap. Several variables may share one.
    Shared(usize),
    /// With the scope in which it was made.
    Function(&'a Function<'a>, usize),
}

pub const UNKNOWN: Known = Known::Later(Printed::Unknown);

#[derive(Clone, Debug)]
pub enum Container<'a> {
    List(Vec<Known<'a>>),
    /// A later field hides an earlier one of the same name.
    Object(Vec<(String, Known<'a>)>),
    /// Something has changed it in a way that was not followed.
    Unknown,
}

impl Known<'_> {
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Plain(value) = self { value.as_str() } else { None }
    }

    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::Plain(Value::Null | Value::Bool(false)) => Some(false),
            Self::Plain(value) => Some(value != "" && value.as_f64() != Some(0.0)),
            Self::Later(_) => None,
            Self::Shared(_) | Self::Function(..) => Some(true),
        }
    }

    /// Roughly the bytes that a copy takes.
    pub fn weight(&self) -> usize {
        match self {
            Self::Later(printed) => printed.weight(),
            other => 1 + other.as_str().map_or(0, str::len),
        }
    }

    /// The value as `+` and templates turn it into text.
    fn into_text(self) -> Printed {
        match self {
            Self::Plain(Value::String(text)) => Printed::Text(text),
            Self::Plain(value) if value.is_i64() || value.is_boolean() => Printed::Text(value.to_string()),
            Self::Later(Printed::Result(_)) => Printed::Unknown,
            Self::Later(printed) => printed,
            _ => Printed::Unknown,
        }
    }

    pub fn joined(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut pieces = Vec::new();
        let flat = |part: Self| match part.into_text() {
            Printed::Joined(pieces) => pieces,
            piece => vec![piece],
        };
        for piece in parts.into_iter().flat_map(flat) {
            match (pieces.last_mut(), piece) {
                (Some(Printed::Text(before)), Printed::Text(text)) => before.push_str(&text),
                (_, Printed::Text(text)) if text.is_empty() => {}
                (_, piece) => pieces.push(piece),
            }
        }
        match &mut pieces[..] {
            [] => Self::Plain("".into()),
            [Printed::Text(text)] => Self::Plain(std::mem::take(text).into()),
            _ => Self::Later(Printed::Joined(pieces)),
        }
    }

    /// The result of a binary operator that evaluates both its sides.
    pub fn combined(self, operator: &str, right: Self) -> Self {
        let is_text = |side: &Self| {
            side.as_str().is_some()
                || matches!(side, Self::Later(Printed::Joined(_) | Printed::Field(_, Field::Output)))
        };
        if operator == "+" && (is_text(&self) || is_text(&right)) {
            return Self::joined([self, right]);
        }
        let (Self::Plain(left), Self::Plain(right)) = (self, right) else { return UNKNOWN };
        let value = match (operator, left.as_i64().zip(right.as_i64())) {
            ("+", Some((left, right))) => left.checked_add(right).map(Value::from),
            ("-", Some((left, right))) => left.checked_sub(right).map(Value::from),
            ("<", Some((left, right))) => Some((left < right).into()),
            ("<=", Some((left, right))) => Some((left <= right).into()),
            ("===" | "!==", _) if !left.is_null() && !left.is_f64() && !right.is_f64() => {
                Some(((left == right) == (operator == "===")).into())
            }
            _ => None,
        };
        value.map_or(UNKNOWN, Self::Plain)
    }
}
