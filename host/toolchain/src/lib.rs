//! Builds Sprag modules from source.
