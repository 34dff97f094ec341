//! The Model Context Protocol over standard streams.
