//! Replay in parts that other machines can do.
