//! The search for a widening. Each reason for which the old kernel could refuse is a goal, sought among
//! the sequences that the new one allows.

use std::collections::BTreeSet;

use sprag_model::shell::Place;

use super::alphabet::{Alphabet, Letter, set};
use super::diff::Width;
use super::search::{End, Goal, Move, Search, any_of};
use super::trace::{MAX_CALLS, Trace, TraceCall, Vary};
use crate::action::Action;
use crate::amount;
use crate::envelope::{ALL_FALSE, Envelope, Use, bits};
use crate::pattern::{Flags, Pattern};

/// The width of the alphabet's envelope and, if it is no wider, whether it frees running episodes.
pub fn compare(old: &Envelope, alphabet: &Alphabet) -> (Width, bool) {
    let place = Place { root: Some(&alphabet.root), ..Place::default() };
    let before = alphabet.letters.iter().map(|it| old.action(&it.action.tool, &it.input, place)).collect();
    let mut comparison = Comparison { old, search: Search::new(alphabet), before, width: Width::NoWider };
    comparison.single_calls();
    comparison.facts();
    comparison.amounts();
    comparison.counts();
    let frees_running = comparison.width == Width::NoWider && comparison.frees_running();
    (comparison.width, frees_running)
}

const NEEDS: u64 = 1;
const RAISES: u64 = 2;
const DROPS: u64 = 4;
const DROPS_FIRST: u64 = 8;

/// What an action has to do with the flag at `position`.
fn flag_mark(action: &Action, position: usize) -> u64 {
    let Flags { needs, raises, drops, drops_first } = action.flags;
    let sets = [(needs, NEEDS), (raises, RAISES), (drops, DROPS), (drops_first, DROPS_FIRST)];
    sets.into_iter().map(|(set, bit)| (set >> position & 1) * bit).sum()
}

type Found = Result<Option<Trace>, String>;

struct Comparison<'a> {
    old: &'a Envelope,
    search: Search<'a>,
    /// Each letter as the old envelope sees it.
    before: Vec<Action<'a>>,
    /// The answer so far.
    width: Width,
}

impl<'a> Comparison<'a> {
    fn pairs(&self) -> impl Iterator<Item = (&'a Letter<'a>, &Action<'a>)> {
        self.search.alphabet.letters.iter().zip(&self.before)
    }

    fn trace(&self, goal: &Goal<impl Fn(u64, u64, bool) -> Option<u64>>, vary: Vary) -> Found {
        Ok(self.search.shortest(goal)?.map(|moves| Trace::of(self.search.alphabet, &moves, vary)))
    }

    /// A shortest trace that ends in a `wanted` call, which is then adjusted.
    fn reach(&self, wanted: impl Fn(&Action, &Action) -> bool, adjust: impl Fn(&mut TraceCall)) -> Found {
        let marks = self.pairs().map(|(letter, before)| wanted(&letter.action, before).into()).collect();
        let mut trace = self.trace(&any_of(marks), Vary::Files)?;
        trace.iter_mut().filter_map(|trace| trace.calls.last_mut()).for_each(adjust);
        Ok(trace)
    }

    fn improves(&self, length: u64) -> bool {
        !matches!(&self.width, Width::Wider { trace, .. } if trace.length() <= length)
    }

    /// Keeps a trace if it is the shortest yet and both kernels confirm it.
    fn consider(&mut self, found: Found) {
        match found.and_then(|trace| {
            trace.filter(|it| self.improves(it.length())).map(|it| self.confirm(it)).transpose()
        }) {
            Ok(Some(wider)) => self.width = wider,
            Err(reason) if self.width == Width::NoWider => self.width = Width::Undecided { reason },
            _ => {}
        }
    }

    fn confirm(&self, trace: Trace) -> Result<Width, String> {
        let new = self.search.alphabet.envelope;
        if let Some((_, refusal)) = trace.first_refusal(new) {
            return Err(format!(
                "it is looser, though `{}` stops the shortest way to show that",
                refusal.limit
            ));
        }
        if let Some((_, refusal)) = trace.first_refusal(self.old) {
            return Ok(Width::Wider { limit: refusal.limit, reason: refusal.reason, trace });
        }
        let asks = |envelope: &Envelope, tool| envelope.tool(tool).is_some_and(|(_, tool)| tool.approval);
        let unasked = trace.calls.iter().find(|call| asks(self.old, &call.tool) && !asks(new, &call.tool));
        let reason =
            format!("`{}` needs a person's approval.", unasked.ok_or("a trace did not replay")?.tool);
        Ok(Width::Wider { limit: "tools".into(), reason, trace })
    }

