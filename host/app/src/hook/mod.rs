//! What each event of an agent host does.
