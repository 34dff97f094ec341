//! Hooks, recording and tracked files.
