//! Turns failures into notices, and trials into decisions. All of it is pure.
//!
//! An episode shows [`Sign`]s, and those with one [`Cause`] make a [`Notice`]. A module that the gate
//! leaves pending can go on [`Trial`], where live episodes add to a [`Score`] until it has an [`End`].

mod course;
mod notice;
mod sign;
mod trial;

pub use crate::stats::Arm;
pub use course::Course;
pub use notice::{Cause, Notice, Occurrence, Repair, State, Trouble, gather};
pub use sign::{Sign, denials, outcome};
pub use trial::{End, Score, Trial, Unfit, fitness};
