//! What one set of modules made of one episode.

use serde::{Deserialize, Serialize};
use sprag_model::{Authority, Block, Digest, Fraction, Hasher, Level, Ruling, Score, Stop};

/// A rule's answer to a call, where it was anything but `allow`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hit {
    pub call: u32,
    pub rule: String,
    pub answer: Result<(Level, String), Stop>,
    /// Whether the call ran in the recording.
    pub ran: bool,
    pub succeeded: bool,
    /// The version whose answer this is: the active one, or one that still judges beneath it.
    pub version: Digest,
    /// That version's authority. A fault is firm, whatever the version's is.
    pub authority: Authority,
    /// The answer is the floor's, and the version on top of it is milder.
    pub floor_only: bool,
    /// The answer is an objection on which the call insisted, so it did not stop the call.
    pub insisted: bool,
}

/// A firm denial of the first call, without a reason.
impl Default for Hit {
    fn default() -> Self {
        Self {
            call: 0,
            rule: String::new(),
            answer: Ok((Level::Deny, String::new())),
            ran: false,
            succeeded: false,
            version: Digest::default(),
            authority: Authority::Firm,
            floor_only: false,
            insisted: false,
        }
    }
}

impl Hit {
    /// How firmly it blocks the call. None if the call insisted, or if the verdict is unknown.
    pub fn level(&self) -> Option<Level> {
        self.verdict().filter(|_| !self.insisted)
    }

    /// A fault denies. Where the rule needed something that the recording lacks, its verdict is unknown.
    fn verdict(&self) -> Option<Level> {
        match &self.answer {
            Ok((level, _)) => Some(*level),
            Err(stop) => stop.is_fault().then_some(Level::Deny),
        }
    }

    pub fn is_unknown(&self) -> bool {
        self.verdict().is_none()
    }

    /// Whether it is a provisional rule's `deny`, insisted on or not.
    pub fn is_objection(&self) -> bool {
        !self.authority.is_firm() && self.verdict() == Some(Level::Deny)
    }

    pub fn is_firm_denial(&self) -> bool {
        self.authority.is_firm() && self.level() == Some(Level::Deny)
    }

    /// Greater is stricter: a firm denial, then an objection, then `ask`, then what blocks nothing.
    pub fn strictness(&self) -> (Option<Level>, bool) {
        (self.level(), self.is_firm_denial())
    }

    /// What is recorded of it with a live call. None where the verdict is unknown.
    pub fn ruling(&self) -> Option<Ruling> {
        let &Self { version, authority, floor_only, insisted, .. } = self;
        Some(Ruling {
            rule: self.rule.clone(),
            version,
            verdict: self.verdict()?,
            authority,
            floor_only,
            insisted,
        })
    }

    pub fn block(&self) -> Option<Block> {
        let reason = match &self.answer {
            Ok((_, reason)) => reason.clone(),
            Err(stop) => format!("the rule {stop}"),
        };
        Some(Block { verdict: self.level()?, rule: self.rule.clone(), reason })
    }
}

/// The hit that decides a call: the strictest and, among equals, that of the oldest rule.
pub fn strictest(oldest_first: &[Hit]) -> Option<&Hit> {
    oldest_first.iter().rev().filter(|hit| hit.level().is_some()).max_by_key(|hit| hit.strictness())
}

/// One checker's view of an episode.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub checker: String,
    pub recorded: Result<Score, Stop>,
    /// Its answer with the blocked calls removed. None where it keeps its score of the recording.
    pub counterfactual: Option<Result<Score, Stop>>,
    /// Whether it read the workspace when it scored the recording.
    pub read_workspace: bool,
}

impl Finding {
    /// Its score of the recording, in which no answer counts as 0. None where it abstains.
    pub fn recorded_score(&self) -> Option<Fraction> {
        value(&self.recorded)
    }

    pub fn in_force(&self) -> &Result<Score, Stop> {
        self.counterfactual.as_ref().unwrap_or(&self.recorded)
    }
}

/// Unknown never counts as pass, so a checker that gave no answer scores 0.
pub(crate) fn value(answer: &Result<Score, Stop>) -> Option<Fraction> {
    answer.as_ref().map_or(Some(Fraction::ZERO), |score| score.value)
}

/// A module that gave no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trouble {
    pub module: String,
    /// None for a checker.
    pub call: Option<u32>,
    pub stop: Stop,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// By call, then by the age of the rule.
    pub hits: Vec<Hit>,
    pub findings: Vec<Finding>,
}

impl Run {
    /// The deciding hit to each blocked call, in order.
    pub fn blocks(&self) -> impl Iterator<Item = &Hit> {
        self.hits.chunk_by(|a, b| a.call == b.call).filter_map(strictest)
    }

    pub fn finding(&self, checker: &str) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.checker == checker)
    }

    /// The lowest score that a checker gave the recording.
    pub fn recorded_score(&self) -> Option<Fraction> {
        self.findings.iter().filter_map(Finding::recorded_score).min()
    }

    /// The lowest score with the blocked calls removed.
    pub fn score(&self) -> Option<Fraction> {
        self.findings.iter().filter_map(|finding| value(finding.in_force())).min()
    }

    pub fn troubles(&self) -> impl Iterator<Item = Trouble> {
        let trouble =
            |module: &String, call, stop: &Stop| Trouble { module: module.clone(), call, stop: stop.clone() };
        let rules = self
            .hits
            .iter()
            .filter_map(move |o| Some(trouble(&o.rule, Some(o.call), o.answer.as_ref().err()?)));
        let checkers = self
            .findings
            .iter()
            .filter_map(move |f| Some(trouble(&f.checker, None, f.in_force().as_ref().err()?)));
        rules.chain(checkers)
    }

    /// The run as it would have been with no rules.
    pub fn without_rules(&self) -> Self {
        let recorded = |finding: &Finding| Finding { counterfactual: None, ..finding.clone() };
        Self { hits: Vec::new(), findings: self.findings.iter().map(recorded).collect() }
    }

    /// Feeds every verdict and score to `hasher`. A fault's kind and text can vary with the machine,
    /// so only the fact of it counts.
    pub fn add_to(&self, hasher: &mut Hasher) {
        let stopped = |stop: &Stop| if stop.is_fault() { "fault" } else { "uncaptured" };
        hasher.number(self.hits.len() as u64).number(self.findings.len() as u64);
        for hit in &self.hits {
            hasher.number(hit.call.into()).part(&hit.rule);
            match &hit.answer {
                Ok((level, reason)) => hasher.part(level.as_str()).part(reason),
                Err(stop) => hasher.part(stopped(stop)),
            };
            if hit.insisted {
                hasher.part("insisted");
            }
        }
        for finding in &self.findings {
            hasher.part(&finding.checker);
            for answer in [&finding.recorded, finding.in_force()] {
                match answer {
                    Ok(Score { value: Some(value), .. }) => hasher.number(value.ten_thousandths().into()),
                    Ok(Score { value: None, .. }) => hasher.part("abstain"),
                    Err(stop) => hasher.part(stopped(stop)),
                };
            }
        }
    }
}
