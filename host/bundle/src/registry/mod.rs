//! A small blocking client of the OCI distribution API: manifests and blobs of one repository.

mod challenge;
mod client;
mod credentials;
mod reference;
mod retry;
mod session;

use std::path::PathBuf;
use std::time::Duration;

use sprag_model::{Digest, Hinted};

pub use client::{MANIFEST_TYPE, MAX_MANIFEST_BYTES, Repository};
pub use reference::Reference;
pub use sprag_web::Proxy;

/// How registries may be reached.
#[derive(Clone, Debug, Default)]
pub struct Access {
    /// Allow plain HTTP beyond loopback.
    pub plain_http: bool,
    /// Docker's `config.json`, which need not exist.
    pub docker_config: Option<PathBuf>,
    pub proxy: Proxy,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{text}` is not a reference such as `registry.example.org/team/rules:prod`: {cause}")]
    Reference { text: String, cause: String },
    #[error("`{0}` is plain HTTP, which others can read and change")]
    PlainHttp(String),
    #[error("cannot reach `{host}`: {cause}")]
    Unreachable { host: String, cause: String },
    #[error("`{host}` refused access ({said})")]
    Denied { host: String, said: String, wanted: &'static str },
    #[error("the registry has no {what} ({said})")]
    NotFound { what: String, said: String },
    /// It still answered 429 or 5xx when the retries ran out, or it asked for too long a pause.
    #[error("`{host}` is busy or down ({said})")]
    Busy { host: String, said: String, asked_pause: Option<Duration> },
    #[error("`{host}` refused the request ({said})")]
    Refused { host: String, said: String },
    #[error("the download from `{host}` was cut off ({cause})")]
    CutOff { host: String, cause: std::io::Error },
    #[error("`{host}` sent other bytes than those of {wanted}")]
    WrongContent { host: String, wanted: Digest },
    #[error("`{host}` {fault}")]
    Misbehaved { host: String, fault: String },
    #[error("cannot get credentials from `{from}`: {cause}")]
    Credentials { from: String, cause: String },
}

impl Hinted for Error {
    fn hint(&self) -> Option<String> {
        Some(match self {
            Self::Reference { .. } => return None,
            Self::PlainHttp(_) => "use HTTPS, or give `--plain-http`".into(),
            Self::Unreachable { .. } => "check the address and the network, and try again".into(),
            Self::Denied { host, wanted, .. } => {
                format!("log in with `docker login {host}`, as a user who may {wanted}")
            }
            Self::NotFound { .. } => "check the name, or push it first".into(),
            Self::Busy { asked_pause: Some(pause), .. } if pause.as_secs() > 1 => {
                format!("try again in {} seconds", pause.as_secs())
            }
            Self::Busy { .. } => "try again later".into(),
            Self::Refused { .. } | Self::Misbehaved { .. } => "ask whoever runs the registry".into(),
            Self::CutOff { .. } => "try again".into(),
            Self::WrongContent { .. } => "push it again".into(),
            Self::Credentials { .. } => "check that `docker login` works for this registry".into(),
        })
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
