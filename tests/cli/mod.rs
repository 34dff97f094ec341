//! The commands, as a user runs them.

pub mod airline;
mod authoring;
mod building;
mod corpus;
mod durability;
mod inherited;
mod manual;
mod native;
mod operator;
mod proposer;
mod shortcuts;
mod story;
mod workspaces;
