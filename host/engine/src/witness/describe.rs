//! Puts changes into words, without quoting a secret.

use std::borrow::Cow;

use sprag_import::redact::Redactor;
use sprag_model::text::clip;
use sprag_model::{Event, HostError};

use super::change::{Change, Place};
use super::files::Seen;
use super::input::Input;
use super::start::Start;

const LONGEST_QUOTE: usize = 60;
const LONGEST_ARGUMENT: usize = 120;

/// One change, as in "`ledger.csv`" and "missing".
pub(super) struct Clause {
    pub subject: String,
    pub state: String,
}

impl Change {
    /// What sort of change it is, in words that quote nothing.
    pub fn clause(&self) -> Clause {
        let (subject, state) = match self {
            Self::Remove(_) => ("a file", "missing"),
            Self::Create(..) => ("a file", "written"),
            Self::Rename(..) => ("a file", "renamed"),
            Self::Edit { place: Place::File(_), .. } | Self::Replace { .. } => ("a file", "changed"),
            Self::Edit { place: Place::Message(_), .. } => ("a message", "changed"),
            Self::Edit { .. } => ("a call", "changed"),
            Self::Break { .. } => ("a function's result", "wrong"),
            Self::Drop(_) => ("a call or message", "dropped"),
            Self::Flip(_) => ("a call's status", "reversed"),
            Self::Repeat { .. } => ("a call or message", "repeated"),
            Self::Move { .. } => ("a call or message", "moved"),
            Self::Add { .. } => ("a call", "added"),
        };
        Clause { subject: subject.into(), state: state.into() }
    }
}

fn quote(text: &str, limit: usize) -> String {
    format!("`{}`", clip(text, limit).replace('\n', "\\n").replace('\r', "\\r").replace('\t', "\\t"))
}

/// Finds secrets, whether or not the store redacts. It writes no placeholder that is shown, so its key is no matter.
pub(super) struct Describer(Redactor);

impl Describer {
    pub fn new() -> Self {
        Self(Redactor::new(&[0; 32]))
    }

    fn has_secret(&self, text: &str) -> bool {
        matches!(self.0.text(text), Cow::Owned(_))
    }

    /// A part of a secret is not recognised as one, so nothing is quoted of a text that holds any.
    fn is_secret(&self, input: &Input, place: &Place) -> Result<bool, HostError> {
        if let Place::Input(step) | Place::Argument(step, _) = place {
            let mut event = input.steps[*step].event.clone();
            self.0.event(&mut event);
            return Ok(event != input.steps[*step].event);
        }
        Ok(input.text(place)?.is_some_and(|text| self.has_secret(&String::from_utf8_lossy(&text))))
    }

    /// A module's reason, unless the module may have read a secret.
    pub fn reason(&self, start: &Start, reason: &str) -> Option<String> {
        let mut files = start.surface.files.values();
        let mut steps = start.surface.steps.iter().flat_map(|steps| steps.iter());
        let has_secret = self.has_secret(reason)
            || files
                .any(|seen| matches!(seen, Seen::Read(it) if self.has_secret(&String::from_utf8_lossy(it))))
            || steps.any(|step| {
                let mut event = step.event.clone();
                self.0.event(&mut event);
                event != step.event
                    || step.result.as_ref().is_some_and(|result| self.has_secret(&result.output))
            });
        (!has_secret && !reason.trim().is_empty()).then(|| clip(reason.trim(), 300).into_owned())
    }

    /// A clause for each of the `changes` to `origin`.
    pub fn clauses(&self, origin: &Input, changes: &[Change]) -> Result<Vec<Clause>, HostError> {
        let (mut clauses, mut input, mut after_secret) = (Vec::new(), origin.clone(), false);
        for (at, change) in changes.iter().enumerate() {
            let Some(after) = input.with(change)? else { break };
            let places = match change {
                Change::Edit { place, .. } => vec![place.clone()],
                Change::Replace { paths, .. } => paths.iter().cloned().map(Place::File).collect(),
                _ => Vec::new(),
            };
            for place in &places {
                after_secret |= self.is_secret(&input, place)?;
            }
            // An argument is quoted as it ends up, so only the last edit to it is told.
            let is_outdated = matches!(places.first(), Some(Place::Argument(..)))
                && matches!(changes.get(at + 1), Some(Change::Edit { place, .. }) if Some(place) == places.first());
            if !is_outdated {
                let clause = match change {
                    Change::Edit { place, .. } if after_secret => {
                        Clause { subject: name_of(&input, place), state: "changed".into() }
                    }
                    Change::Replace { .. } if after_secret => change.clause(),
                    _ => tell(&input, &after, change)?,
                };
                let is_safe = !self.has_secret(&format!("{} {}", clause.subject, clause.state));
                clauses.push(if is_safe { clause } else { change.clause() });
            }
            input = after;
        }
        Ok(clauses)
    }
}

pub(super) fn step_name(input: &Input, step: usize) -> String {
    let step = &input.steps[step];
    match (&step.event, step.number) {
        (Event::Call(call), Some(number)) => format!("call {number} ({})", quote(&call.tool, LONGEST_QUOTE)),
        (Event::Call(call), None) => format!("a {} call", quote(&call.tool, LONGEST_QUOTE)),
        (_, number) => format!("message {}", number.unwrap_or(1)),
    }
}

