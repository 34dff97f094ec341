//! Redaction as the store's settings and secret have it.

use std::borrow::Cow;
use std::sync::Arc;

use sprag_files::Policy;
use sprag_import::redact::Redactor;

use crate::{Engine, Result};

impl Engine {
    /// None for a store that does not redact.
    pub(crate) fn redactor(&self) -> Result<Option<Redactor>> {
        let key = self.settings()?.redact.then(|| self.store.secret()).transpose()?;
        Ok(key.map(|key| Redactor::new(&key)))
    }
}

/// How a workspace is captured. Text has its secrets replaced. A binary file would not survive that,
/// so one that holds a secret is left out.
pub fn capture_policy(redactor: Option<Arc<Redactor>>) -> Policy {
    let Some(redactor) = redactor else { return Policy::default() };
    let rewrite = move |_path: &str, content: Vec<u8>| {
        let text = String::from_utf8_lossy(&content);
        match (redactor.text(&text), &text) {
            (Cow::Borrowed(_), _) => Some(content),
            (Cow::Owned(redacted), Cow::Borrowed(_)) => Some(redacted.into_bytes()),
            (Cow::Owned(_), Cow::Owned(_)) => None,
        }
    };
    Policy { rewrite: Some(Arc::new(rewrite)), ..Policy::default() }
}
