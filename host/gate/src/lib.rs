//! Sprag's admission decision, as a pure function.
