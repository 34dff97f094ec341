//! The domain that prints SMT-LIB, and the solvers that read it.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{ErrorKind, Write as _};
use std::process::{Command, Stdio};

use crate::domain::Domain;

/// A word is an integer held to 64 bits, with its wrapping spelt out.
const MODULUS: u128 = 1 << 64;

/// The number of a definition in the script.
#[derive(Clone, Copy)]
pub struct Term(usize);

impl std::fmt::Display for Term {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "t{}", self.0)
    }
}

#[derive(Default)]
pub struct Symbolic {
    pub script: String,
    /// The inputs and outputs, whose values make up a counterexample.
    pub names: Vec<String>,
    terms: usize,
}

impl Symbolic {
    pub fn define(&mut self, sort: &str, body: String) -> Term {
        self.terms += 1;
        let term = Term(self.terms);
        writeln!(self.script, "(define-fun {term} () {sort} {body})").unwrap();
        term
    }

    pub fn input(&mut self, sort: &str, name: &str) -> Term {
        writeln!(self.script, "(declare-const {name} {sort})").unwrap();
        if sort == "Int" {
            writeln!(self.script, "(assert (and (<= 0 {name}) (< {name} {MODULUS})))").unwrap();
        }
        self.names.push(name.into());
        self.define(sort, name.into())
    }

    pub fn output(&mut self, sort: &str, name: &str, term: Term) {
        writeln!(self.script, "(declare-const {name} {sort}) (assert (= {name} {term}))").unwrap();
        self.names.push(name.into());
    }
}

impl Domain for Symbolic {
    type Word = Term;
    type Bool = Term;

    fn word(&mut self, value: u64) -> Term {
        self.define("Int", value.to_string())
    }

    fn and(&mut self, a: Term, b: Term) -> Term {
        self.define("Bool", format!("(and {a} {b})"))
    }

    fn or(&mut self, a: Term, b: Term) -> Term {
        self.define("Bool", format!("(or {a} {b})"))
    }

    fn not(&mut self, a: Term) -> Term {
        self.define("Bool", format!("(not {a})"))
    }

    fn at_most(&mut self, a: Term, b: Term) -> Term {
        self.define("Bool", format!("(<= {a} {b})"))
    }

    fn add(&mut self, a: Term, b: Term) -> Term {
        self.define("Int", format!("(ite (< (+ {a} {b}) {MODULUS}) (+ {a} {b}) (- (+ {a} {b}) {MODULUS}))"))
    }

    fn sub(&mut self, a: Term, b: Term) -> Term {
        self.define("Int", format!("(ite (<= {b} {a}) (- {a} {b}) 0)"))
    }

    fn select(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        self.define("Int", format!("(ite {condition} {then} {otherwise})"))
    }
}

/// Values by name. A truth value is 0 or 1.
pub type Values = BTreeMap<String, u64>;

pub struct Solver {
    pub program: &'static str,
    arguments: &'static [&'static str],
}

static SOLVERS: [Solver; 2] = [
    Solver { program: "z3", arguments: &["-in", "-T:120"] },
    Solver { program: "cvc5", arguments: &["--lang=smt2", "--tlimit=120000"] },
];

/// Both solvers, or none where one is missing and this is not CI.
pub fn solvers() -> &'static [Solver] {
    for solver in &SOLVERS {
        let found = Command::new(solver.program).arg("--version").output();
        if found.is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            assert!(std::env::var_os("CI").is_none(), "the proof needs `{}`", solver.program);
            writeln!(std::io::stderr(), "skipped: the kernel's proof needs `{}`", solver.program).unwrap();
            return &[];
        }
    }
    &SOLVERS
}

impl Solver {
    /// The values of `names` that make `formula` true, if any do. Any answer but yes or no panics.
    pub fn satisfy(&self, script: &str, formula: &str, names: &[String]) -> Option<Values> {
        let mut child = Command::new(self.program)
            .args(self.arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let query = format!(
            "(set-option :produce-models true) (set-logic QF_LIA)\n{script}\n\
             (assert {formula}) (check-sat) (get-value ({}))\n",
            names.join(" ")
        );
        child.stdin.take().unwrap().write_all(query.as_bytes()).unwrap();
        let output = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
        let words: Vec<_> = output.split(['(', ')', ' ', '\n']).filter(|word| !word.is_empty()).collect();
        let value = |text: &str| text.parse().unwrap_or_else(|_| text.parse::<bool>().unwrap().into());
        match words.split_first() {
            Some((&"unsat", _)) => None,
            Some((&"sat", pairs)) => {
                Some(pairs.chunks(2).map(|pair| (pair[0].into(), value(pair[1]))).collect())
            }
            _ => panic!("{} did not decide {formula}: {output}", self.program),
        }
    }
}
