//! The report and the review loop.

mod browser;
mod report;
mod review;
