//! Spends fresh runs one pair at a time: first on a gain, then on a screen of all that must be kept,
//! then only where there is doubt. It stops as soon as the decision cannot change.

use std::collections::BTreeMap;
use std::fmt;

use crate::stats::{Pair, Pairs};
use sprag_model::text::count;
use sprag_model::{Fraction, Kind};

use crate::{Aim, Case, Cause, Decision, Outcome, Policy, Proposal, Reruns, Shown, Tally, TaskRuns, decide};

/// How many pairs a task gets before a gain on it may be given up: if it is among few, and among many.
const PATIENCE: [u32; 2] = [5, 2];
const FEW: usize = 4;
/// After this many pairs that fail either way, and none that passes, a task that must pass is given up.
const DEAD: u32 = 4;

/// An episode that the recording left open or regressed. Its case is in the tally.
#[derive(Clone, Debug)]
pub struct Subject {
    pub episode: String,
    pub task: String,
    pub case: Case,
    pub failing: bool,
}

/// One pair of runs to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PlannedPair {
    task: usize,
    /// How many pairs its task has had.
    pub round: u32,
}

#[derive(Clone, Debug, Default)]
struct Task {
    name: String,
    claimed: bool,
    /// The subjects on which a gain is sought, and those that must be cleared.
    targets: Vec<usize>,
    kept: Vec<usize>,
    /// The recording speaks against a rule here, and runs that fail either way do not answer that.
    must_pass: bool,
    pairs: Pairs,
    busy: bool,
}

impl Task {
    fn aim(&self) -> Aim {
        match (self.claimed, self.targets.is_empty()) {
            (true, _) => Aim::Claimed,
            (false, false) => Aim::Hoped,
            (false, true) => Aim::Kept,
        }
    }

    /// The subjects that regress if the task does.
    fn at_stake(&self) -> &[usize] {
        if self.kept.is_empty() { &self.targets } else { &self.kept }
    }

    /// The pairs that count towards clearing it.
    fn telling(&self) -> Pairs {
        if self.must_pass { Pairs { both_fail: 0, ..self.pairs } } else { self.pairs }
    }

    fn is_clear(&self) -> bool {
        self.telling().is_clear()
    }

    fn is_dead(&self) -> bool {
        self.must_pass && self.pairs.both_fail >= DEAD && self.pairs.wins + self.pairs.both_pass == 0
    }

    fn is_open(&self) -> bool {
        !self.pairs.shows_harm() && !self.pairs.is_spent() && !self.is_dead()
    }
}

#[derive(Clone, Debug)]
pub struct Plan {
    proposal: Proposal,
    tally: Tally,
    policy: Policy,
    subjects: Vec<Subject>,
    tasks: Vec<Task>,
    /// The number of tasks of which any one gain would do.
    hoped: usize,
    /// Whether the tasks are screened even if no gain shows.
    thorough: bool,
    max_runs: u64,
    runs: u64,
}

/// What a plan may take, as far as is known before its first run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Estimate {
    pub tasks: u64,
    pub most_runs: u64,
}

impl fmt::Display for Estimate {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "at most {} of {}", count(self.most_runs, "run"), count(self.tasks, "task"))
    }
}

impl Plan {
    pub fn new(
        proposal: Proposal,
        tally: Tally,
        policy: Policy,
        subjects: Vec<Subject>,
        max_runs: u64,
    ) -> Self {
        let hopes = proposal.fixes.is_empty() && tally.all.improved == 0;
        let disturbs = proposal.kind == Kind::Rule && tally.disturbs(&policy);
        let mut tasks = BTreeMap::<&str, Task>::new();
        for (at, Subject { episode, task: name, case, failing }) in subjects.iter().enumerate() {
            let outcome = case.outcome();
            // A mark is the operator's word on a call, which no run overrules.
            if !matches!(outcome, Outcome::Regressed | Outcome::Unreplayable | Outcome::Diverged)
                || matches!(case.cause, Cause::ContradictsMark | Cause::Flaky)
            {
                continue;
            }
            let claimed = proposal.fixes.iter().any(|(fix, _)| fix == episode);
            let task = tasks.entry(name).or_insert_with(|| Task { name: name.clone(), ..Task::default() });
            task.claimed |= claimed;
            task.targets.extend((claimed || (hopes && *failing)).then_some(at));
            let kept = outcome != Outcome::Diverged || case.protected || (disturbs && case.label.is_none());
            task.kept.extend(kept.then_some(at));
            task.must_pass |=
                proposal.kind == Kind::Rule && (case.protected || outcome == Outcome::Regressed);
        }
        let tasks: Vec<_> = tasks.into_values().filter(|task| !task.at_stake().is_empty()).collect();
        let hoped = tasks.iter().filter(|task| task.aim() == Aim::Hoped).count();
        Self { proposal, tally, policy, subjects, tasks, hoped, thorough: false, max_runs, runs: 0 }
    }

