//! Re-tests the active texts in fresh runs. Each protected task is run with them and without; one
//! that a text once fixed is held to the texts of the generation that fixed it.

use std::collections::{BTreeMap, HashMap};

use sprag_gate::{Baseline, Case, Cause, Outcome, Plan, Policy, Proposal, Subject, Tally};
use sprag_model::{Hasher, Kind, Module};
use sprag_store::{ActiveSet, StoredEpisode};

use super::{Breach, GuardReport};
use crate::judge::sweep::Visit;
use crate::rerun::{Arm, Planned, RunSeries};
use crate::{CaseReport, Engine, Result};

struct Examiner<'e> {
    engine: &'e Engine,
    session: RunSeries<'e>,
    policy: Policy,
    /// The rules and checkers, which every arm has.
    fixed: Vec<Module>,
    runs_left: u64,
}

impl Examiner<'_> {
    fn arm<'m>(&self, texts: impl IntoIterator<Item = &'m Module>) -> Result<Arm> {
        let texts = texts.into_iter().filter(|module| module.kind() == Kind::Text).cloned();
        self.engine.arm(&ActiveSet { modules: self.fixed.iter().cloned().chain(texts).collect() }, None)
    }

    /// How each episode's task does in the second of its arms: regressed, unchanged or diverged.
    fn screen<'a>(
        &mut self,
        episodes: &[&StoredEpisode],
        arms: impl Fn(&str) -> [&'a Arm; 2],
    ) -> Result<Vec<Outcome>> {
        let subject = |episode: &&StoredEpisode| Subject {
            episode: episode.name.clone(),
            task: episode.task_or_name().to_owned(),
            case: Case::plain(Cause::NotRerun, episode.annotations.label, true),
            failing: false,
        };
        let policy = Policy { max_regressions: u64::MAX, ..self.policy };
        let subjects = episodes.iter().map(subject).collect();
        let mut plan =
            Plan::new(Proposal::of(Kind::Text), Tally::default(), policy, subjects, self.runs_left);
        self.session.drive(&mut Planned(&mut plan, arms))?;
        let (proposal, _, subjects) = plan.conclude();
        self.runs_left -= proposal.reruns.map_or(0, |reruns| reruns.runs);
        Ok(subjects.iter().map(|subject| subject.case.outcome()).collect())
    }

    fn duel(&mut self, episode: &StoredEpisode, arms: [&Arm; 2]) -> Result<Outcome> {
        Ok(self.screen(&[episode], |_| arms)?[0])
    }

    /// The texts without any one of which the task recovers. If there are none, those that break it
    /// alone; and failing that, all of them together.
    fn causes(
        &mut self,
        episode: &StoredEpisode,
        texts: &[&Module],
        all: &Arm,
        none: &Arm,
    ) -> Result<Vec<Vec<String>>> {
        let (mut needed, mut enough) = (Vec::new(), Vec::new());
        for text in texts.iter().filter(|_| texts.len() > 1) {
            let without = self.arm(texts.iter().copied().filter(|other| other != text))?;
            needed.extend(
                (self.duel(episode, [&without, all])? == Outcome::Regressed).then(|| text.name.clone()),
            );
        }
        for text in texts.iter().filter(|_| texts.len() > 1 && needed.is_empty()) {
            let alone = self.arm([*text])?;
            enough.extend(
                (self.duel(episode, [none, &alone])? == Outcome::Regressed).then(|| vec![text.name.clone()]),
            );
        }
        Ok(match (needed.is_empty(), enough.is_empty()) {
            (false, _) => vec![needed],
            (true, false) => enough,
            (true, true) => vec![texts.iter().map(|text| text.name.clone()).collect()],
        })
    }
}

impl Engine {
    pub(super) fn guard_texts(&self, report: &mut GuardReport) -> Result<()> {
        let (set, policy) = (self.store.active()?.set, self.settings()?.policy);
        let (texts, fixed): (Vec<_>, Vec<_>) =
            set.modules.iter().partition(|module| module.kind() == Kind::Text);
        if texts.is_empty() {
            return Ok(());
        }
        let earned = self.earned(&set.modules)?;
        let (mut tasks, repeatable) = (BTreeMap::<String, StoredEpisode>::new(), self.repeatable()?);
        let visit = |Visit { episode, active, .. }: Visit| {
            let Some(suites) = repeatable.get(&episode.name) else { return Ok(None) };
            let protected = suites.added_to(Baseline::of(&episode.annotations, active)).protected(&policy);
            // A task that a text was known to make worse was accepted with it.
            Ok(earned
                .get(episode.task_or_name())
                .map_or(protected, |task| task.is_fix())
                .then(|| episode.clone()))
        };
        self.sweep(&self.panel(&set.modules), None, visit, |found| {
            let Some(episode) = found else { return };
            let first = tasks.entry(episode.task_or_name().to_owned()).or_insert_with(|| episode.clone());
            if episode.id < first.id {
                *first = episode;
            }
        })?;

        let (all, max_runs) = (self.arm(&set, None)?, self.settings()?.weighing.max_runs);
        let session = RunSeries::open(self, Hasher::new("sprag guard").part(all.key.0))?;
        let fixed = fixed.into_iter().cloned().collect();
        let mut examiner = Examiner { engine: self, session, policy, fixed, runs_left: max_runs };
        let (none, mut earlier) = (examiner.arm([])?, HashMap::new());
        for (task, fix) in earned.iter().filter(|(task, _)| tasks.contains_key(*task)) {
            earlier.insert(task.as_str(), examiner.arm(&self.store.generation(fix.generation)?.set.modules)?);
        }
        let episodes: Vec<_> = tasks.values().collect();
        let outcomes = examiner.screen(&episodes, |task| [earlier.get(task).unwrap_or(&none), &all])?;
        for (episode, outcome) in episodes.into_iter().zip(outcomes) {
            report.unsettled += u64::from(outcome == Outcome::Diverged);
            if outcome == Outcome::Regressed {
                let case = Case::plain(Cause::RerunsWorse, episode.annotations.label, true);
                for mut with in examiner.causes(episode, &texts, &all, &none)? {
                    let case = CaseReport::new(episode, &case, None);
                    report.regressions.extend(with.pop().map(|module| Breach { module, with, case }));
                }
            }
        }
        // A text is idle once every task that it fixed does as well without it.
        for text in texts.iter().filter(|_| report.regressions.is_empty()) {
            let its_own =
                tasks.iter().filter(|(task, _)| earned.get(*task).is_some_and(|fix| fix.module == text.name));
            let its_own: Vec<_> = its_own.map(|(_, episode)| episode).collect();
            let without = examiner.arm(texts.iter().copied().filter(|other| other != text))?;
            let outcomes = examiner.screen(&its_own, |_| [&all, &without])?;
            if !outcomes.is_empty() && outcomes.iter().all(|&outcome| outcome == Outcome::Unchanged) {
                report.idle.push(text.name.clone());
            }
        }
        (report.runs, report.reruns) = (max_runs - examiner.runs_left, Some(examiner.session.spent()));
        if examiner.runs_left >= 2 {
            examiner.session.close()?;
        }
        Ok(())
    }
}
