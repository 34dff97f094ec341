//! The proof of the kernel, by induction against `proof/world.smt2`. See `docs/proof.md`.

mod harness;
mod symbolic;

use harness::{Any, Ports, Sabotage, run};
use symbolic::{Solver, Symbolic, Values, solvers};

use crate::domain::{Concrete, Domain};

const THEOREMS: [&str; 8] = [
    "the-invariant-holds-at-the-start",
    "only-what-is-permitted-is-allowed",
    "all-that-is-permitted-is-allowed",
    "a-refusal-changes-nothing",
    "a-call-keeps-the-invariant",
    "no-write-takes-the-tree-past-its-limit",
    "a-deletion-keeps-the-invariant",
    "a-result-keeps-the-invariant",
];

const POSSIBILITIES: [&str; 3] =
    ["a-first-call-is-allowed", "every-limit-is-reached-exactly", "a-result-raises-a-flag"];

/// Values that make `formula` true of the kernel. They are replayed on the concrete instance, which must
/// compute the same outputs.
fn satisfy(solver: &Solver, width: usize, sabotage: Sabotage, formula: &str) -> Option<Values> {
    let mut kernel = Symbolic::default();
    run(&mut kernel, &mut Any, width, sabotage);
    for line in include_str!("proof/world.smt2").lines() {
        for index in 0..if line.contains('#') { width } else { 1 } {
            kernel.script += &line.replace('#', &index.to_string());
            kernel.script.push('\n');
        }
    }
    let values = solver.satisfy(&kernel.script, formula, &kernel.names)?;
    assert_eq!(replay(&values, width, sabotage), values, "the two instances of the kernel disagree");
    Some(values)
}

fn replay(values: &Values, width: usize, sabotage: Sabotage) -> Values {
    let mut values = values.clone();
    run(&mut Concrete::default(), &mut values, width, sabotage);
    values
}

fn assert_caught(solver: &Solver, sabotage: Sabotage) {
    let found = satisfy(solver, 1, sabotage, &format!("(not (and {}))", THEOREMS.join(" ")));
    let values = found.unwrap_or_else(|| panic!("{} proves the kernel after {sabotage:?}", solver.program));
    assert_ne!(replay(&values, 1, Sabotage::None), values, "the shipped kernel shares the fault");
}

#[test]
fn the_kernel_is_proved() {
    for solver in solvers() {
        for width in 1..=3 {
            for theorem in THEOREMS {
                let counterexample = satisfy(solver, width, Sabotage::None, &format!("(not {theorem})"));
                assert_eq!(counterexample, None, "{} refutes {theorem}", solver.program);
            }
        }
    }
}

#[test]
fn the_theorems_are_not_vacuous() {
    for solver in solvers() {
        for possibility in POSSIBILITIES {
            assert!(satisfy(solver, 2, Sabotage::None, possibility).is_some(), "{possibility}");
        }
    }
}

#[test]
fn removing_any_guard_or_any_spending_fails_the_proof() {
    let sites = run(&mut Symbolic::default(), &mut Any, 1, Sabotage::None);
    assert_eq!(sites, 28, "docs/proof.md gives this number");
    for solver in solvers() {
        (0..sites).for_each(|site| assert_caught(solver, Sabotage::Remove(site)));
    }
}

#[test]
fn denying_everything_fails_the_proof() {
    for solver in solvers() {
        assert_caught(solver, Sabotage::DenyAll);
        assert_eq!(satisfy(solver, 1, Sabotage::DenyAll, POSSIBILITIES[0]), None);
    }
}

/// Applies every operation to every pair of boundary values.
fn apply_operations<D: Domain>(d: &mut D, ports: &mut impl Ports<D>) {
    let edges = [0, 1, 2, u32::MAX.into(), (1 << 63) - 1, 1 << 63, u64::MAX - 1, u64::MAX];
    for (a, b) in edges.into_iter().flat_map(|a| edges.map(|b| (a, b))) {
        let (x, y, one) = (d.word(a), d.word(b), d.word(1));
        let (p, q) = (d.at_most(x, one), d.at_most(y, one));
        for (name, value) in [("add", d.add(x, y)), ("sub", d.sub(x, y)), ("select", d.select(p, x, y))] {
            ports.put_word(d, &format!("{name}.{a}.{b}"), value);
        }
        let truths = [("and", d.and(p, q)), ("or", d.or(p, q)), ("not", d.not(p)), ("le", d.at_most(x, y))];
        for (name, value) in truths {
            ports.put_truth(d, &format!("{name}.{a}.{b}"), value);
        }
    }
}

#[test]
fn each_operation_means_the_same_in_both_domains() {
    let (mut symbolic, mut concrete) = (Symbolic::default(), Values::new());
    apply_operations(&mut symbolic, &mut Any);
    apply_operations(&mut Concrete::default(), &mut concrete);
    for solver in solvers() {
        assert_eq!(solver.satisfy(&symbolic.script, "true", &symbolic.names).as_ref(), Some(&concrete));
    }
}
