//! The coding agents that Sprag works with.
