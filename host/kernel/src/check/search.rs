//! Breadth-first search for a shortest sequence of calls that the kernel allows and that reaches a goal.
//!
//! Calls are taken one after another. That loses nothing: overlapping calls only ever leave the kernel
//! with fewer flags. The exception is a goal that is itself another kernel's refusal, which one call
//! that stays running while others come and go is enough to find.
//!
//! The search knows the limits on steps and hosts and ignores the others, so it may find too much but
//! never too little. What it finds is replayed on the kernel.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxBuildHasher;

use super::alphabet::Alphabet;
use crate::envelope::ALL_FALSE;
use crate::pattern::Flags;

type Set<T> = std::collections::HashSet<T, FxBuildHasher>;

/// For one search.
const MAX_STATES: usize = 1_000_000;
/// For one check or comparison.
const MAX_TRANSITIONS: u64 = 100_000_000;
const MAX_JOINED: usize = 20_000;

/// An automaton that watches the calls.
pub struct Goal<F> {
    /// For each letter, what the watcher sees of it. Joined letters have the union.
    pub marks: Vec<u64>,
    /// The marks that can bring the goal nearer.
    pub helpful: u64,
    /// The marks of calls that are worth leaving to run. No success counts for the watcher meanwhile.
    pub lingers: u64,
    pub start: u64,
    /// From a state, a mark and whether the call succeeds, to the next state; None is the goal.
    pub next: F,
}

