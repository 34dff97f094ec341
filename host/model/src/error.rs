//! A failure of Sprag or of the machine.

use std::error::Error;
use std::fmt::{self, Display};
use std::sync::Arc;

/// An error that knows what the user can do about it. Its own text says only what went wrong.
pub trait Hinted: Display {
    /// The next step, as a clause in lower case.
    fn hint(&self) -> Option<String>;

    /// What went wrong and the next step, for a reader who gets one line.
    fn with_next_step(&self) -> String {
        self.hint().map_or_else(|| self.to_string(), |hint| format!("{self}; {hint}"))
    }
}

/// Sprag or the machine failed. It says nothing about the module, and is never scored or cached.
///
/// It keeps apart what could not be done, the error behind that, and the next step.
#[derive(Clone, Debug)]
pub struct HostError {
    what: Option<String>,
    cause: Option<Arc<dyn Error + Send + Sync>>,
    hint: Option<String>,
}

type Cause = Box<dyn Error + Send + Sync>;

impl HostError {
    /// A failure with no other error behind it.
    pub fn new(what: impl Into<String>) -> Self {
        Self { what: Some(what.into()), cause: None, hint: None }
    }

    /// Another error, which says enough by itself. The hint of a `HostError` is carried over.
    pub fn other(cause: impl Into<Cause>) -> Self {
        let cause = cause.into();
        let hint = cause.downcast_ref::<Self>().and_then(Hinted::hint);
        Self { what: None, cause: Some(cause.into()), hint }
    }

    /// As [`other`](Self::other), for an error that has a hint of its own.
    pub fn hinted(cause: impl Hinted + Into<Cause>) -> Self {
        Self { hint: cause.hint(), ..Self::other(cause) }
    }

    /// `what` could not be done because of `cause`.
    pub fn caused(what: impl Into<String>, cause: impl Into<Cause>) -> Self {
        Self { what: Some(what.into()), ..Self::other(cause) }
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// The errors behind this one, from the nearest to the root.
    pub fn causes(&self) -> impl Iterator<Item = &(dyn Error + 'static)> {
        let first = self.cause.as_deref().map(|cause| cause as &(dyn Error + 'static));
        std::iter::successors(first, |&cause| cause.source())
    }
}

impl Hinted for HostError {
    fn hint(&self) -> Option<String> {
        self.hint.clone()
    }
}

/// The text includes the causes, so [`Error::source`] does not repeat them.
impl Display for HostError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<_> = self.what.iter().cloned().chain(self.causes().map(ToString::to_string)).collect();
        f.write_str(&parts.join(": "))
    }
}

impl Error for HostError {}

impl PartialEq for HostError {
    fn eq(&self, other: &Self) -> bool {
        self.with_next_step() == other.with_next_step()
    }
}

impl Eq for HostError {}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    #[test]
    fn the_cause_and_the_hint_survive_wrapping() {
        let full = HostError::caused("cannot write", io::Error::from(io::ErrorKind::StorageFull));
        let kind = full.causes().find_map(|cause| cause.downcast_ref::<io::Error>()).map(io::Error::kind);
        assert_eq!(kind, Some(io::ErrorKind::StorageFull));

        let outer = HostError::caused("cannot load `r`", full.with_hint("make room"));
        assert_eq!(outer.to_string(), "cannot load `r`: cannot write: no storage space");
        assert_eq!(outer.hint().as_deref(), Some("make room"));
    }
}
