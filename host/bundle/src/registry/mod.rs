//! A small blocking client of the OCI distribution API: manifests and blobs of one repository.

mod challenge;
mod client;
mod credentials;
mod reference;
mod session;

use std::path::PathBuf;

pub use client::{MANIFEST_TYPE, MAX_MANIFEST_BYTES, Repository};
pub use reference::Reference;

/// How registries may be reached.
#[derive(Clone, Debug, Default)]
pub struct Access {
    /// Allow plain HTTP beyond loopback.
    pub plain_http: bool,
    /// Docker's `config.json`, which need not exist.
    pub docker_config: Option<PathBuf>,
    pub proxy: Option<String>,
    /// The hosts that are reached without the proxy, in the form of `NO_PROXY`.
    pub no_proxy: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{text}` is not a reference such as `registry.example.org/team/rules:prod`: {cause}")]
    Reference { text: String, cause: String },
    #[error("`{0}` is plain HTTP, which others can read and change; use HTTPS, or give `--plain-http`")]
    PlainHttp(String),
    #[error("cannot reach `{host}`: {cause}; check the address and the network, and try again")]
    Unreachable { host: String, cause: String },
    #[error(
        "`{host}` refused access ({said}); log in with `docker login {host}`, as a user who may {wanted}"
    )]
    Denied { host: String, said: String, wanted: &'static str },
    #[error("the registry has no {what} ({said}); check the name, or push it first")]
    NotFound { what: String, said: String },
    #[error("`{host}` refused the request ({said}); try again, or ask whoever runs it")]
    Refused { host: String, said: String },
    #[error("the download from `{host}` was cut off ({cause}); try again")]
    CutOff { host: String, cause: std::io::Error },
    #[error("`{host}` {fault}")]
    Misbehaved { host: String, fault: String },
    #[error("cannot get credentials from `{from}`: {cause}")]
    Credentials { from: String, cause: String },
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
