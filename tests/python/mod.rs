//! Python rules, checkers and checker scripts, in the real interpreter.

mod airline;
mod cache;
mod faults;
mod gate;
mod graders;
mod grading;
mod interpreter;
mod packages;
mod rewinding;
mod rig;
mod rules;
mod scripts;
mod time;
