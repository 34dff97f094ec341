//! Python rules, checkers and checker scripts, in the real interpreter.

mod airline;
mod faults;
mod gate;
mod graders;
mod interpreter;
mod rig;
mod rules;
mod scripts;
