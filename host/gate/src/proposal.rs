//! What the gate knows of a proposal besides its cases. It is logged with the decision.

use serde::{Deserialize, Serialize};
use sprag_model::{Kind, keywords};

use crate::{Outcome, Reruns};

keywords! {
    pub enum Author {
        Operator = "operator",
        /// The proposer's role, a healer or a tracked file.
        Agent = "agent",
        /// A branch in `sprag ci`. It is held to an agent's standard, but what is admitted is firm, since
        /// a person merges it and no live evidence comes back to a repository.
        Branch = "branch",
    }
}

impl Author {
    fn operator() -> Self {
        Self::Operator
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proposal {
    pub kind: Kind,
    #[serde(default = "Author::operator")]
    pub author: Author,
    /// It faulted when it was asked what it is.
    pub broken: bool,
    /// It is an envelope that only the operator may apply.
    #[serde(default)]
    pub widens: bool,
    /// The episodes that it claims to fix, with their outcomes.
    pub fixes: Vec<(String, Outcome)>,
    pub failed_examples: u64,
    pub replaces: Option<Replaced>,
    /// The active text that this text repeats.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duplicates: Option<String>,
    /// By how many bytes the active texts would pass their budget.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub over_budget: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reruns: Option<Reruns>,
    /// Only a gain admits it. An envelope cannot object, and fresh runs or a trial give better evidence than
    /// objections would.
    #[serde(default)]
    pub needs_gain: bool,
    /// It has an example that it blocks, or for a checker one that it passes.
    #[serde(default)]
    pub acts_in_example: bool,
    /// One of the everyday calls that it stops, if it stops most calls of that sort.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wholesale: Option<String>,
    /// A tool that it watches and that no episode calls, with the recorded tool that is spelt most alike.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub misspelt: Option<(String, String)>,
    /// The packages that it carries and that the active version does not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub new_packages: Vec<String>,
    /// This very version was in force, and was withdrawn or retired.
    #[serde(default)]
    pub withdrawn: bool,
    /// It was made in an episode that was under way, and judged on that one too.
    #[serde(default)]
    pub in_running_episode: bool,
}

impl Proposal {
    /// The operator's, with nothing claimed, replaced or wrong.
    pub fn of(kind: Kind) -> Self {
        Self {
            kind,
            author: Author::Operator,
            broken: false,
            widens: false,
            fixes: Vec::new(),
            failed_examples: 0,
            replaces: None,
            duplicates: None,
            over_budget: None,
            reruns: None,
            needs_gain: false,
            acts_in_example: false,
            wholesale: None,
            misspelt: None,
            new_packages: Vec::new(),
            withdrawn: false,
            in_running_episode: false,
        }
    }
}

/// How a candidate relates to the active module of its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Replaced {
    pub locked: bool,
    pub narrows_filters: bool,
    /// How many of that module's examples the candidate fails.
    pub failed_examples: u64,
    /// The candidate is that very version.
    pub identical: bool,
    /// That module, or a version beneath it, is firm.
    pub firm: bool,
    /// That checker flags the episode in which the edit was made, and the candidate does not.
    pub clears_running: bool,
    /// None where no search was made.
    pub search: Option<Searched>,
}

/// What came of the search for an input that the old version stops and the new one lets through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Searched {
    Witness,
    NoWitness,
    TooFewCases,
}
