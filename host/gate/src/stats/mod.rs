//! The statistics behind re-runs, trials and comparisons. All of it is pure, and a function of counts.
//!
//! Both sequential tests are bets against "the edit does nothing". Such a bet multiplies its stake
//! by 20 with a chance of at most 1 in 20, however long it runs and however often it is looked at
//! (Ville's inequality).

#![expect(clippy::indexing_slicing, reason = "each index is in range by how its table was made")]

mod compare;
mod pairs;
mod trial;

pub use compare::{Interval, bootstrap, mcnemar, pass_hat, upper_bound};
pub use pairs::{Pair, Pairs};
pub use trial::{Arm, Table, Verdict};

/// One over the chance that an edit which does nothing is found to help.
const ODDS: u32 = 20;
