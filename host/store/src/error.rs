use std::path::{Path, PathBuf};

use rusqlite::{ErrorCode, ffi};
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
    #[error("the store's cache of verdicts is damaged ({0}); `sprag gc` clears it")]
    DamagedCache(String),
    #[error(
        "the disk is full or refused a write ({0}); the store is intact, so free some space and run the command again"
    )]
    Full(String),
    #[error(
        "cannot write in the store's folder ({0}), which even reading needs; check its permissions, or work on a copy"
    )]
    ReadOnly(String),
    #[error("another command is using the store; stop it, and try again")]
    InUse,
    #[error("no episode is named `{name}`; {}", match nearest {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => "`sprag episodes` lists them".to_owned(),
    })]
    UnknownEpisode { name: String, nearest: Option<String> },
    #[error("there is no generation {number}; the newest is {newest}")]
    UnknownGeneration { number: u64, newest: u64 },
    #[error("cannot make `{path}`: {cause}; name another folder with `--store`")]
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
        Self::other(error)
    }
}
