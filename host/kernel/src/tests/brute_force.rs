//! The checks against an exhaustive run of the real kernel, on small random envelopes.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;
use crate::envelope::Law;
use crate::pattern::{Match, Pattern};
use crate::{Action, Finding, Width, diff};

const PATTERNS: [&str; 9] = [
    "{ tool = 'x' }",
    "{ tool = 'y1' }",
    "{ tool = 'y*' }",
    "{ tool = 'put' }",
    "{ writes = 'a' }",
    "{ writes = 'a/b' }",
    "{ deletes = 'a/b' }",
    "{ writes = 'c' }",
    "{ contacts = 'p.test' }",
];

/// The parts of a random envelope, which can be swapped one by one for those of another.
fn parts(random: &mut Rng) -> Vec<String> {
    let mut any = |choices: &[&str]| (*random.choice(choices).unwrap()).to_owned();
    let mut parts = vec![
        "tools = { x = {}, 'y*' = {}, put.writes = 'path', rm.deletes = 'path', get.contacts = 'url', mend.patch = 'patch' }".into(),
        format!("allow.write = {}\nallow.read = '.'", any(&["['a', 'c']", "['a', 'c']", "['a/b', 'c']", "'a'"])),
        format!("allow.unchanged = {}", any(&["[]", "[]", "'a/b'"])),
        "allow.hosts = ['p.test', 'q.test']".into(),
        any(&["", "", "limits.steps = 2", "limits.steps = 3"]),
        any(&["", "limits.hosts = 1"]),
    ];
    for fact in ["f", "g"] {
        parts.push(format!("facts.{fact}.set_by = {}", any(&PATTERNS)));
        parts.push(format!("facts.{fact}.cleared_by = [{}]", any(&[&PATTERNS[..], &["", ""]].concat())));
    }
    for _ in 0..3 {
        let (action, verb, fact) = (any(&PATTERNS), any(&["requires", "forbids"]), any(&["f", "g"]));
        parts.push(format!("[[guard]]\naction = {action}\n{verb} = '{fact}'"));
    }
    let (third, unless) = (any(&["", "", PATTERNS[0], PATTERNS[4]]), any(&[&PATTERNS[..], &[""]].concat()));
    parts.push(format!(
        "[[law]]\nname = 'x'\nnever = [{}, {}, {third}]\nunless_between = [{unless}]",
        any(&PATTERNS),
        any(&PATTERNS)
    ));
    parts
}

/// Written out by hand, and not from the checks' own classes.
fn actions(envelope: &Envelope) -> Vec<Action<'_>> {
    let mut calls = vec![("x", json!({})), ("y1", json!({})), ("y2", json!({}))];
    calls.extend(["https://p.test", "https://q.test"].map(|url| ("get", json!({"url": url}))));
    for tool in ["put", "rm"] {
        calls.extend(["a", "a/z", "a/b/z", "c"].map(|path| (tool, json!({"path": path}))));
    }
    let lines = ["*** Add File: a/z\n", "*** Add File: a/b\n", "*** Delete File: a/b\n", "*** Add File: c\n"];
    for subset in 1..16 {
        calls.push((
            "mend",
            json!({"patch": crate::envelope::bits(subset).map(|at| lines[at]).collect::<String>()}),
        ));
    }
    calls.iter().map(|(tool, input)| envelope.action(tool, input, Place::default())).collect()
}

fn begin(action: &Action, state: &State, call: u32) -> Option<State> {
    let mut state = state.clone();
    let Decision::Permit(permit) = action.decide(&mut state, None) else { return None };
    permit.commit(call);
    Some(state)
}

/// All that decides a state's future in these envelopes, given the calls that are running.
fn essence(state: &State) -> String {
    let flags: Vec<_> = state.flags.iter().map(|flag| flag.known).collect();
    format!("{flags:?}{:?}", state.contacted)
}

/// Every number of the law's actions that the call can leave done, if `done` were before.
fn progress(law: &Law, action: &Action, done: usize) -> Vec<usize> {
    let (tool, touches) = (&action.tool, &action.seen.touches);
    let by = |pattern: &Pattern, touch| pattern.matches_part(tool, Some(touch), Match::Possibly);
    let follows = |&k: &usize| {
        law.never[k].matches(tool, touches, Match::Possibly)
            && (k == done || touches.iter().any(|it| by(&law.never[k - 1], it) && !by(&law.never[k], it)))
    };
    (done..law.never.len()).take_while(follows).map(|k| k + 1).chain([done]).collect()
}

