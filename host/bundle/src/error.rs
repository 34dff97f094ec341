use sprag_model::HostError;

use crate::FORMAT;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "it is not an Ed25519 {0} key in PEM form; `sprag key new k` writes a private `k` and a public `k.pub`"
    )]
    NotAKey(&'static str),
    #[error("it is not a Sprag bundle; `sprag export` makes one")]
    NotABundle,
    #[error("it was damaged or altered: {0}; fetch it again")]
    Altered(String),
    #[error(
        "it holds `{0}`, and a bundle holds only plain files that are named by their digest; export it again"
    )]
    Stray(String),
    #[error("{what} is over the limit of {} MiB; ship fewer or smaller modules", limit >> 20)]
    TooLarge { what: String, limit: u64 },
    #[error("it has format {0}, and this Sprag reads format {FORMAT}; upgrade Sprag")]
    Newer(u32),
    #[error("no trusted key signed it, only {}; give the signer's public key with `--trust`", .0.join(" and "))]
    Untrusted(Vec<String>),
    #[error(
        "it belongs to another project, {theirs}, and this store follows {ours}; to change over, give `--project {theirs}`"
    )]
    OtherProject { ours: String, theirs: String },
    #[error(
        "its generation, {offered}, is older than generation {seen}, which this store has had; to go back, run `sprag rollback` at the source and ship the new generation"
    )]
    Older { offered: u64, seen: u64 },
    #[error("this store has had another generation {0}; make a newer generation at the source and ship that")]
    Forked(u64),
    #[error(
        "it changes the envelope in a way that needs this store's operator; to agree, give `--accept-envelope {token}`\n\n{change}"
    )]
    Wider { token: String, change: String },
    #[error(
        "`{0}` does not describe itself as the signed record does; export it again with this version of Sprag"
    )]
    Misdescribed(String),
    #[error("the log holds no decision on `{0}` to attest; put it in force with `sprag promote`")]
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
