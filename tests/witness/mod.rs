//! The search for witnesses.
