//! Tracked files.
