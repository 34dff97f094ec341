//! What rules and checkers answer.

use std::borrow::Cow;

/// A rule's answer. A reason reaches the agent, so say what to do instead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// No objection. This never grants a permission that the agent lacks.
    Allow,
    /// A person must approve the call.
    Ask(String),
    Deny(String),
}

impl Verdict {
    pub fn ask(reason: impl Into<String>) -> Self {
        Self::Ask(reason.into())
    }

    pub fn deny(reason: impl Into<String>) -> Self {
        Self::Deny(reason.into())
    }
}

/// A checker's answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Score {
    value: Option<f64>,
    reason: Cow<'static, str>,
}

impl Score {
    pub const PASS: Self = Self::new(1.0);
    pub const FAIL: Self = Self::new(0.0);
    /// The checker has no opinion on this episode.
    pub const ABSTAIN: Self = Self { value: None, reason: Cow::Borrowed("") };

    /// A score from 0 to 1. Any other number is a fault.
    pub const fn new(value: f64) -> Self {
        Self { value: Some(value), reason: Cow::Borrowed("") }
    }

    /// A score of 0, with the reason.
    pub fn fail(reason: impl Into<String>) -> Self {
        Self::FAIL.because(reason)
    }

    #[must_use]
    pub fn because(self, reason: impl Into<String>) -> Self {
        Self { reason: reason.into().into(), ..self }
    }

    /// None where the checker abstains.
    pub fn value(&self) -> Option<f64> {
        self.value
    }

    pub fn reason(&self) -> &str {
        &self.reason
    }
}
