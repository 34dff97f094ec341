//! Guests that misbehave, in the real sandbox. After each, a good rule must still run.

mod answers;
mod bounds;
mod differential;
mod exhaustion;
mod files;
mod generated;
mod isolation;
mod loading;
pub mod rewinding;
pub mod rig;
mod template;