    fn single_calls(&mut self) {
        self.consider(
            self.reach(|now, before| !before.is_possible() || (before.approval && !now.approval), |_| {}),
        );
        // The letters cover only what the new envelope can see.
        let new = self.search.alphabet.envelope;
        let hidden = self.before.iter().map(|before| &before.tool).find(|name| {
            let (Some((_, old)), Some((_, new))) = (self.old.tool(name), new.tool(name)) else {
                return false;
            };
            !old.uses.is_subset(&new.uses) || (new.performed && !old.performed)
        });
        if let Some(name) = hidden {
            self.consider(Err(format!("what `{name}` does is declared differently")));
        }
    }

    /// The old flags that some call of the new envelope needs.
    fn needed(&self) -> impl Iterator<Item = usize> + use<> {
        bits(self.before.iter().fold(0, |needs, before| needs | before.flags.needs))
    }

    /// The new flags that are needed and dropped as often as an old one, and raised no more often.
    fn stand_ins(&self, old: usize) -> impl Iterator<Item = usize> {
        (0..2 * self.search.alphabet.envelope.facts.len()).filter(move |&new| {
            ALL_FALSE >> new & 1 <= ALL_FALSE >> old & 1
                && self.pairs().all(|(letter, before)| {
                    (flag_mark(before, old) ^ RAISES) & !(flag_mark(&letter.action, new) ^ RAISES) == 0
                })
        })
    }

    /// Whether some state that the old envelope left behind might count for less under the new one.
    fn frees_running(&self) -> bool {
        let (old, new) = (self.old, self.search.alphabet.envelope);
        // What the episode did may be out of the new envelope's reach, so the patterns themselves must agree.
        let as_strict = |before, now| {
            let (Some((before, was)), Some((now, is))) = (old.fact_of(before), new.fact_of(now)) else {
                return false;
            };
            let includes = |all: &[Pattern], some: &[Pattern]| {
                some.iter().all(|it| all.iter().any(|wide| wide.includes(it)))
            };
            includes(before.making(was), now.making(is)) && includes(now.making(!is), before.making(!was))
        };
        let kept = |flag| self.stand_ins(flag).any(|now| as_strict(flag, now));
        let spends = |before: &Action| {
            new.limits.steps > old.limits.steps
                || (new.limits.accesses > old.limits.accesses && !before.files.is_empty())
                || (new.limits.hosts > old.limits.hosts && !before.hosts.is_empty())
        };
        !self.needed().all(kept) || self.before.iter().any(spends)
    }

    fn facts(&mut self) {
        for old in self.needed() {
            if self.stand_ins(old).next().is_some() {
                continue;
            }
            let next = |known, mark, succeeds| match mark {
                _ if mark & NEEDS != 0 && (known == 0 || mark & DROPS_FIRST != 0) => None,
                _ if mark & DROPS != 0 => Some(0),
                _ => Some(known | u64::from(succeeds && mark & RAISES != 0)),
            };
            // A trace without overlapping calls is easier to read, so it wins a tie.
            for lingers in [0, DROPS] {
                let marks = self.before.iter().map(|before| flag_mark(before, old)).collect();
                let goal = Goal { marks, helpful: !RAISES, lingers, start: ALL_FALSE >> old & 1, next };
                self.consider(self.trace(&goal, Vary::Files));
            }
        }
    }

    /// Limits that one call can pass.
    fn amounts(&mut self) {
        let (old, new) = (self.old, self.search.alphabet.envelope);
        if new.limits.bytes > old.limits.bytes {
            self.consider(
                self.reach(|_, before| before.seen.has_text, |call| call.bytes = Some(old.limits.bytes + 1)),
            );
        }
        if new.limits.tree > old.limits.tree {
            let fill = |call: &mut TraceCall| {
                let size = old.action(&call.tool, &call.input, Place::default()).seen.size;
                call.tree = Some((old.limits.tree + 1).saturating_sub(size));
            };
            self.consider(self.reach(|_, before| before.writes_inside(), fill));
        }
        for (name, &limit) in &old.quantities {
            let Some(&raised) = new.quantities.get(name).filter(|&&raised| raised > limit) else { continue };
            let spend = |call: &mut TraceCall| {
                for used in old.tool(&call.tool).into_iter().flat_map(|(_, tool)| &tool.uses) {
                    if let Use::Adds { quantity, amount: argument } = used
                        && quantity == name
                    {
                        let over = amount::show(raised.min(limit + amount::UNIT));
                        set(&mut call.input, argument, over.parse().unwrap_or_default());
                    }
                }
            };
            self.consider(
                self.reach(|_, before| before.seen.amounts.iter().any(|(own, _)| own == name), spend),
            );
        }
    }

