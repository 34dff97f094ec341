//! The report and the review loop.
