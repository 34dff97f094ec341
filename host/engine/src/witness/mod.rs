//! The search for a witness: an input that the old version of a module stops and the new one lets through.