    /// Limits that only many calls can pass.
    fn counts(&mut self) {
        let alphabet = self.search.alphabet;
        let (old, new) = (self.old.limits, alphabet.envelope.limits);
        if new.steps > old.steps {
            self.count_past(old.steps, Vary::Files, |_| Some(None));
        }
        if new.accesses > old.accesses {
            let mut files: Vec<_> = self.before.iter().flat_map(|it| it.files.clone()).collect();
            let mut distinct = BTreeSet::new();
            files.retain(|file| distinct.insert(file.clone()));
            for file in files {
                self.count_past(old.accesses, Vary::Nothing, |before| {
                    before.files.contains(&file).then_some(None)
                });
            }
        }
        if new.hosts > old.hosts {
            let unnamed = format!("{}-n", alphabet.host_stem);
            self.count_past(old.hosts, Vary::FilesAndHosts, |before| {
                before.hosts.first().map(|host| (!host.starts_with(&unnamed)).then(|| host.clone()))
            });
        }
    }

    /// Looks for more than `limit` calls that count. `counts` gives `Some(None)` for a call that counts
    /// every time, and `Some(Some(key))` for one that counts once for its key.
    fn count_past(&mut self, limit: u64, vary: Vary, counts: impl Fn(&Action) -> Option<Option<String>>) {
        const KEYS: usize = 40;
        const EVERY_TIME: u64 = 1 << KEYS;
        let alphabet = self.search.alphabet;
        let counted: Vec<_> = self.before.iter().map(counts).collect();
        let keys: BTreeSet<_> = counted.iter().flatten().flatten().collect();
        let too_few = keys.len() as u64 <= limit && !counted.contains(&Some(None));
        if too_few || !self.improves(limit + 1) || alphabet.envelope.limits.steps <= limit {
            return;
        }
        if limit >= MAX_CALLS {
            return self.consider(Err(format!("a raised limit takes more than {MAX_CALLS} calls to pass")));
        }

        // Calls that can be made from the start, again and again, give a trace of the least length.
        let mut free: Vec<_> = alphabet.letters.iter().zip(&counted).enumerate().collect();
        free.retain(|(_, (letter, _))| {
            letter.action.flags.needs & (!ALL_FALSE | letter.action.flags.drops) == 0
        });
        let unnamed = format!("{}-n", alphabet.file_stem);
        free.sort_by_key(|(_, (it, _))| {
            (it.action.files.iter().any(|file| !file.ends_with(&unnamed)), it.action.seen.touches.len())
        });
        let call = |index, repeat| Move::Call { letters: vec![index], end: End::Succeeds, repeat };
        let mut unused = keys.clone();
        let moves: Vec<_> = match free.iter().find(|(_, (_, counts))| **counts == Some(None)) {
            Some(&(index, _)) => vec![call(index, limit + 1)],
            None => {
                let firsts =
                    free.iter().filter(|(_, (_, key))| key.iter().flatten().any(|key| unused.remove(key)));
                firsts.map(|&(index, _)| call(index, 1)).take(limit as usize + 1).collect()
            }
        };
        let direct = Trace::of(alphabet, &moves, vary);
        if direct.length() > limit
            && let Ok(wider) = self.confirm(direct)
        {
            self.width = wider;
            return;
        }

        if keys.len() > KEYS {
            return self.consider(Err(format!("`hosts` is raised, and more than {KEYS} hosts are named")));
        }
        let mark = |key: &Option<String>| {
            keys.iter().position(|&it| Some(it) == key.as_ref()).map_or(EVERY_TIME, |at| 1 << at)
        };
        let next = |seen: u64, mark, _| {
            let seen: u64 = if mark == EVERY_TIME { seen + mark } else { seen | mark };
            (seen / EVERY_TIME + u64::from((seen % EVERY_TIME).count_ones()) <= limit).then_some(seen)
        };
        let marks = counted.iter().map(|counts| counts.as_ref().map_or(0, mark)).collect();
        self.consider(self.trace(&Goal { marks, helpful: !0, lingers: 0, start: 0, next }, vary));
    }
}