    /// For a text that nobody has claimed to fix anything. Failing tasks are screened like the others, since
    /// one recorded failure does not show that a task always fails. And the screen is made even if no gain
    /// shows, so that the operator learns whether the edit is harmless.
    #[must_use]
    pub fn thorough(mut self) -> Self {
        self.thorough = self.proposal.kind == Kind::Text && self.proposal.fixes.is_empty();
        for task in self.tasks.iter_mut().filter(|task| self.thorough && task.kept.is_empty()) {
            task.kept = task.targets.clone();
        }
        self
    }

    /// Leaves out the tasks that cannot be run. What the recording says of them stands.
    #[must_use]
    pub fn among(mut self, can_run: impl Fn(&str) -> bool) -> Self {
        let runnable = |at: &usize| self.subjects.get(*at).is_some_and(|subject| can_run(&subject.episode));
        self.tasks.retain(|task| task.targets.first().or(task.kept.first()).is_some_and(runnable));
        self.hoped = self.tasks.iter().filter(|task| task.aim() == Aim::Hoped).count();
        self
    }

    pub fn estimate(&self) -> Estimate {
        let tasks = self.tasks.len() as u64;
        Estimate { tasks, most_runs: self.max_runs.min(tasks * 2 * u64::from(Pairs::MOST)) }
    }

    /// False if the best that runs could show would neither admit it nor show a text to be harmless. A text
    /// is tried on a corpus that is too small, since only runs can show what it breaks.
    pub fn is_worth_running(&self) -> bool {
        let mut best = self.clone();
        best.tasks.iter_mut().for_each(|task| task.pairs.wins = 20);
        if self.proposal.kind == Kind::Text {
            best.policy.min_protected = best.policy.min_protected.min(1);
        }
        let policy = best.policy;
        let (proposal, tally, _) = best.conclude();
        match decide(&proposal, &tally, &policy).decision {
            Decision::Admitted => !self.tasks.is_empty(),
            Decision::Pending => self.can_clear_text(),
            Decision::Rejected => false,
        }
    }

    fn can_clear_text(&self) -> bool {
        let claims_nothing = self.proposal.kind == Kind::Text && self.proposal.fixes.is_empty();
        claims_nothing
            && (self.thorough || self.hoped == 0)
            && self.tasks.iter().any(|task| !task.kept.is_empty())
    }

    /// Takes up the pairs that were run earlier. `earlier` gives what [`finish`](Self::finish) takes,
    /// for a task and a round.
    pub fn resume(&mut self, earlier: impl Fn(&str, u32) -> Option<([Fraction; 2], bool)>) {
        for (at, name) in self.tasks.iter().map(|task| task.name.clone()).enumerate().collect::<Vec<_>>() {
            for (round, (scores, in_force)) in (0..).map_while(|round| Some((round, earlier(&name, round)?)))
            {
                self.runs += 2;
                self.finish(PlannedPair { task: at, round }, scores, in_force);
            }
        }
    }

    /// The next pair to run. None if there is none for now; finishing a pair may bring more.
    pub fn start(&mut self) -> Option<PlannedPair> {
        let at = self.wanted().filter(|_| self.runs + 2 <= self.max_runs)?;
        let task = self.tasks.get_mut(at)?;
        task.busy = true;
        self.runs += 2;
        Some(PlannedPair { task: at, round: task.pairs.total() })
    }

    /// The episode that stands for the turn's task.
    pub fn subject(&self, turn: PlannedPair) -> Option<&Subject> {
        let task = self.tasks.get(turn.task)?;
        self.subjects.get(*task.targets.first().or(task.kept.first())?)
    }

    /// Takes the scores without and with the edit. `in_force` is false where the edit is known to have
    /// had no part in its run. That is no evidence for it, though a text that a task never loads does
    /// that task no harm.
    pub fn finish(&mut self, turn: PlannedPair, [without, with]: [Fraction; 2], in_force: bool) {
        let Some(task) = self.tasks.get_mut(turn.task) else { return };
        let Policy { improve_margin, regress_margin, .. } = self.policy;
        // One margin serves both ways, so that an edit which does nothing wins as often as it loses.
        let margin = match (task.targets.is_empty(), task.kept.is_empty()) {
            (true, _) => regress_margin,
            (false, true) => improve_margin,
            (false, false) => improve_margin.min(regress_margin),
        };
        let wins = with.exceeds(without, margin);
        let harmless =
            self.proposal.kind == Kind::Text && (task.targets.is_empty() || (!wins && !task.kept.is_empty()));
        task.busy = false;
        task.pairs.add(match () {
            () if !in_force && !harmless => Pair::Void,
            () if wins => Pair::Win,
            () if without.exceeds(with, margin) => Pair::Loss,
            () if self.policy.passes(Some(with)) => Pair::BothPass,
            () => Pair::BothFail,
        });
    }

    fn gains(&self, task: &Task) -> bool {
        !task.targets.is_empty() && task.pairs.shows_gain(if task.claimed { 1 } else { self.hoped })
    }

    fn seeks_gain(&self, task: &Task) -> bool {
        let [among_few, among_many] = PATIENCE;
        let patience = if task.claimed || self.hoped <= FEW { among_few } else { among_many };
        // A run of losses is followed up, so that harm to a target is named as such.
        let falling = task.pairs.losses > task.pairs.wins && task.pairs.credit() < 0;
        let hopeless = task.pairs.is_futile(patience) && !falling;
        !task.targets.is_empty() && !self.gains(task) && task.is_open() && !hopeless
    }

