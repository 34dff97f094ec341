//! The values that the kernel computes with.
//!
//! A domain's truth values are opaque, so the kernel cannot branch on them. Running it once over
//! symbols therefore yields a formula that covers every run over numbers.

/// One reason for which the kernel refuses. An index is a position in the action's own lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Check {
    Granted,
    Understood,
    Listed(usize),
    Unfrozen(usize),
    Steps,
    Bytes,
    Accesses(usize),
    Hosts,
    Quantity(usize),
    Tree,
    Known(usize),
    Undisturbed(usize),
}

pub(crate) trait Domain {
    /// An unsigned 64-bit integer.
    type Word: Copy;
    type Bool: Copy;

    fn word(&mut self, value: u64) -> Self::Word;
    fn and(&mut self, a: Self::Bool, b: Self::Bool) -> Self::Bool;
    fn or(&mut self, a: Self::Bool, b: Self::Bool) -> Self::Bool;
    fn not(&mut self, a: Self::Bool) -> Self::Bool;
    fn at_most(&mut self, a: Self::Word, b: Self::Word) -> Self::Bool;
    /// Wraps, so that the proof has to show that it never does.
    fn add(&mut self, a: Self::Word, b: Self::Word) -> Self::Word;
    /// Stops at zero.
    fn sub(&mut self, a: Self::Word, b: Self::Word) -> Self::Word;
    fn select(&mut self, condition: Self::Bool, then: Self::Word, otherwise: Self::Word) -> Self::Word;

    /// Returns `holds`, without which the action is refused.
    fn check(&mut self, _: Check, holds: Self::Bool) -> Self::Bool {
        holds
    }

    /// Returns `holds`, without which the kernel gives the agent no credit for something.
    fn given(&mut self, holds: Self::Bool) -> Self::Bool {
        holds
    }
}

/// The domain that ships.
#[derive(Default)]
pub(crate) struct Concrete {
    /// The first check that failed. It words the refusal and has no part in the decision.
    pub failed: Option<Check>,
}

impl Domain for Concrete {
    type Word = u64;
    type Bool = bool;

    fn word(&mut self, value: u64) -> u64 {
        value
    }

    fn and(&mut self, a: bool, b: bool) -> bool {
        a && b
    }

    fn or(&mut self, a: bool, b: bool) -> bool {
        a || b
    }

    fn not(&mut self, a: bool) -> bool {
        !a
    }

    fn at_most(&mut self, a: u64, b: u64) -> bool {
        a <= b
    }

    fn add(&mut self, a: u64, b: u64) -> u64 {
        a.wrapping_add(b)
    }

    fn sub(&mut self, a: u64, b: u64) -> u64 {
        a.saturating_sub(b)
    }

    fn select(&mut self, condition: bool, then: u64, otherwise: u64) -> u64 {
        if condition { then } else { otherwise }
    }

    fn check(&mut self, check: Check, holds: bool) -> bool {
        if !holds {
            self.failed.get_or_insert(check);
        }
        holds
    }
}
