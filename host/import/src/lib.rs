//! Readers for agent transcripts.
