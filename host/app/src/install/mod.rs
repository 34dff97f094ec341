//! Installing hooks, and checking that they work.
