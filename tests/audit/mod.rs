//! The report and the review loop.

mod browser;
mod report;
mod report_use;
mod review;
mod stats;
