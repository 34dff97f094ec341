//! Python rules and checker scripts.