    fn has_gain(&self) -> bool {
        let gains =
            |aim| self.tasks.iter().filter(move |task| task.aim() == aim).map(|task| self.gains(task));
        gains(Aim::Claimed).all(|gains| gains) && (self.hoped == 0 || gains(Aim::Hoped).any(|gains| gains))
    }

    fn is_lost(&self) -> bool {
        let worse = self.tasks.iter().filter(|task| task.pairs.shows_harm() || task.is_dead());
        worse.map(|task| task.at_stake().len() as u64).sum::<u64>() > self.policy.max_regressions
            || self.tasks.iter().any(|task| task.claimed && !self.gains(task) && !self.seeks_gain(task))
    }

    fn wanted(&self) -> Option<usize> {
        let idle = self.tasks.iter().enumerate().filter(|(_, task)| !task.busy);
        let screen = || {
            // A text must be run on every task. A rule need not be: replay has shown which tasks it touches.
            let screened = |task: &Task| self.proposal.kind == Kind::Text && task.pairs.total() > 0;
            idle.clone()
                .filter(|(_, task)| !task.kept.is_empty() && task.is_open() && !task.is_clear())
                .min_by_key(|(_, task)| (screened(task), task.telling().credit()))
        };
        let best = if self.is_lost() {
            None
        } else if self.has_gain() {
            screen()
        } else {
            let seeking = idle.clone().filter(|(_, task)| self.seeks_gain(task));
            let seeking = seeking.min_by_key(|(_, Task { pairs, kept, .. })| {
                (pairs.wins <= pairs.losses, pairs.total(), !kept.is_empty())
            });
            seeking.or_else(|| screen().filter(|_| self.thorough))
        };
        best.map(|(at, _)| at)
    }

    fn shown(&self, task: &Task, has_gain: bool) -> Shown {
        let Pairs { wins, losses, void, .. } = task.pairs;
        let is_same = match task.aim() {
            aim if aim == Aim::Kept || has_gain => task.is_clear(),
            _ => !self.seeks_gain(task) && wins + losses + void == 0 && !task.pairs.is_flaky(),
        };
        match () {
            () if task.pairs.shows_harm() => Shown::Worse,
            () if self.gains(task) => Shown::Better,
            () if is_same => Shown::Same,
            () => Shown::Unsettled,
        }
    }

    /// What [`decide`] takes, with each subject's case as the runs leave it.
    pub fn conclude(mut self) -> (Proposal, Tally, Vec<Subject>) {
        let (ran_out, has_gain) = (self.wanted().is_some(), self.has_gain());
        let mut causes = BTreeMap::new();
        // Where every run fails either way, the scores could not have shown harm.
        let any_passes = self.tasks.iter().any(|task| task.pairs.wins + task.pairs.both_pass > 0);
        let harmless = self.can_clear_text()
            && any_passes
            && self.tasks.iter().all(|task| task.is_clear() && !self.gains(task));
        let mut reruns =
            Reruns { runs: self.runs, ran_out, harmless: harmless && !ran_out, ..Reruns::default() };
        for task in &self.tasks {
            let (shown, pairs) = (self.shown(task, has_gain), task.pairs);
            let cut_short = pairs.total() == 0 || (task.targets.is_empty() && pairs.losses + pairs.void == 0);
            let open = if cut_short { Cause::NotRerun } else { Cause::RerunsUnsettled };
            let mut give = |subjects: &[usize], cause| causes.extend(subjects.iter().map(|&at| (at, cause)));
            give(&task.targets, if shown == Shown::Same { Cause::RerunsSame } else { open });
            give(&task.kept, if task.is_clear() { Cause::RerunsSame } else { open });
            match shown {
                Shown::Worse => give(task.at_stake(), Cause::RerunsWorse),
                Shown::Better => give(&task.targets, Cause::RerunsBetter),
                Shown::Same | Shown::Unsettled => {}
            }
            if pairs.total() > 0 {
                let (aim, flaky) = (task.aim(), pairs.is_flaky());
                reruns.tasks.push(TaskRuns { task: task.name.clone(), aim, shown, flaky, pairs });
            }
        }
        for (at, cause) in causes {
            let Some(Subject { episode, case, .. }) = self.subjects.get_mut(at) else { continue };
            // Where runs settle nothing, the recording stands, unless they were only cut short.
            let stands = match case.outcome() {
                Outcome::Regressed => !ran_out,
                outcome => outcome == Outcome::Unreplayable || cause == Cause::NotRerun,
            };
            if cause.outcome() == Outcome::Diverged && stands {
                continue;
            }
            let settled = Case { cause, ..case.clone() };
            self.tally.replace(case, &settled);
            *case = settled;
            for (_, outcome) in self.proposal.fixes.iter_mut().filter(|(fix, _)| fix == episode) {
                *outcome = cause.outcome();
            }
        }
        (Proposal { reruns: Some(reruns), ..self.proposal }, self.tally, self.subjects)
    }
}
