//! Text, re-runs and held-out tasks.
