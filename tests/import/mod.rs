//! Importing, through the command.
