//! Rules made from a command line, without code.
