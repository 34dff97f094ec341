//! The importers through their public interface. Every transcript written here is synthetic.

mod own_format;
mod recorded;
mod support;
