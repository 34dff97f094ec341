//! Runs the shipped transitions on named inputs, over symbols or numbers, whole or sabotaged.

use super::symbolic::{Symbolic, Term, Values};
use crate::domain::{Check, Concrete, Domain};
use crate::step::{
    Cells, Charge, Demand, Ending, Flag, FlagEnd, FlagUse, Growth, Limits, Reach, Totals, finish, step,
};

/// Where a run takes its inputs and leaves its outputs.
pub trait Ports<D: Domain> {
    fn word(&mut self, d: &mut D, name: &str) -> D::Word;
    fn truth(&mut self, d: &mut D, name: &str) -> D::Bool;
    fn put_word(&mut self, d: &mut D, name: &str, value: D::Word);
    fn put_truth(&mut self, d: &mut D, name: &str, value: D::Bool);
}

/// Free inputs.
pub struct Any;

impl Ports<Symbolic> for Any {
    fn word(&mut self, d: &mut Symbolic, name: &str) -> Term {
        d.input("Int", name)
    }

    fn truth(&mut self, d: &mut Symbolic, name: &str) -> Term {
        d.input("Bool", name)
    }

    fn put_word(&mut self, d: &mut Symbolic, name: &str, value: Term) {
        d.output("Int", name, value);
    }

    fn put_truth(&mut self, d: &mut Symbolic, name: &str, value: Term) {
        d.output("Bool", name, value);
    }
}

impl Ports<Concrete> for Values {
    fn word(&mut self, _: &mut Concrete, name: &str) -> u64 {
        self[name]
    }

    fn truth(&mut self, _: &mut Concrete, name: &str) -> bool {
        self[name] == 1
    }

    fn put_word(&mut self, _: &mut Concrete, name: &str, value: u64) {
        self.insert(name.into(), value);
    }

    fn put_truth(&mut self, _: &mut Concrete, name: &str, value: bool) {
        self.insert(name.into(), value.into());
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sabotage {
    None,
    /// The guard with this number always passes, or the sum with this number adds nothing.
    Remove(usize),
    DenyAll,
}

/// A domain that tampers with the kernel from outside, so that the kernel needs no switch for it.
struct Saboteur<'a, D> {
    inner: &'a mut D,
    sabotage: Sabotage,
    sites: usize,
}

impl<D: Domain> Saboteur<'_, D> {
    fn strikes(&mut self) -> bool {
        self.sites += 1;
        self.sabotage == Sabotage::Remove(self.sites - 1)
    }

    fn constant(&mut self, value: bool) -> D::Bool {
        let (one, other) = (self.word(1), self.word(value.into()));
        self.at_most(one, other)
    }
}

impl<D: Domain> Domain for Saboteur<'_, D> {
    type Word = D::Word;
    type Bool = D::Bool;

    fn word(&mut self, value: u64) -> D::Word {
        self.inner.word(value)
    }

    fn and(&mut self, a: D::Bool, b: D::Bool) -> D::Bool {
        self.inner.and(a, b)
    }

    fn or(&mut self, a: D::Bool, b: D::Bool) -> D::Bool {
        self.inner.or(a, b)
    }

    fn not(&mut self, a: D::Bool) -> D::Bool {
        self.inner.not(a)
    }

    fn at_most(&mut self, a: D::Word, b: D::Word) -> D::Bool {
        self.inner.at_most(a, b)
    }

    fn add(&mut self, a: D::Word, b: D::Word) -> D::Word {
        if self.strikes() { a } else { self.inner.add(a, b) }
    }

    fn sub(&mut self, a: D::Word, b: D::Word) -> D::Word {
        self.inner.sub(a, b)
    }

    fn select(&mut self, condition: D::Bool, then: D::Word, otherwise: D::Word) -> D::Word {
        self.inner.select(condition, then, otherwise)
    }

    fn check(&mut self, check: Check, holds: D::Bool) -> D::Bool {
        match (self.strikes(), self.sabotage) {
            (true, _) => self.constant(true),
            (_, Sabotage::DenyAll) => self.constant(false),
            _ => self.inner.check(check, holds),
        }
    }

    fn given(&mut self, holds: D::Bool) -> D::Bool {
        if self.strikes() { self.constant(true) } else { self.inner.given(holds) }
    }
}

