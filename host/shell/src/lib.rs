//! What a tool call runs, reads and writes.