pub(super) fn name_of(input: &Input, place: &Place) -> String {
    match place {
        Place::File(path) => quote(path, LONGEST_ARGUMENT),
        Place::Input(step) => format!("the input of {}", step_name(input, *step)),
        Place::Argument(step, pointer) if pointer.is_empty() => {
            format!("the input of {}", step_name(input, *step))
        }
        Place::Argument(step, pointer) => {
            format!("{} of {}", quote(&pointer[1..], LONGEST_QUOTE), step_name(input, *step))
        }
        Place::Tool(step) => format!("the tool of {}", step_name(input, *step)),
        Place::Output(step) => format!("the output of {}", step_name(input, *step)),
        Place::Message(step) => step_name(input, *step),
    }
}

fn tell(before: &Input, after: &Input, change: &Change) -> Result<Clause, HostError> {
    let path = |path: &str| quote(path, LONGEST_ARGUMENT);
    let short = |text: &str| quote(text, LONGEST_QUOTE);
    let (subject, state) = match change {
        Change::Remove(file) => (path(file), "missing".into()),
        Change::Create(file, content) if content.is_empty() => {
            let was_there = before.text(&Place::File(file.clone()))?.is_some();
            (path(file), if was_there { "empty" } else { "present" }.into())
        }
        Change::Create(file, content) if content.len() > LONGEST_QUOTE => {
            (path(file), format!("written with {} bytes", content.len()))
        }
        Change::Create(file, content) => {
            (path(file), format!("written as {}", short(&String::from_utf8_lossy(content))))
        }
        Change::Rename(from, to) => (path(from), format!("renamed to {}", path(to))),
        Change::Edit { place, range, with } => {
            let texts = [before.text(place)?.unwrap_or_default(), after.text(place)?.unwrap_or_default()];
            edit(name_of(before, place), place, &texts[0], &texts[1], range.clone(), with)
        }
        Change::Replace { paths, word, with } => {
            let paths: Vec<_> = paths.iter().map(|file| path(file)).collect();
            let state =
                if with.is_empty() { "dropped".into() } else { format!("changed to {}", short(with)) };
            (format!("every {} in {}", short(word), paths.join(" and ")), state)
        }
        Change::Break { path: file, call, error } => {
            let how = match error.as_str() {
                "other" => "wrong".into(),
                "kind" => "of the wrong type".into(),
                _ => error
                    .strip_prefix('=')
                    .map_or("slightly wrong".into(), |it| format!("set to {}", short(it))),
            };
            (format!("the result of {} in {}", short(call), path(file)), how)
        }
        Change::Drop(steps) => match steps.as_slice() {
            [step] => (step_name(before, *step), "dropped".into()),
            [first, later @ ..] => (step_name(before, *first), format!("dropped with {} more", later.len())),
            [] => return Ok(change.clause()),
        },
        Change::Flip(step) => {
            let failed = after.steps[*step].result.as_ref().is_some_and(|result| result.failed);
            (step_name(before, *step), if failed { "failing" } else { "succeeding" }.into())
        }
        Change::Repeat { step, times } => (step_name(before, *step), format!("made {} times", times + 1)),
        Change::Move { step, to } => {
            let side = if to < step { "before" } else { "after" };
            (step_name(before, *step), format!("moved {side} {}", step_name(before, *to)))
        }
        Change::Add { tool, input, .. } => {
            let input = input["command"].as_str().map_or_else(|| input.to_string(), str::to_owned);
            (format!("a {} call {}", short(tool), short(&input)), "added".into())
        }
    };
    Ok(Clause { subject, state })
}

fn edit(
    name: String,
    place: &Place,
    before: &[u8],
    after: &[u8],
    range: std::ops::Range<usize>,
    with: &str,
) -> (String, String) {
    let short = |text: &str| quote(text, LONGEST_QUOTE);
    if after.trim_ascii().is_empty() {
        return (name, "empty".into());
    }
    let Some(text) = str::from_utf8(before).ok().filter(|text| !text.contains('\0')) else {
        return match with.is_empty() {
            true => (name, format!("cut to {} bytes", after.len())),
            false => (format!("byte {} of {name}", range.start), "changed".into()),
        };
    };
    let is_short_argument =
        matches!(place, Place::Argument(..) | Place::Tool(_)) && after.len() <= LONGEST_ARGUMENT;
    let removed = text.get(range.clone()).unwrap_or_default();
    if is_short_argument || removed.trim() == text.trim() {
        return (name, format!("set to {}", quote(&String::from_utf8_lossy(after), LONGEST_ARGUMENT)));
    }
    let start = range.start + removed.len() - removed.trim_start_matches(['\r', '\n']).len();
    let line = before[..start].iter().filter(|&&byte| byte == b'\n').count();
    let within = if text.trim_end().contains('\n') { format!("line {} of {name}", line + 1) } else { name };
    let whole_line = text.lines().nth(line).filter(|line| *line == removed.trim_matches(['\r', '\n']));
    match (removed, with) {
        (_, "") if whole_line.is_some() => {
            (format!("{within}, {},", short(removed.trim())), "dropped".into())
        }
        (_, "") => (format!("{} in {within}", short(removed)), "dropped".into()),
        ("", _) if with.len() > 4 * LONGEST_QUOTE => (within, format!("longer by {} bytes", with.len())),
        ("", _) => (short(with), format!("added to {within}")),
        _ => (format!("{} in {within}", short(removed)), format!("changed to {}", short(with))),
    }
}
