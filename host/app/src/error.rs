//! What went wrong, as a person or a program is told it: the kind, the cause and the next step, each apart.

use serde::Serialize;
use sprag_model::{Hinted, HostError, keywords};

/// Sprag will not do what was asked, and can say what would work.
#[derive(Debug, thiserror::Error)]
#[error("{what}")]
pub struct Refusal {
    what: String,
    hint: String,
}

impl Refusal {
    pub fn new(what: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { what: what.into(), hint: hint.into() }
    }
}

impl Hinted for Refusal {
    fn hint(&self) -> Option<String> {
        Some(self.hint.clone())
    }
}

/// A [`Refusal`] from two format strings, with a `;` between them.
#[macro_export]
macro_rules! refusal {
    ($($what:expr),+; $($hint:expr),+) => {
        $crate::Refusal::new(format!($($what),+), format!($($hint),+))
    };
}

keywords! {
    pub enum FailureKind {
        /// What was asked for cannot be done as it stands.
        Request = "request",
        Store = "store",
        Bundle = "bundle",
        /// Sprag or the machine failed.
        System = "system",
    }
}

#[derive(Debug, Serialize)]
pub struct Failure {
    pub kind: FailureKind,
    /// What could not be done, and each error behind that.
    pub cause: String,
    pub hint: Option<String>,
}

impl Failure {
    pub fn of(error: &anyhow::Error) -> Self {
        use FailureKind::{Bundle, Request, Store, System};
        fn hint<E: Hinted + std::fmt::Debug + Send + Sync + 'static>(
            error: &anyhow::Error,
        ) -> Option<Option<String>> {
            error.downcast_ref::<E>().map(E::hint)
        }
        let of_engine = match error.downcast_ref() {
            Some(sprag_engine::Error::Host(_)) => System,
            Some(sprag_engine::Error::Store(_)) => Store,
            _ => Request,
        };
        let known = [
            (Request, hint::<Refusal>(error)),
            (Store, hint::<sprag_store::Error>(error)),
            (of_engine, hint::<sprag_engine::Error>(error)),
            (Request, hint::<sprag_engine::shard::Error>(error)),
            (Bundle, hint::<sprag_bundle::Error>(error)),
            (Bundle, hint::<sprag_bundle::registry::Error>(error)),
            (System, hint::<sprag_live::Error>(error)),
            (System, hint::<sprag_serve::Error>(error)),
            (System, hint::<sprag_confine::Error>(error)),
            (System, hint::<HostError>(error)),
            (System, error.is::<std::io::Error>().then_some(None)),
        ];
        let (kind, hint) =
            known.into_iter().find_map(|(kind, hint)| Some((kind, hint?))).unwrap_or((Request, None));
        // An error that quotes its cause is not followed by that cause again.
        let causes = error.chain().skip(1).map(ToString::to_string);
        let cause = causes.fold(error.to_string(), |said, cause| {
            if said.contains(&cause) { said } else { format!("{said}: {cause}") }
        });
        Self { kind, cause, hint }
    }
}

/// The cause and the next step, on one line.
pub fn explain(error: &anyhow::Error) -> String {
    let Failure { cause, hint, .. } = Failure::of(error);
    hint.map_or_else(|| cause.clone(), |hint| format!("{cause}; {hint}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kind_and_the_hint_survive_added_context() {
        let error =
            anyhow::Error::from(sprag_engine::Error::from(sprag_store::Error::InUse)).context("cannot pull");
        let Failure { kind, cause, hint } = Failure::of(&error);
        assert_eq!((kind, &*cause), (FailureKind::Store, "cannot pull: another command is using the store"));
        assert_eq!(hint.as_deref(), Some("stop it, and try again"));
    }
}
