//! The operator's authority, as a value.

use sprag_store::Actor;

/// Proof that the caller acts for the operator. Every operation that bypasses the gate, changes what it
/// rests on or shows held-out tasks takes one, so code that works for a proposer cannot reach them.
#[derive(Clone, Copy, Debug)]
pub struct Operator(());

impl Operator {
    /// None for the proposer. There is no other way to make one.
    pub fn of(actor: Actor) -> Option<Self> {
        (actor == Actor::Operator).then_some(Self(()))
    }
}
