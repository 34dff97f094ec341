use std::io;

use sprag_model::{Hinted, HostError, PackError};

/// Sprag could not judge or record. Whoever asked about a call must block it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] sprag_store::Error),
    #[error(transparent)]
    Engine(#[from] sprag_engine::Error),
    #[error(transparent)]
    Host(#[from] HostError),
    #[error("{0}")]
    Pack(#[from] PackError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Takes a file that is not there as none.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

impl Hinted for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Pack { .. } => "start a new session",
            Self::Store(error) => return error.hint(),
            Self::Engine(error) => return error.hint(),
            Self::Host(error) => return error.hint(),
            Self::Io(_) => return None,
        };
        Some(hint.to_owned())
    }
}
