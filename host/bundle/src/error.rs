use sprag_model::{Hinted, HostError};

use crate::FORMAT;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is not an Ed25519 {0} key in PEM form")]
    NotAKey(&'static str),
    #[error("it is not a Sprag bundle")]
    NotABundle,
    #[error("it was damaged or altered: {0}")]
    Altered(String),
    #[error("it holds `{0}`, and a bundle holds only plain files that are named by their digest")]
    Stray(String),
    #[error("{what} is over the limit of {} MiB", limit >> 20)]
    TooLarge { what: String, limit: u64 },
    #[error("it has format {0}, and this Sprag reads format {FORMAT}")]
    Newer(u32),
    #[error("no trusted key signed it, only {}", .0.join(" and "))]
    Untrusted(Vec<String>),
    #[error("it belongs to another project, {theirs}, and this store follows {ours}")]
    OtherProject { ours: String, theirs: String },
    #[error("its generation, {offered}, is older than generation {seen}, which this store has had")]
    Older { offered: u64, seen: u64 },
    #[error("this store has had another generation {0}")]
    Forked(u64),
    #[error("it changes the envelope in a way that needs this store's operator")]
    Wider { token: String, change: String },
    #[error("`{0}` does not describe itself as the signed record does")]
    Misdescribed(String),
    #[error("the log holds no decision on `{0}` to attest")]
    Unattested(String),
    #[error(transparent)]
    Registry(#[from] crate::registry::Error),
    #[error(transparent)]
    Store(#[from] sprag_store::Error),
    #[error(transparent)]
    Engine(#[from] sprag_engine::Error),
    #[error(transparent)]
    Host(#[from] HostError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Hinted for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::TooLarge { .. } => "ship fewer or smaller modules",
            Self::Untrusted { .. } => "give the signer's public key with `--trust`",
            Self::OtherProject { theirs, .. } => &format!("to change over, give `--project {theirs}`"),
            Self::Wider { token, change } => {
                &format!("to agree, give `--accept-envelope {token}`\n\n{change}")
            }
            Self::NotAKey { .. } => "`sprag key new k` writes a private `k` and a public `k.pub`",
            Self::NotABundle { .. } => "`sprag export` makes one",
            Self::Altered { .. } => "fetch it again",
            Self::Stray { .. } => "export it again",
            Self::Newer { .. } => "upgrade Sprag",
            Self::Older { .. } => {
                "to go back, run `sprag rollback` at the source and ship the new generation"
            }
            Self::Forked { .. } => "make a newer generation at the source and ship that",
            Self::Misdescribed { .. } => "export it again with this version of Sprag",
            Self::Unattested { .. } => "put it in force with `sprag promote`",
            Self::Registry(error) => return error.hint(),
            Self::Store(error) => return error.hint(),
            Self::Engine(error) => return error.hint(),
            Self::Host(error) => return error.hint(),

            _ => return None,
        };
        Some(hint.to_owned())
    }
}
