//! Installed packages, and work that is spread over machines.
