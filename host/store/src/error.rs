use std::path::PathBuf;

use rusqlite::ErrorCode;
use sprag_model::HostError;

use crate::FORMAT;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no store at `{0}`; run `sprag init` to make one")]
    Missing(PathBuf),
    #[error("`{0}` holds other files; give a new or empty folder for the store")]
    NotEmpty(PathBuf),
    #[error(
        "`{0}` is not empty; give `--replace` to set aside the store that is there, or name another folder with `--store`"
    )]
    Occupied(PathBuf),
    #[error("it is not a whole backup of a store; give a file that `sprag backup` wrote")]
    NotABackup,
    #[error(
        "this store takes only signed bundles, as `signed_only` is set; make the change where they are signed, and `sprag pull` it"
    )]
    SignedOnly,
    #[error("the store has format {0}, and this Sprag reads format {FORMAT}; upgrade Sprag")]
    Newer(u32),
    #[error("the store is damaged: {0}; run `sprag verify`, or restore a backup")]
    Damaged(String),
    #[error(
        "the disk is full or refused a write ({0}), so nothing was changed; free some space and try again"
    )]
    Full(String),
    #[error("no episode is named `{name}`; {}", match nearest {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => "`sprag episodes` lists them".to_owned(),
    })]
    UnknownEpisode { name: String, nearest: Option<String> },
    #[error("there is no generation {number}; the newest is {newest}")]
    UnknownGeneration { number: u64, newest: u64 },
    #[error("cannot use the store at `{path}`: {cause}")]
    Io { path: PathBuf, cause: std::io::Error },
    #[error("cannot use the store: {0}")]
    Sqlite(rusqlite::Error),
    #[error(transparent)]
    Host(#[from] HostError),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let cannot_write = error
            .sqlite_error()
            .is_some_and(|cause| cause.extended_code.get() == rusqlite::ffi::SQLITE_IOERR_WRITE);
        match (error.sqlite_error_code(), &error) {
            (Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase), _)
            | (_, rusqlite::Error::FromSqlConversionFailure(..)) => Self::Damaged(error.to_string()),
            (code, _) if cannot_write || code == Some(ErrorCode::DiskFull) => Self::Full(error.to_string()),
            _ => Self::Sqlite(error),
        }
    }
}

impl From<Error> for HostError {
    fn from(error: Error) -> Self {
        Self::new(error)
    }
}
