//! Turns failures into notices, and trials into decisions.