/// The goal of making any one call whose mark is not 0.
pub fn any_of(marks: Vec<u64>) -> Goal<impl Fn(u64, u64, bool) -> Option<u64>> {
    Goal { marks, helpful: !0, lingers: 0, start: 0, next: |seen, mark, _| (mark == 0).then_some(seen) }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Succeeds,
    Fails,
    Lingers,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Move {
    /// One letter, or several that are joined into one patch.
    Call { letters: Vec<usize>, end: End, repeat: u64 },
    /// The call that lingers succeeds.
    Release,
}

#[derive(Debug)]
pub struct TooLarge;

impl From<TooLarge> for String {
    fn from(_: TooLarge) -> Self {
        format!("the search passed {MAX_STATES} states or {MAX_TRANSITIONS} transitions; use fewer facts")
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Edge {
    flags: Flags,
    hosts: u64,
    mark: u64,
}

/// An edge and the letters of its call.
type Spelt = (Edge, Vec<usize>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    known: u64,
    seen: u64,
    hosts: u64,
    /// What the lingering call drops, and what it may still raise.
    lingering: Option<(u64, u64)>,
}

/// A node, the index of its parent, and the edge that led to it unless that was a release.
type Visit = (Node, usize, Option<(usize, End)>);

pub struct Search<'a> {
    pub alphabet: &'a Alphabet<'a>,
    /// For each letter, the set of hosts that it contacts, if their number can matter.
    hosts: Vec<u64>,
    transitions_left: Cell<u64>,
}

impl<'a> Search<'a> {
    pub fn new(alphabet: &'a Alphabet<'a>) -> Self {
        let all: BTreeSet<_> = alphabet.letters.iter().flat_map(|letter| &letter.action.hosts).collect();
        let matters = all.len() as u64 > alphabet.envelope.limits.hosts;
        let bit: BTreeMap<_, _> = all.into_iter().zip(0..if matters { u64::BITS } else { 0 }).collect();
        let hosts =
            alphabet.marks(|action| action.hosts.iter().filter_map(|it| Some(1 << bit.get(it)?)).sum());
        Self { alphabet, hosts, transitions_left: Cell::new(MAX_TRANSITIONS) }
    }

    pub fn shortest(
        &self,
        goal: &Goal<impl Fn(u64, u64, bool) -> Option<u64>>,
    ) -> Result<Option<Vec<Move>>, TooLarge> {
        let (edges, cone) = self.edges(&goal.marks, goal.helpful)?;
        let limits = self.alphabet.envelope.limits;
        let start = Node { known: ALL_FALSE & cone, seen: goal.start, hosts: 0, lingering: None };
        let mut visits: Vec<Visit> = vec![(start, 0, None)];
        let mut visited = Set::from_iter([start]);
        let mut level = 0..1;
        for _ in 0..limits.steps {
            for parent in level.clone() {
                let Some(&(node, ..)) = visits.get(parent) else { break };
                let left = self.transitions_left.get().checked_sub(edges.len() as u64);
                self.transitions_left.set(left.filter(|_| visits.len() < MAX_STATES).ok_or(TooLarge)?);
                for (index, &(Edge { flags, hosts, mark }, _)) in edges.iter().enumerate() {
                    let hosts = node.hosts | hosts;
                    if flags.needs & !node.known != 0 || u64::from(hosts.count_ones()) > limits.hosts {
                        continue;
                    }
                    let Some(unproven) = (goal.next)(node.seen, mark, false) else {
                        return Ok(Some(path(&visits, parent, index, &edges)));
                    };
                    let mut visit = |next: Node, end| {
                        if next != node && visited.insert(next) {
                            visits.push((next, parent, Some((index, end))));
                            // A result takes no step, so it belongs to the same level.
                            let Some((_, raises)) = next.lingering else { return };
                            let released = Node { known: next.known | raises, lingering: None, ..next };
                            if visited.insert(released) {
                                visits.push((released, visits.len() - 1, None));
                            }
                        }
                    };
                    let lingering = node.lingering.map(|(drops, raises)| (drops, raises & !flags.drops));
                    let failed = Node { known: node.known & !flags.drops, seen: unproven, hosts, lingering };
                    let raises = flags.raises & !flags.drops & !lingering.map_or(0, |(drops, _)| drops);
                    let seen = (goal.next)(node.seen, mark, lingering.is_none()).unwrap_or(unproven);
                    visit(Node { known: failed.known | raises, seen, ..failed }, End::Succeeds);
                    if seen != unproven {
                        visit(failed, End::Fails);
                    }
                    if lingering.is_none() && mark & goal.lingers != 0 {
                        visit(Node { lingering: Some((flags.drops, raises)), ..failed }, End::Lingers);
                    }
                }
            }
            level = level.end..visits.len();
            if level.is_empty() {
                break;
            }
        }
        Ok(None)
    }

    /// The distinct calls that can help, and the flags that they need, to which the
    /// search is confined. Any other call could only take flags away.
    fn edges(&self, marks: &[u64], helpful: u64) -> Result<(Vec<Spelt>, u64), TooLarge> {
        let all = || self.alphabet.letters.iter().zip(marks).zip(&self.hosts).enumerate();
        let helps = |flags: Flags, mark: u64, cone: u64| mark & helpful != 0 || flags.raises & cone != 0;
        let mut cone = 0;
        loop {
            let helping = all().filter(|(_, ((letter, mark), _))| helps(letter.action.flags, **mark, cone));
            let needed =
                helping.fold(cone, |needed, (_, ((letter, _), _))| needed | letter.action.flags.needs);
            if std::mem::replace(&mut cone, needed) == needed {
                break;
            }
        }
        let mut found = Vec::<Spelt>::new();
        let mut patches = BTreeMap::<&str, Vec<Spelt>>::new();
        for (index, ((letter, &mark), &hosts)) in all() {
            let Flags { needs, raises, drops, drops_first } = letter.action.flags;
            if helps(letter.action.flags, mark, cone) {
                let flags = Flags {
                    needs,
                    raises: raises & cone,
                    drops: drops & cone,
                    drops_first: drops_first & cone,
                };
                let single = (Edge { flags, hosts, mark }, vec![index]);
                if letter.patch.is_some() {
                    patches.entry(&letter.action.tool).or_default().push(single.clone());
                }
                found.push(single);
            }
        }
        for singles in patches.into_values() {
            found.extend(joined(singles)?);
        }
        let mut distinct = Set::default();
        found.retain(|(edge, _)| edge.flags.needs & edge.flags.drops_first == 0 && distinct.insert(*edge));
        Ok((found, cone))
    }
}

/// Every distinct union of the one-file patches.
fn joined(mut all: Vec<Spelt>) -> Result<Vec<Spelt>, TooLarge> {
    let mut distinct = Set::default();
    all.retain(|(edge, _)| distinct.insert(*edge));
    let singles = all.clone();
    let mut next = 0;
    while let Some((edge, letters)) = all.get(next).cloned() {
        for (single, letter) in &singles {
            let union = Edge { flags: edge.flags.union(single.flags), mark: edge.mark | single.mark, ..edge };
            if distinct.insert(union) {
                all.push((union, [letters.as_slice(), letter].concat()));
            }
        }
        if all.len() > MAX_JOINED {
            return Err(TooLarge);
        }
        next += 1;
    }
    Ok(all)
}

/// The moves that lead to the visit `at`, and then the edge `last`.
fn path(visits: &[Visit], mut at: usize, last: usize, edges: &[Spelt]) -> Vec<Move> {
    let call = |(edge, end): (usize, End)| Move::Call {
        letters: edges.get(edge).map(|(_, letters)| letters.clone()).unwrap_or_default(),
        end,
        repeat: 1,
    };
    let mut moves = vec![call((last, End::Succeeds))];
    while let Some(&(_, parent, edge)) = visits.get(at).filter(|_| at != 0) {
        moves.push(edge.map_or(Move::Release, call));
        at = parent;
    }
    moves.reverse();
    moves
}
