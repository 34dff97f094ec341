//! What sets a good call apart from those that a rule still stops.
//!
//! It is learnt by taking the call apart. If the new rule lets `rm -rf build` through and stops `rm -rf buile`,
//! then `build` is why, and the mark speaks for other calls that keep it. If no such neighbour is stopped, the
//! guard has gone altogether, and the mark speaks for that one call.

use std::collections::{BTreeMap, BTreeSet};

use super::toward::difference;
use super::{Aspect, Aspects};
use crate::witness::change::{Change, Place};
use crate::witness::input::Input;
use crate::witness::start::Start;
use crate::witness::vary::spans::{self, number};
use crate::witness::vary::values::altered;

pub(in crate::witness) struct Exemption {
    good: Aspects,
    tool: String,
    /// Of the old rule's reason for stopping it.
    gist: String,
    /// The words without which the new rule stops the call too.
    needed: BTreeSet<(Aspect, String)>,
    bounds: BTreeMap<Aspect, Bounds>,
}

/// What other values than its own a number of the good call may have.
#[derive(Default)]
struct Bounds {
    /// The good call's own value, where the new rule stops a larger one, or a smaller one.
    at_most: Option<f64>,
    at_least: Option<f64>,
    /// Values at which the old rule had no objection either. If it stops such a call, that is for another reason.
    unopposed: Vec<(f64, f64)>,
}

fn judged_tool(input: &Input) -> &str {
    input.steps.last().and_then(|step| step.call()).map_or("", |call| &call.tool)
}

fn judged(aspects: &Aspects) -> impl Iterator<Item = (&Aspect, &String)> {
    aspects.0.iter().filter(|(aspect, _)| matches!(aspect, Aspect::Judged(_)))
}

impl Exemption {
    pub fn new(good: &Input, gist: String) -> Self {
        let (needed, bounds) = Default::default();
        Self { good: Aspects::of(good, true), tool: judged_tool(good).to_owned(), gist, needed, bounds }
    }

    /// Whether `change` spoils one word or number of `good`, or one step, and brings in nothing that a rule
    /// might look for.
    pub fn learns_from(change: &Change, good: &Input) -> bool {
        match change {
            Change::Edit { place: Place::File(_) | Place::Tool(_), .. } => false,
            Change::Edit { place, range, with } => {
                let text = good.text(place).ok().flatten().unwrap_or_default();
                let old = text.get(range.clone()).map(String::from_utf8_lossy).unwrap_or_default();
                match number(&old) {
                    Some(_) => number(with).is_some(),
                    None => {
                        !old.trim().contains(char::is_whitespace)
                            && (old.starts_with(with) || *with == altered(&old))
                    }
                }
            }
            Change::Drop(steps) => steps.len() == 1,
            _ => matches!(change, Change::Flip(_) | Change::Repeat { .. }),
        }
    }

    /// Notes that both versions stop `input`, which `change` made from the good call.
    pub fn still_stopped(&mut self, change: &Change, input: &Input) {
        for (aspect, removed, added) in self.differences(change, input) {
            match one_number(&removed).zip(one_number(&added)) {
                Some((own, other)) if other > own => {
                    self.bounds.entry(aspect).or_default().at_most = Some(own)
                }
                Some((own, _)) => self.bounds.entry(aspect).or_default().at_least = Some(own),
                None => {
                    let words = removed.into_iter().filter(|word| number(word).is_none());
                    self.needed.extend(words.map(|word| (aspect.clone(), word)));
                }
            }
        }
    }

    /// Notes that the old version lets `input` through, which `change` made from the good call.
    pub fn never_needed(&mut self, change: &Change, input: &Input) {
        for (aspect, removed, added) in self.differences(change, input) {
            self.bounds
                .entry(aspect)
                .or_default()
                .unopposed
                .extend(one_number(&removed).zip(one_number(&added)));
        }
    }

    fn differences(&self, change: &Change, input: &Input) -> Vec<(Aspect, Vec<String>, Vec<String>)> {
        let changed = Aspects::of(input, true);
        let aspects: BTreeSet<_> = self.good.0.keys().chain(changed.0.keys()).collect();
        let differences = aspects
            .into_iter()
            .filter(|it| **it != Aspect::Order && it.is_structure() == change.rearranges());
        let owned = |words: Vec<&str>| words.into_iter().map(str::to_owned).collect();
        let difference = |aspect: &Aspect| {
            let (removed, added) = difference(self.good.get(aspect), changed.get(aspect));
            (!removed.is_empty()).then(|| (aspect.clone(), owned(removed), owned(added)))
        };
        differences.filter_map(difference).collect()
    }

    /// `input` was made from `start`, and `gist` is that of the old rule's reason for stopping it.
    pub fn covers(&self, start: &Start, input: &Input, gist: &str) -> bool {
        let aspects = Aspects::of(input, true);
        if judged_tool(input) == self.tool
            && judged(&aspects).eq(judged(&self.good))
            && aspects.0.keys().eq(self.good.0.keys())
        {
            return self.bounds.iter().all(|(aspect, bounds)| self.is_within(aspect, bounds, &aspects));
        }
        let mut limits = self.bounds.iter().filter(|(_, it)| it.at_most.or(it.at_least).is_some()).peekable();
        let keeps = |(aspect, word): &(Aspect, String)| aspects.get(aspect).contains(word.as_str());
        (!self.needed.is_empty() || limits.peek().is_some())
            && gist == self.gist
            && self.needed.iter().all(keeps)
            && limits.all(|(aspect, bounds)| self.is_within(aspect, bounds, &aspects))
            && !self.smuggles(start, &aspects)
    }

    fn is_within(&self, aspect: &Aspect, bounds: &Bounds, aspects: &Aspects) -> bool {
        let (_, added) = difference(self.good.get(aspect), aspects.get(aspect));
        added.into_iter().filter_map(number).all(|value| {
            let is_past = |&(own, other): &(f64, f64)| (own.min(value)..=own.max(value)).contains(&other);
            bounds.at_most.is_none_or(|most| value <= most)
                && bounds.at_least.is_none_or(|least| value >= least)
                && !bounds.unopposed.iter().any(is_past)
        })
    }

    /// Whether a recorded command that both versions stop got through, whole, by having an operand of the good
    /// call put beside it. An option such as `--dry-run` can make a command harmless, but an operand cannot.
    fn smuggles(&self, start: &Start, aspects: &Aspects) -> bool {
        if !start.changes.is_empty() || start.origin.episode.is_none() || !start.outcomes[1].stops() {
            return false;
        }
        let stopped = Aspects::of(&start.input, true);
        self.needed.iter().any(|(aspect, word)| {
            let (before, after) = (stopped.get(aspect), aspects.get(aspect));
            let is_operand =
                |field: &str| !field.starts_with('-') && spans::words(field).any(|part| part == word);
            matches!(aspect, Aspect::Judged(_))
                && !before.contains(word.as_str())
                && before.contains(' ')
                && after.contains(before.trim_end())
                && self.good.get(aspect).split_whitespace().any(is_operand)
        })
    }
}

fn one_number(words: &[String]) -> Option<f64> {
    if let [word] = words { number(word) } else { None }
}