/// Runs `step` and `finish`, each from the same state, on an action with `width` paths, hosts,
/// quantities and flags. Returns the number of sites that [`Sabotage::Remove`] can strike.
pub fn run<D: Domain>(d: &mut D, ports: &mut impl Ports<D>, width: usize, sabotage: Sabotage) -> usize {
    macro_rules! word {
        ($($name:tt)+) => { ports.word(d, &format!($($name)+)) };
    }
    macro_rules! truth {
        ($($name:tt)+) => { ports.truth(d, &format!($($name)+)) };
    }
    macro_rules! each {
        ($i:ident => $item:expr) => {
            (0..width).map(|$i| $item).collect::<Vec<_>>()
        };
    }
    let limits = Limits {
        steps: word!("limit.steps"),
        bytes: word!("limit.bytes"),
        accesses: word!("limit.accesses"),
        hosts: word!("limit.hosts"),
        tree: word!("limit.tree"),
    };
    let mut state = Cells {
        totals: Totals {
            steps: word!("steps"),
            bytes: word!("bytes"),
            hosts: word!("hosts"),
            writers: word!("writers"),
            reserved: word!("reserved"),
        },
        accesses: each!(i => word!("accesses{i}")),
        contacted: each!(i => truth!("contacted{i}")),
        spent: each!(i => word!("spent{i}")),
        flags: each!(i => Flag {
            known: truth!("known{i}"), running: word!("running{i}"), ended: word!("ended{i}"),
        }),
    };
    let action = Demand {
        granted: truth!("granted"),
        understood: truth!("understood"),
        reach: each!(i => Reach { listed: truth!("listed{i}"), frozen: truth!("frozen{i}") }),
        bytes: word!("call.bytes"),
        charges: each!(i => Charge { amount: word!("amount{i}"), limit: word!("limit.quantity{i}") }),
        flags: each!(i => FlagUse {
            needs: truth!("needs{i}"), drops: truth!("drops{i}"), drops_first: truth!("drops-first{i}"),
        }),
    };
    let growth = Growth {
        writes: truth!("writes"),
        size: word!("size"),
        tree: word!("tree"),
        replaced: word!("replaced"),
    };
    let ending = Ending {
        succeeded: truth!("end.succeeded"),
        began: word!("end.began"),
        writes: truth!("end.writes"),
        size: word!("end.size"),
    };
    let ends = each!(i => FlagEnd { raises: truth!("end.raises{i}"), drops: truth!("end.drops{i}") });

    let (mut totals, mut flags) = (state.totals, state.flags.clone());
    let mut saboteur = Saboteur { inner: d, sabotage, sites: 0 };
    let allowed = step(&mut saboteur, &limits, &mut state, &action, &growth);
    finish(&mut saboteur, &mut totals, flags.iter_mut().zip(ends), &ending);
    let sites = saboteur.sites;

    ports.put_truth(d, "allowed", allowed);
    for i in 0..width {
        ports.put_word(d, &format!("accesses{i}.step"), state.accesses[i]);
        ports.put_truth(d, &format!("contacted{i}.step"), state.contacted[i]);
        ports.put_word(d, &format!("spent{i}.step"), state.spent[i]);
    }
    for (after, totals, flags) in [("step", state.totals, state.flags), ("finish", totals, flags)] {
        let Totals { steps, bytes, hosts, writers, reserved } = totals;
        let names = ["steps", "bytes", "hosts", "writers", "reserved"];
        for (name, value) in names.into_iter().zip([steps, bytes, hosts, writers, reserved]) {
            ports.put_word(d, &format!("{name}.{after}"), value);
        }
        for (i, flag) in flags.into_iter().enumerate() {
            ports.put_truth(d, &format!("known{i}.{after}"), flag.known);
            ports.put_word(d, &format!("running{i}.{after}"), flag.running);
            ports.put_word(d, &format!("ended{i}.{after}"), flag.ended);
        }
    }
    sites
}
