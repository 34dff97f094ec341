//! Sprag's admission decision, as a pure function.
//!
//! Two [`Run`]s of an episode, under the active set and under the set as it would be, give the
//! [`Evidence`]. A [`Policy`] turns that into a [`Case`], and the [`Tally`] of all cases into a [`Decided`].
//! Where recordings cannot settle a case, a [`Plan`] says which tasks to run again, and settles it.

#![cfg_attr(
    not(test),
    deny(clippy::panic, clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing)
)]

mod case;
mod decision;
mod evidence;
pub mod heal;
mod plan;
mod policy;
pub mod probation;
mod proposal;
mod reason;
mod reruns;
mod run;
pub mod stats;
mod tally;

pub use case::{Case, Cause, Outcome};
pub use decision::{Decided, Decision, decide};
pub use evidence::{Baseline, CallChange, Change, Evidence};
pub use plan::{Estimate, Plan, PlannedPair, Subject};
pub use policy::Policy;
pub use proposal::{Author, Proposal, Replaced, Searched};
pub use reason::Reason;
pub use reruns::{Aim, Reruns, Shown, TaskRuns};
pub use run::{Finding, Hit, Run, Trouble, strictest};
pub use tally::{Counts, Reach, Tally};

#[cfg(test)]
mod tests;