fn shortest_breach(envelope: &Envelope) -> Option<u64> {
    let (law, actions) = (&envelope.laws[0], actions(envelope));
    let (mut level, mut visited) = (vec![(State::default(), 0)], BTreeSet::new());
    for length in 1.. {
        for (state, done) in std::mem::take(&mut level) {
            for (action, begun) in actions.iter().filter_map(|it| Some((it, begin(it, &state, 0)?))) {
                let next = progress(law, action, done);
                if next.contains(&law.never.len()) {
                    return Some(length);
                }
                let excuses = law
                    .unless_between
                    .iter()
                    .any(|it| it.matches(&action.tool, &action.seen.touches, Match::Certainly));
                for succeeds in [true, false] {
                    let mut state = begun.clone();
                    state.finish(0, succeeds);
                    let next = if succeeds && excuses { progress(law, action, 0) } else { next.clone() };
                    let new = next.into_iter().filter(|&done| visited.insert((essence(&state), done)));
                    level.extend(new.map(|done| (state.clone(), done)));
                }
            }
        }
        if level.is_empty() {
            break;
        }
    }
    None
}

#[test]
fn laws_agree() {
    let (mut random, mut broken) = (Rng::with_seed(2), 0);
    for _ in 0..150 {
        let text = parts(&mut random).join("\n");
        let envelope = parse(&text);
        let found = match envelope.check().laws.remove(0).finding {
            Finding::Broken { trace } => Some(trace.length()),
            Finding::Proved | Finding::Vacuous { .. } => None,
            Finding::Undecided { reason } => panic!("{reason}\n{text}"),
        };
        assert_eq!(found, shortest_breach(&envelope), "{text}");
        broken += usize::from(found.is_some());
    }
    assert!((30..120).contains(&broken), "{broken}");
}

const DEPTH: u64 = 4;

/// Any call may succeed, fail, or stay running; one that runs may succeed before any later call.
fn shortest_widening(old: &Envelope, new: &Envelope) -> Option<u64> {
    let mut pairs: Vec<_> = actions(old).into_iter().zip(actions(new)).collect();
    let mut distinct = std::collections::HashSet::new();
    pairs.retain(|(a, b)| {
        b.is_possible() && distinct.insert((a.flags, b.flags, a.is_possible(), a.hosts.clone()))
    });
    let mut level = vec![([State::default(), State::default()], None)];
    for length in 1..=DEPTH {
        let mut visited = BTreeSet::new();
        for ([before, now], running) in std::mem::take(&mut level) {
            for (index, (as_before, as_now)) in pairs.iter().enumerate() {
                let Some(now) = begin(as_now, &now, length as u32) else { continue };
                let Some(before) = begin(as_before, &before, length as u32) else { return Some(length) };
                let mut keep = |endings: &[(u32, bool)], running: Option<(u32, usize)>| {
                    let ended = |states: &[State; 2], endings: &[(u32, bool)]| {
                        states.clone().map(|mut state| {
                            endings.iter().for_each(|&(call, succeeds)| state.finish(call, succeeds));
                            state
                        })
                    };
                    let states = ended(&[before.clone(), now.clone()], endings);
                    let later = running.map(|(call, index)| {
                        (index, ended(&states, &[(call, true)]).each_ref().map(essence))
                    });
                    if length < DEPTH && visited.insert((states.each_ref().map(essence), later)) {
                        level.push((states, running));
                    }
                };
                for own in [(length as u32, true), (length as u32, false)] {
                    keep(&[own], running);
                    running.iter().for_each(|&(call, _)| keep(&[own, (call, true)], None));
                }
                if running.is_none() {
                    keep(&[], Some((length as u32, index)));
                }
            }
        }
    }
    None
}

#[test]
fn comparisons_agree() {
    let (mut random, mut lengths) = (Rng::with_seed(3), BTreeSet::new());
    for _ in 0..100 {
        let (old, other) = (parts(&mut random), parts(&mut random));
        let mut new = old.clone();
        let differing: Vec<_> = (0..old.len() - 1).filter(|&at| old[at] != other[at]).collect();
        let swapped = random.choice(differing).unwrap();
        new[swapped] = other[swapped].clone();
        let texts = format!("{}\nwith\n{}", old.join("\n"), new[swapped]);
        let (old, new) = (parse(&old.join("\n")), parse(&new.join("\n")));
        let found = match diff(&old, &new).width {
            Width::Wider { trace, .. } => Some(trace.length()).filter(|&length| length <= DEPTH),
            Width::NoWider => None,
            Width::Undecided { reason } => panic!("{reason}\n{texts}"),
        };
        assert_eq!(found, shortest_widening(&old, &new), "{texts}");
        lengths.insert(found);
    }
    assert!(lengths.len() > DEPTH as usize, "{lengths:?}");
}
