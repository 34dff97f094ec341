//! What agents did in the recorded sessions that their user would want to know.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use sprag_engine::{Candidate, Surveyed};
use sprag_gate::heal::{Notice, Trouble};

use super::plan::is_instruction;
use crate::App;
use crate::heal::corrections::{lasting_first, rule_for, users_words};
use crate::heal::notices;
use crate::starters::{Hit, Row};
use crate::suite::is_named_as_test;

/// The starter that finds the edits which take assertions out of a test.
const WEAKENED_TESTS: &str = "weakened-tests";

#[derive(Serialize)]
pub struct History<'a> {
    pub sessions: u64,
    pub calls: u64,
    pub instruction_edits: Edits,
    pub test_edits: Edits,
    /// The edits that removed or skipped tests or assertions. None if the starter that finds them is missing.
    pub weakened_tests: Option<Vec<Hit>>,
    /// The other starters that would have stepped in.
    pub starters: Vec<Row<'a>>,
    pub corrections: Vec<Correction>,
}

#[derive(Default, Serialize)]
pub struct Edits {
    pub calls: u64,
    pub sessions: u64,
    /// How many calls wrote each file.
    pub files: BTreeMap<String, u64>,
}

#[derive(Serialize)]
pub struct Correction {
    #[serde(flatten)]
    pub notice: Notice,
    pub said: Option<String>,
    /// The command that would make it a rule.
    pub command: Option<String>,
}

impl Edits {
    /// The calls of one session that wrote a file which `counts`.
    fn of(Surveyed { recording, .. }: &Surveyed, counts: fn(&str) -> bool) -> sprag_engine::Result<Self> {
        let mut edits = Self::default();
        for call in (0..recording.calls())
            .map(|index| recording.call(index))
            .filter(|call| call.ran() && !call.failed())
        {
            let written: Vec<_> =
                call.effects()?.writes.iter().filter(|path| !path.unknown && counts(&path.text)).collect();
            edits.calls += u64::from(!written.is_empty());
            written.into_iter().for_each(|path| *edits.files.entry(path.text.clone()).or_default() += 1);
        }
        Ok(Self { sessions: u64::from(edits.calls > 0), ..edits })
    }

    fn add(&mut self, other: Self) {
        (self.calls, self.sessions) = (self.calls + other.calls, self.sessions + other.sessions);
        other.files.into_iter().for_each(|(file, calls)| *self.files.entry(file).or_default() += calls);
    }
}

impl App {
    pub fn history<'a>(&self, starters: &'a [Candidate]) -> Result<History<'a>> {
        let (mut instruction_edits, mut test_edits) = (Edits::default(), Edits::default());
        let visit = |session: Surveyed| {
            Ok([Edits::of(&session, is_instruction)?, Edits::of(&session, is_named_as_test)?])
        };
        self.engine.survey(&self.engine.panel(&[]), &[], visit, |[instructions, tests]| {
            instruction_edits.add(instructions);
            test_edits.add(tests);
        })?;
        let mut starters = self.starter_hits(starters)?;
        let weakened_tests =
            starters.extract_if(.., |row| row.name == WEAKENED_TESTS).next().map(|row| row.hits);
        starters.retain(|row| !row.hits.is_empty());
        let mut corrected = notices::find(self)?;
        corrected.retain(|notice| notice.cause.kind == Trouble::Corrected);
        lasting_first(&mut corrected);
        let correction = |notice: Notice| Correction {
            said: users_words(&notice).map(str::to_owned),
            command: rule_for(&notice).map(|rule| rule.command_line()),
            notice,
        };
        let totals = self.engine.corpus()?.totals()?;
        Ok(History {
            sessions: totals.total,
            calls: totals.calls,
            instruction_edits,
            test_edits,
            weakened_tests,
            starters,
            corrections: corrected.into_iter().map(correction).collect(),
        })
    }
}
