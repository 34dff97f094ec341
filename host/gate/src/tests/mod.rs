//! One test for each row of the outcome tables and each clause of the decision.

mod checkers;
mod decisions;
mod no_weaker;
mod reruns;
mod rules;

use sprag_model::{Annotations, Fault, FaultKind, Fraction, Label, Level, Mark, Score, Stop};

use crate::*;

const PASS: Option<Label> = Some(Label::Pass);
const FAIL: Option<Label> = Some(Label::Fail);

fn fault() -> Stop {
    Fault { kind: FaultKind::Fuel, message: "out of fuel".into() }.into()
}

fn uncaptured() -> Stop {
    Stop::Uncaptured("a.txt".into())
}

fn score(value: f64) -> Result<Score, Stop> {
    Ok(Score { value: Fraction::new(value), reason: String::new() })
}

fn abstain() -> Result<Score, Stop> {
    Ok(Score::default())
}

/// The checker `c`, which gives `recorded` and, with the blocks removed, `counterfactual`.
fn finding(recorded: Result<Score, Stop>, counterfactual: Option<Result<Score, Stop>>) -> Finding {
    Finding { checker: "c".into(), recorded, counterfactual, read_workspace: false }
}

fn noted(label: Option<Label>, marks: &[(u32, Mark)]) -> Annotations {
    Annotations { label, marks: marks.iter().copied().collect() }
}
