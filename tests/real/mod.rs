//! Verdicts on the real bytes, folder and time.
