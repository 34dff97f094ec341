//! The starter rules and checkers.
