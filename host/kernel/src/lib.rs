//! The envelope: outer limits on any sequence of actions.
