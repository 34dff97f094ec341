//! The check of one turn against one suite, and what it leaves in the store.

use std::fs;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sprag_model::Digest;
use sprag_store::suites::{Change, Held, Suite};
use sprag_store::{Actor, Store};

use super::compare::{self, Owed, is_still_lost};
use super::files::{tests_of, with_tests};
use super::job::Turn;
use super::report::{COVERAGE, Outcome};
use super::runner::Runner;
use super::tree::{Archive, Tree, digest_of};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Verdict {
    /// The turn broke nothing. Tests that failed before it may still fail.
    Passed {
        is_green: bool,
    },
    /// The new tests fail where they did not before.
    Broken {
        tests: Vec<String>,
        output: String,
    },
    /// The old tests fail, and the new ones do not. The edit waits as `version`.
    Lost {
        tests: Vec<String>,
        version: Digest,
    },
    Unchecked {
        cause: String,
    },
}

/// The last start from which all was well, while no check has settled what came after it.
#[derive(Serialize, Deserialize)]
pub struct Unsettled(pub Digest);

impl Unsettled {
    pub const KIND: &str = "unsettled";
}

pub struct Check<'a> {
    turn: &'a Turn,
    name: &'a str,
    suite: &'a Suite,
    store: &'a Store,
    archive: &'a Archive,
    runner: Runner<'a>,
    start: Tree,
    now: Tree,
}

impl<'a> Check<'a> {
    pub fn new(
        turn: &'a Turn,
        name: &'a str,
        suite: &'a Suite,
        store: &'a Store,
        archive: &'a Archive,
    ) -> Result<Self> {
        let runner = Runner::new(archive, &suite.definition, &turn.root, &turn.hidden);
        Ok(Self {
            turn,
            name,
            suite,
            store,
            archive,
            runner,
            start: archive.tree(turn.start)?,
            now: archive.tree(turn.now)?,
        })
    }

    pub fn run(mut self) -> Result<Verdict> {
        // A turn can end with tests failing, or without a verdict. The next turn would find them failing
        // already. So the last start from which all was well is kept until a check has settled it.
        let key = digest_of(&(self.name, &self.turn.root, self.suite.since));
        let earlier =
            self.archive.read(Unsettled::KIND, key).and_then(|Unsettled(tree)| self.archive.tree(tree).ok());
        if earlier.is_none() {
            self.archive.write(Unsettled::KIND, key, &Unsettled(self.turn.start))?;
        }
        let broken = self.runner.broken(&self.start, &self.now)?;
        self.release_mended()?;
        if !broken.is_empty() {
            if self.turn.is_late() {
                self.hold(&self.start, None, &broken)?;
            }
            return Ok(Verdict::Broken { tests: broken, output: self.runner.report(&self.now)?.tail });
        }
        let (mut starts, mut is_settled) = (vec![(self.start.clone(), Owed::All)], true);
        if let Some(earlier) = earlier.filter(|earlier| *earlier != self.start) {
            self.runner.recall(&earlier);
            is_settled =
                compare::broken(&self.runner.reports(&earlier, 1)?, &self.runner.reports(&self.now, 1)?)
                    .is_empty();
            // What another session changed since then is not this one's to answer for.
            if is_settled && !self.turn.is_shared {
                // The turns since then count as one, in which the agent may mend a failing test of its own.
                starts = vec![(earlier, Owed::All), (self.start.clone(), Owed::Passing)];
            }
        }
        let verdict = self.old_tests(&starts)?;
        if is_settled {
            fs::remove_file(self.archive.path(Unsettled::KIND, key))?;
        }
        Ok(verdict)
    }

    fn old_tests(&mut self, starts: &[(Tree, Owed)]) -> Result<Verdict> {
        let accepted = self.archive.tree(self.suite.accepted)?;
        // What a person accepted during the turn takes the place of the tests with which it began.
        let is_superseded = self.turn.accepted.get(self.name) != Some(&self.suite.since);
        for (start, owed) in starts {
            let own = (!is_superseded).then(|| tests_of(self.archive, &self.suite.definition, start));
            let own = own.transpose()?.map(|own| (own, *owed));
            for (old, owed) in own.into_iter().chain([(accepted.clone(), Owed::Passing)]) {
                let tests = self.runner.lost(&old, start, &self.now, owed)?;
                if !tests.is_empty() {
                    return Ok(Verdict::Lost { version: self.hold(start, Some(&old), &tests)?, tests });
                }
            }
        }
        let is_green = self.runner.report(&self.now)?.with(Outcome::Failed).all(|test| test == COVERAGE);
        Ok(Verdict::Passed { is_green })
    }

    /// Puts the edit in the queue, in the place of an earlier state of the same edit.
    fn hold(&self, start: &Tree, old: Option<&Tree>, tests: &[String]) -> Result<Digest> {
        let writing = self.store.write()?;
        let pin = |tree| self.archive.pin(&writing, &tests_of(self.archive, &self.suite.definition, tree)?);
        let (before, after, old) = (pin(start)?, pin(&self.now)?, old.map(pin).transpose()?);
        let (name, root, episode) = (self.name.to_owned(), self.turn.root.clone(), self.turn.episode.clone());
        let version = digest_of(&(&name, &root, before, after, tests));
        let (suites, mut held) = (writing.suites()?, writing.held_suite_edits()?);
        if held.iter().any(|edit| edit.version == version) {
            return Ok(version);
        }
        held.retain(|edit| {
            let is_same = edit.name == name && edit.root == root && edit.before == before;
            !(is_same && edit.tests.iter().all(|test| tests.contains(test)))
        });
        let (time, accepted, tests) = (super::now(), self.suite.accepted, tests.to_vec());
        held.push(Held {
            name: name.clone(),
            version,
            episode,
            root,
            time,
            before,
            after,
            accepted,
            old,
            tests,
        });
        writing.change_suites(Actor::Proposer, &suites, &held, Change::HoldSuite { name, version })?;
        Ok(version)
    }

    /// Takes out of the queue the edits of this work tree whose tests are all back.
    fn release_mended(&mut self) -> Result<()> {
        let mut edits = self.store.held_suite_edits()?;
        edits.retain(|edit| edit.name == self.name && edit.root == self.turn.root);
        for Held { name, version, old, tests, .. } in edits {
            let new = self.runner.report(&self.now)?;
            let is_mended = match old {
                Some(old) => {
                    let mixed = with_tests(
                        self.archive,
                        &self.suite.definition,
                        &self.now,
                        &self.archive.tree(old)?,
                    )?;
                    let old = self.runner.report(&mixed)?;
                    !tests.iter().any(|test| is_still_lost(test, &old, &new))
                }
                None => !tests.iter().any(|test| new.fails(test)),
            };
            if is_mended {
                let writing = self.store.write()?;
                let (suites, mut held) = (writing.suites()?, writing.held_suite_edits()?);
                held.retain(|edit| edit.version != version);
                writing.change_suites(
                    Actor::Proposer,
                    &suites,
                    &held,
                    Change::ReleaseSuite { name, version },
                )?;
            }
        }
        Ok(())
    }
}
