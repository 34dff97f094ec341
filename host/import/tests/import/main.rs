//! The importers through their public interface. Every transcript written here is synthetic.

mod bad_input;
mod benchmarks;
mod hosts;
mod labels;
mod own_format;
mod recorded;
mod support;
