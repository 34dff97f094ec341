//! Tracked files: an agent's edit to one is a proposal.
