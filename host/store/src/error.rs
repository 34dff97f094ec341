use std::path::{Path, PathBuf};

use rusqlite::{ErrorCode, ffi};
use sprag_model::text::did_you_mean;
use sprag_model::{Hinted, HostError};

use crate::FORMAT;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no store at `{0}`")]
    Missing(PathBuf),
    #[error("`{0}` holds other files")]
    NotEmpty(PathBuf),
    #[error("`{0}` is not empty")]
    Occupied(PathBuf),
    #[error("it is not a whole backup of a store")]
    NotABackup,
    #[error("this store takes only signed bundles, as `signed_only` is set")]
    SignedOnly,
    #[error("the store has format {0}, and this Sprag reads format {FORMAT}")]
    Newer(u32),
    #[error("the store is damaged: {0}")]
    Damaged(String),
    #[error("the store's cache of verdicts is damaged ({0})")]
    DamagedCache(String),
    #[error("the disk is full or refused a write ({0})")]
    Full(String),
    #[error("cannot write in the store's folder ({0}), which even reading needs")]
    ReadOnly(String),
    #[error("another command is using the store")]
    InUse,
    #[error("no episode is named `{name}`")]
    UnknownEpisode { name: String, nearest: Option<String> },
    #[error("there is no generation {number}, as the newest is {newest}")]
    UnknownGeneration { number: u64, newest: u64 },
    #[error("cannot make `{path}`: {cause}")]
    CannotMake { path: PathBuf, cause: std::io::Error },
    #[error("cannot use the store at `{path}`: {cause}")]
    Io { path: PathBuf, cause: std::io::Error },
    #[error("cannot use the store: {0}")]
    Sqlite(rusqlite::Error),
    #[error(transparent)]
    Host(#[from] HostError),
}

impl Error {
    pub(crate) fn at(path: &Path) -> impl Fn(std::io::Error) -> Self {
        |cause| Self::Io { path: path.to_owned(), cause }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let said = error.to_string();
        let Some(cause) = error.sqlite_error() else {
            let is_damage = matches!(error, rusqlite::Error::FromSqlConversionFailure(..));
            return if is_damage { Self::Damaged(said) } else { Self::Sqlite(error) };
        };
        match (cause.code, cause.extended_code.get()) {
            (ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase, _) => Self::Damaged(said),
            (ErrorCode::DiskFull, _) | (_, ffi::SQLITE_IOERR_WRITE | ffi::SQLITE_IOERR_SHMSIZE) => {
                Self::Full(said)
            }
            (ErrorCode::ReadOnly | ErrorCode::CannotOpen, _) => Self::ReadOnly(said),
            (ErrorCode::DatabaseBusy, _) => Self::InUse,
            _ => Self::Sqlite(error),
        }
    }
}

impl From<Error> for HostError {
    fn from(error: Error) -> Self {
        Self::hinted(error)
    }
}

impl Hinted for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Missing { .. } => "run `sprag init` to make one",
            Self::NotEmpty { .. } => "give a new or empty folder for the store",
            Self::Occupied { .. } => {
                "give `--replace` to set aside the store that is there, or name another folder with `--store`"
            }
            Self::NotABackup { .. } => "give a file that `sprag backup` wrote",
            Self::SignedOnly { .. } => "make the change where they are signed, and `sprag pull` it",
            Self::Newer { .. } => "upgrade Sprag",
            Self::Damaged { .. } => "run `sprag verify`, or restore a backup",
            Self::DamagedCache { .. } => "`sprag gc` clears it",
            Self::Full { .. } => "the store is intact, so free some space and run the command again",
            Self::ReadOnly { .. } => "check its permissions, or work on a copy",
            Self::InUse { .. } => "stop it, and try again",
            Self::CannotMake { .. } => "name another folder with `--store`",
            Self::UnknownEpisode { nearest, .. } => &did_you_mean(nearest, "`sprag episodes` lists them"),
            Self::Host(error) => return error.hint(),
            _ => return None,
        };
        Some(hint.to_owned())
    }
}
