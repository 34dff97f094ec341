//! Tracked test suites.
