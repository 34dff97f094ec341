//! Each agent host, through sample payloads.
