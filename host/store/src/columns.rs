//! How the model's types lie in SQLite columns.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Row, ToSql};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sprag_model::Digest;

pub(crate) struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        json(&self.0).to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the store's types have a JSON form")
}

/// A keyword, such as a label, as its word.
pub(crate) struct Word<T>(pub T);

impl<T: std::str::FromStr<Err = String>> FromSql for Word<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_str()?.parse().map(Self).map_err(|cause: String| FromSqlError::Other(cause.into()))
    }
}

pub(crate) fn digest(row: &Row, column: usize) -> rusqlite::Result<Digest> {
    row.get(column).map(Digest)
}

/// SQLite's integers are signed; counts and sequence numbers never are.
pub(crate) fn number(row: &Row, column: usize) -> rusqlite::Result<u64> {
    row.get(column).map(i64::cast_unsigned)
}
