//! Fresh runs of tasks through the operator's runner or agent, in pairs. No lock on the store is held meanwhile.

pub(crate) mod agent;
mod arm;
pub(crate) mod compare;
mod journal;
mod proposal;
mod runner;
pub(crate) mod tasks;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, mpsc};

use serde::Serialize;
use sprag_files::{Folder, NothingCaptured, Recorder};
use sprag_gate::{Hit, Plan, PlannedPair, Run};
use sprag_import::redact::Redactor;
use sprag_model::{Digest, Episode, Fraction, Hasher, HostError, Label, Level, Workspace};

pub(crate) use self::arm::Arm;
use self::journal::{Journal, Played};
pub(crate) use self::proposal::ProposalRuns;
use self::runner::{PreparedRun, Returned};
use crate::admit::examples::UnstoredScene;
use crate::settings::weighing::WeighingSettings;
use crate::{Engine, Error, Progress, Result, Visibility};

/// What some runs took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Spent {
    /// How many of them an interrupted command had made already.
    pub resumed: u64,
    /// The sum over all runs.
    pub seconds: f64,
    /// The sum of what the runner reported, if it did.
    pub cost: Option<f64>,
}

/// One task, to be run once in each of two arms on one seed.
pub(crate) struct Order<'a> {
    pub episode: String,
    pub task: String,
    pub round: u32,
    /// Without the change, and with it.
    pub arms: [&'a Arm; 2],
}

/// The two scores, and whether the second arm's modules were in force.
pub(crate) type Scores = ([Fraction; 2], bool);

/// Says which pairs to run, and hears how they went.
pub(crate) trait Schedule<'a> {
    type Ticket;
    /// None if there is nothing to start for now.
    fn next(&mut self) -> Option<(Self::Ticket, Order<'a>)>;
    fn done(&mut self, ticket: Self::Ticket, scores: Scores);
}

/// A plan, with the arms for each of its tasks.
pub(crate) struct Planned<'p, F>(pub &'p mut Plan, pub F);

impl<'a, F: Fn(&str) -> [&'a Arm; 2]> Schedule<'a> for Planned<'_, F> {
    type Ticket = PlannedPair;

    fn next(&mut self) -> Option<(PlannedPair, Order<'a>)> {
        let turn = self.0.start()?;
        let subject = self.0.subject(turn)?;
        let (episode, task) = (subject.episode.clone(), subject.task.clone());
        Some((turn, Order { arms: self.1(&task), episode, task, round: turn.round }))
    }

    fn done(&mut self, turn: PlannedPair, (scores, in_force): Scores) {
        self.0.finish(turn, scores, in_force);
    }
}

/// The runs of one command. Each is written down as it ends, so the same command resumes.
pub(crate) struct RunSeries<'e> {
    engine: &'e Engine,
    settings: WeighingSettings,
    visibility: Visibility,
    redactor: Option<Redactor>,
    journal: Journal,
}

impl<'e> RunSeries<'e> {
    /// `purpose` names all that the runs depend on, besides the runner.
    pub fn open(engine: &'e Engine, purpose: &mut Hasher) -> Result<Self> {
        let settings = engine.settings()?.weighing;
        let key = purpose.part(&settings.runner).part(&settings.runner_folder);
        let key = if settings.uses_agent() { key.part(&settings.agent) } else { key }.finish();
        let redactor = engine.redactor()?;
        let journal = Journal::open(engine.store.folder(), key)?;
        Ok(Self { engine, settings, visibility: engine.visibility()?, redactor, journal })
    }

    /// A pair that has been run already.
    pub fn earlier(&self, task: &str, round: u32, arms: [&Arm; 2]) -> Option<Scores> {
        let [without, with] = [0, 1].map(|side| self.journal.get(run_key(task, round, arms, side)));
        Some(([without?.score, with?.score], with?.in_force))
    }

    pub fn made(&self) -> u64 {
        self.journal.count()
    }

    pub fn spent(&self) -> Spent {
        self.journal.spent()
    }

    /// The question is settled, so asking it again takes new runs on new seeds. Returns how many were made.
    pub fn close(self) -> Result<u64> {
        let made = self.made();
        self.journal.remove()?;
        Ok(made)
    }

    /// After an error nothing more is started, and the runs under way are kept.
    pub fn drive<'a, S: Schedule<'a>>(&mut self, schedule: &mut S) -> Result<()> {
        let width = self.engine.threads.count.get().min(self.settings.parallel_runs.max(1));
        let (sender, returned) = mpsc::channel();
        let (mut open, mut waiting) = (HashMap::new(), VecDeque::new());
        let (mut running, mut numbers, mut failure) = (0, 0_u64.., None);
        std::thread::scope(|scope| {
            loop {
                while running < width && failure.is_none() {
                    let Some((number, side)) = waiting.pop_front() else {
                        let Some(((ticket, order), number)) = schedule.next().zip(numbers.next()) else {
                            break;
                        };
                        // The arms take turns to go first, so that a runner's own rhythm favours neither.
                        let sides = if order.round % 2 == 0 { [0, 1] } else { [1, 0] };
                        let is_new = |side: &usize| self.journal.get(order.key(*side)).is_none();
                        waiting.extend(sides.into_iter().filter(is_new).map(|side| (number, side)));
                        match self.earlier(&order.task, order.round, order.arms) {
                            Some(scores) => schedule.done(ticket, scores),
                            None => _ = open.insert(number, (ticket, order)),
                        }
                        continue;
                    };
                    match self.prepared(&open[&number].1, side) {
                        Ok(prepared) => {
                            let sender = sender.clone();
                            scope.spawn(move || _ = sender.send((number, side, prepared.run())));
                            running += 1;
                        }
                        Err(error) => failure = Some(error),
                    }
                }
                let Some(Ok((number, side, result))) = (running > 0).then(|| returned.recv()) else {
                    return failure.map_or(Ok(()), Err);
                };
                running -= 1;
                let order = &open[&number].1;
                failure = failure.or(self.keep(order, side, result).err());
                if let Some(scores) = self.earlier(&order.task, order.round, order.arms)
                    && let Some((ticket, _)) = open.remove(&number)
                {
                    schedule.done(ticket, scores);
                }
            }
        })
    }

