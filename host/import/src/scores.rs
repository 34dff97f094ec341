//! Turns words, rewards and scores into labels.

use sprag_model::Label;

use crate::Reason;
use crate::json::Json;
use crate::summary::shown;

/// tau-bench's tolerance for a full reward.
const TOLERANCE: f64 = 1e-6;

/// Parts of the names of scores for which 1 means a good run. With any other name, such as `toxicity`, it
/// may as well mean a bad one.
const HIGHER_IS_BETTER: &[&str] = &[
    "accura", "correct", "exact", "feedback", "grade", "helpful", "judge", "label", "pass", "quality",
    "resolved", "reward", "success", "thumb", "verdict",
];

/// Which score gives the label, and which of its values pass.
#[derive(Clone, Debug, Default)]
pub struct Scoring {
    /// The score of a trace, the scorer of an Inspect log, or the column of a table.
    pub name: Option<String>,
    /// The worst score that passes.
    pub threshold: Option<f64>,
    pub lower_is_better: bool,
}

impl Scoring {
    /// Without a threshold, only a full reward is a pass.
    pub(crate) fn of_reward(&self, reward: f64) -> Label {
        let passes = match (self.threshold, self.lower_is_better) {
            (Some(threshold), false) => reward >= threshold,
            (None, false) => reward >= 1.0 - TOLERANCE,
            (threshold, true) => reward <= threshold.unwrap_or(0.0),
        };
        if passes { Label::Pass } else { Label::Fail }
    }

    /// Without a threshold, no number but 0 and 1 is a label.
    pub(crate) fn of_word(&self, word: &str) -> Option<Label> {
        let score = match &*word.trim().to_lowercase() {
            "pass" | "passed" | "success" | "succeeded" | "correct" => return Some(Label::Pass),
            "fail" | "failed" | "failure" | "incorrect" => return Some(Label::Fail),
            "true" | "yes" => return Some(if self.lower_is_better { Label::Fail } else { Label::Pass }),
            "false" | "no" => return Some(if self.lower_is_better { Label::Pass } else { Label::Fail }),
            number => number.replace(',', ".").parse::<f64>().ok().filter(|score| score.is_finite())?,
        };
        (self.threshold.is_some() || score == 0.0 || score == 1.0).then(|| self.of_reward(score))
    }

    /// The label in a field that is meant to hold one.
    pub(crate) fn of_label(&self, value: &Json) -> Result<Option<Label>, Reason> {
        if matches!(value, Json::Null) || value.as_str().is_some_and(|word| word.trim().is_empty()) {
            return Ok(None);
        }
        let word = word_of(value);
        self.of_word(&word).map(Some).ok_or_else(|| Reason::UnreadLabel(shown(&word, 40)))
    }

    /// The label for a field that holds a reward.
    pub(crate) fn of_rewarded(&self, value: &Json) -> Result<Option<Label>, Reason> {
        value.as_f64().map_or_else(|| self.of_label(value), |reward| Ok(Some(self.of_reward(reward))))
    }

    /// Whether the score of this name is the one that was asked for, or none was.
    pub(crate) fn picks(&self, name: &str) -> bool {
        self.name.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(name))
    }

    /// The label on which an episode's scores agree, given as their names and values. Unless one was asked
    /// for, only those count whose name says which end is good.
    pub(crate) fn of_scores(&self, scores: &[(String, String)]) -> Result<Option<Label>, Reason> {
        let is_chosen = self.name.is_some()
            || (self.threshold.is_some() || self.lower_is_better)
                && scores.iter().all(|(name, _)| *name == scores[0].0);
        let counts = |name: &str| if is_chosen { self.picks(name) } else { is_higher_better(name) };
        let counted: Vec<_> = scores.iter().filter(|(name, _)| counts(name)).collect();
        let labels: Vec<_> = counted.iter().map(|(_, value)| self.of_word(value)).collect();
        let unclear = |scores: Vec<&(String, String)>, what: &str| {
            let mut names: Vec<_> = scores.iter().map(|(name, _)| format!("`{}`", shown(name, 40))).collect();
            names.sort();
            names.dedup();
            Err(Reason::UnclearScores(format!("no label from {}: {what}", names.join(", "))))
        };
        match labels[..] {
            _ if scores.is_empty() => Ok(None),
            [] if is_chosen => unclear(scores.iter().collect(), "none has the name that was asked for"),
            [] => unclear(scores.iter().collect(), "it is not known which values are good"),
            _ if labels.contains(&None) => unclear(counted, "a value is neither a pass nor a fail"),
            [first, ..] if labels.iter().all(|&label| label == first) => Ok(first),
            _ => unclear(counted, "the values disagree"),
        }
    }
}

/// The names and values of scores that stand in an object by name, or in a list of objects.
pub fn named(scores: &Json) -> Vec<(String, String)> {
    let by_name = scores.fields().filter_map(|(name, score)| Some((name.into(), value_of(score)?)));
    by_name.chain(scores.items().iter().filter_map(listed)).collect()
}

/// The name and value of a score that is an object with both.
pub fn listed(score: &Json) -> Option<(String, String)> {
    Some((score.any(&["name", "key"]).id()?, value_of(score)?))
}

fn value_of(score: &Json) -> Option<String> {
    // A category has a number too, which says only where it stands in a list.
    let category = Some(score.any(&["stringValue", "string_value"])).filter(|category| category.is_set());
    (!score.is_null()).then(|| word_of(category.unwrap_or(score.any(&["avg", "score", "value"]).or(score))))
}

/// A value as it would stand in the cell of a table.
pub fn word_of(value: &Json) -> String {
    match value.to_value() {
        serde_json::Value::String(word) => word,
        other => other.to_string(),
    }
}

fn is_higher_better(name: &str) -> bool {
    let name = name.to_lowercase();
    let words = || name.split(|c: char| !c.is_alphanumeric());
    let is_negated =
        words().any(|word| ["not", "no", "non", "down", "negative", "fail", "error"].contains(&word));
    name == "score"
        || (!is_negated && words().any(|word| HIGHER_IS_BETTER.iter().any(|good| word.starts_with(good))))
}
