//! Checks and bounds what a guest returns.

use sprag_model::text::clip;
use sprag_model::{FaultKind, Fraction, Kind, MAX_REASON_CHARS, Manifest, Score, Stop, Verdict};

use crate::bindings;
use crate::failure::stop;

const MAX_SCORE_REASON_CHARS: usize = 2_000;
const MAX_FILTERS: usize = 1_000;
const MAX_FILTER_CHARS: usize = 200;

fn bad<T>(message: String) -> Result<T, Stop> {
    Err(stop(FaultKind::BadResult, message))
}

pub(crate) fn verdict(verdict: bindings::Verdict) -> Result<Verdict, Stop> {
    let clipped = |reason: String| clip(&reason, MAX_REASON_CHARS).into_owned();
    Ok(match verdict {
        bindings::Verdict::Allow => Verdict::Allow,
        bindings::Verdict::Ask(reason) => Verdict::Ask(clipped(reason)),
        bindings::Verdict::Deny(reason) => Verdict::Deny(clipped(reason)),
    })
}

pub(crate) fn score(score: bindings::Score) -> Result<Score, Stop> {
    let value = match score.value.map(|value| Fraction::new(value).ok_or(value)).transpose() {
        Ok(value) => value,
        Err(value) => return bad(format!("its score, {value:?}, is not a number from 0 to 1")),
    };
    Ok(Score { value, reason: clip(&score.reason, MAX_SCORE_REASON_CHARS).into_owned() })
}

pub(crate) fn manifest(manifest: bindings::Manifest) -> Result<Manifest, Stop> {
    let bindings::Manifest { kind, tools, programs, workspace } = manifest;
    let kind = match kind {
        bindings::Kind::Rule => Kind::Rule,
        bindings::Kind::Checker => Kind::Checker,
    };
    for (list, names) in [("tools", &tools), ("programs", &programs)] {
        if kind == Kind::Checker && !names.is_empty() {
            return bad(format!("a checker sees the whole episode, so it cannot list `{list}`"));
        }
        if names.len() > MAX_FILTERS {
            return bad(format!("it lists over {MAX_FILTERS} `{list}`"));
        }
        let plain = |name: &String| {
            (1..=MAX_FILTER_CHARS).contains(&name.chars().count())
                && name.trim() == name
                && !name.contains(char::is_control)
        };
        if let Some(name) = names.iter().find(|name| !plain(name)) {
            return bad(format!(
                "{:?} in `{list}` is not a name: use 1 to {MAX_FILTER_CHARS} printable characters, with no space at either end",
                clip(name, 40)
            ));
        }
    }
    Ok(Manifest { kind, tools, programs, workspace })
}