    fn prepared(&self, order: &Order, side: usize) -> Result<PreparedRun> {
        let store = &self.engine.store;
        let case = store.unpack(&store.episode(&order.episode)?)?;
        let seed = self.journal.seed(&order.task, order.round);
        let (agent, case) = (self.engine.agent.as_ref(), Episode { name: order.episode.clone(), ..case });
        Ok(PreparedRun::prepare(&self.settings, agent, order.arms[side], &order.task, case, seed)
            .map_err(|cause| HostError::caused("cannot prepare a folder for the runner", cause))?)
    }

    /// What a runner prints can quote its task, so a proposer is told nothing of a held-out one.
    fn keep(&mut self, order: &Order, side: usize, result: Result<Returned, String>) -> Result<()> {
        let played = result.and_then(|returned| self.score(order.arms, side, returned));
        let played = played.map_err(|cause| {
            let cause =
                self.redactor.as_ref().map_or(cause.as_str().into(), |it| it.text(&cause)).into_owned();
            match self.visibility.sees_task(&order.task) {
                true => Error::Runner { task: order.task.clone(), cause },
                false => Error::HeldOutRun { for_operator: cause },
            }
        })?;
        self.journal.add(order.key(side), played)?;
        (self.engine.on_progress)(Progress { doing: "fresh runs", done: self.made(), total: 0 });
        Ok(())
    }

    /// Both arms are scored by the checkers of the second.
    fn score(&self, arms: [&Arm; 2], side: usize, mut returned: Returned) -> Result<Played, String> {
        if let Some(redactor) = &self.redactor {
            redactor.episode(&mut returned.episode);
        }
        let scene = scene_of(&returned.episode, self.settings.uses_agent())?;
        let score = match returned.episode.label {
            Some(Label::Pass) => Fraction::ONE,
            Some(Label::Fail) => Fraction::ZERO,
            None => {
                let mut findings = arms[1].panel.check(&scene).map_err(|error| error.to_string())?;
                // A checker of calls would pass a run of which no call was recorded.
                findings.retain(|finding| returned.has_calls || arms[1].reads_files(&finding.checker));
                let suites =
                    returned.suites_pass.map(|pass| if pass { Fraction::ONE } else { Fraction::ZERO });
                let score = Run { findings, ..Run::default() }.score().into_iter().chain(suites).min();
                score.ok_or(match returned.has_calls {
                    true => "its transcript has no label, and no active checker gives it a score",
                    false => "Sprag's hooks recorded nothing of it, and no suite or checker of files gives it a score",
                })?
            }
        };
        let (arm, other) = (arms[side], arms[1 - side]);
        let in_force = enforced(arm, other, &returned)?
            && returned
                .loaded
                .is_none_or(|loaded| arm.texts_beyond(other).all(|text| text.is_among(&loaded)));
        Ok(Played { score, in_force, seconds: returned.seconds, cost: returned.cost })
    }
}

/// Whether the rules that `arm` adds had their effect in its run. They did not if a call that they block
/// succeeded, even by a person's approval. Where their verdict depends on files, only Sprag's presence tells.
fn enforced(arm: &Arm, other: &Arm, returned: &Returned) -> Result<bool, String> {
    let added = arm.rules_beyond(other);
    if added.is_empty() || !returned.has_calls {
        return Ok(added.is_empty());
    }
    // The files that a rule saw at each call are not known, and must not read as absent.
    let scene = UnstoredScene::new(&returned.episode, Some(Arc::new(NothingCaptured)))?;
    let run = arm.panel.run(&scene).map_err(|error| error.to_string())?;
    let was_ignored = |hit: &Hit| match hit.level() {
        Some(Level::Deny) => true,
        Some(Level::Ask) => added.contains(&&hit.rule),
        None => added.contains(&&hit.rule) && !returned.judged,
    };
    Ok(!run.hits.iter().any(|hit| hit.succeeded && was_ignored(hit)))
}

impl Order<'_> {
    fn key(&self, side: usize) -> Digest {
        run_key(&self.task, self.round, self.arms, side)
    }
}

fn run_key(task: &str, round: u32, arms: [&Arm; 2], side: usize) -> Digest {
    let mut hasher = Hasher::new("sprag run");
    hasher
        .part(task)
        .number(round.into())
        .part(arms[0].key.0)
        .part(arms[1].key.0)
        .number(side as u64)
        .finish()
}

fn scene_of(episode: &Episode, is_on_view: bool) -> Result<UnstoredScene, String> {
    let folder = if is_on_view { Folder::open_unnamed } else { Folder::open_ambient };
    let open = |path: &String| match folder(path.as_ref()) {
        Ok(folder) => {
            Ok(Arc::new(Recorder::new(folder.lacking(episode.uncaptured.clone()), Default::default()))
                as Arc<dyn Workspace>)
        }
        Err(cause) => Err(format!("cannot open `{path}`, the workspace that its transcript names: {cause}")),
    };
    UnstoredScene::new(episode, episode.workspace.as_ref().map(open).transpose()?)
}
