//! Traces what a script printed back to the calls that it came from.
//!
//! A status counts only where the script printed that very field of a call's result, so a command whose own
//! output reads `{"exit_code": 0}` has not thereby succeeded.

use super::Script;
use crate::formats::content::text_of;
use crate::json::Json;

/// The fields of a command's result.
#[derive(Clone, Copy, Debug)]
pub enum Field {
    Output,
    ExitCode,
    /// Present in the place of an exit code while the command is running.
    Session,
}

impl Field {
    pub const ALL: [(&str, Self); 3] =
        [("output", Self::Output), ("exit_code", Self::ExitCode), ("session_id", Self::Session)];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|(own, _)| *own == name).map(|(_, field)| field)
    }
}

/// The form of a printed value. Calls are numbered from 0.
#[derive(Clone, Debug)]
pub enum Printed {
    Unknown,
    Text(String),
    Result(usize),
    Field(usize, Field),
    Joined(Vec<Printed>),
    /// The text that `JSON.stringify` gives.
    Json(Box<Printed>),
    List(Vec<Printed>),
    Object(Vec<(String, Printed)>),
}

impl Printed {
    pub const MAX_DEPTH: usize = 20;

    fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Joined(parts) | Self::List(parts) => parts.iter().collect(),
            Self::Json(inner) => vec![inner],
            Self::Object(fields) => fields.iter().map(|(_, value)| value).collect(),
            _ => Vec::new(),
        }
    }

    pub fn weight(&self) -> usize {
        let own = match self {
            Self::Text(text) => text.len(),
            Self::Object(fields) => fields.iter().map(|(key, _)| key.len()).sum(),
            _ => 0,
        };
        8 + own + self.parts().into_iter().map(Self::weight).sum::<usize>()
    }

    pub fn depth(&self) -> usize {
        1 + self.parts().into_iter().map(Self::depth).max().unwrap_or(0)
    }
}

/// One call of `text`.
#[derive(Debug)]
pub struct Print {
    pub form: Printed,
    pub is_certain: bool,
    /// It lies in a loop of unknown length.
    pub repeats: bool,
}

/// What the printed text shows of one call's result.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Returned {
    pub output: Option<String>,
    pub exit_code: Option<i64>,
    pub session: Option<String>,
    /// An MCP tool's `isError`.
    pub is_error: Option<bool>,
}

/// Codex puts this line, another and a blank one before output that it has shortened.
const SHORTENED: &str = "Warning: truncated output";

impl Script {
    /// What each call returned, given the text of each call of `text` in turn.
    pub fn results(&self, texts: &[String]) -> Vec<Returned> {
        let mut results = Results(vec![Returned::default(); self.calls.len()]);
        let all_printed = self.prints.len() == texts.len() && !self.prints.iter().any(|print| print.repeats);
        let sure = self.prints.iter().take_while(|print| print.is_certain).count();
        // Codex joins the texts when it shortens them.
        let is_joined = texts.len() == 1 && sure > 1 && texts[0].starts_with(SHORTENED);
        if !is_joined {
            let prints = if all_printed { &self.prints[..] } else { &self.prints[..sure] };
            prints.iter().zip(texts).for_each(|(print, text)| results.text(&print.form, text));
        }
        results.0
    }
}

struct Results(Vec<Returned>);

impl Results {
    fn text(&mut self, form: &Printed, text: &str) {
        match form {
            Printed::Unknown | Printed::Text(_) => {}
            Printed::Field(call, field) => self.field(*call, *field, &Json::Text(text.into())),
            Printed::Joined(pieces) => _ = self.pieces(pieces, unshortened(text)),
            Printed::Json(inner) => {
                Json::within(unshortened(text), |json| self.json(inner, json)).unwrap_or(())
            }
            _ => Json::within(unshortened(text), |json| self.json(form, json)).unwrap_or(()),
        }
    }

    /// Cuts `text` at the fixed pieces, for as long as there is only one way to do so.
    fn pieces(&mut self, pieces: &[Printed], mut text: &str) -> Option<()> {
        for (at, piece) in pieces.iter().enumerate() {
            let length = match (piece, pieces.get(at + 1)) {
                (Printed::Text(fixed), _) => text.starts_with(fixed).then_some(fixed.len())?,
                (_, None) => text.len(),
                (Printed::Field(_, Field::ExitCode | Field::Session), Some(Printed::Text(next))) => {
                    text.find(next.as_str())?
                }
                (_, Some(Printed::Text(next))) => {
                    text.find(next.as_str()).filter(|&first| text.rfind(next.as_str()) == Some(first))?
                }
                _ => return None,
            };
            self.text(piece, &text[..length]);
            text = &text[length..];
        }
        Some(())
    }

    fn json(&mut self, form: &Printed, json: &Json) {
        match form {
            Printed::Field(call, field) => self.field(*call, *field, json),
            Printed::Result(call) => {
                Field::ALL.into_iter().for_each(|(name, field)| self.field(*call, field, &json[name]));
                let Some(result) = self.0.get_mut(*call) else { return };
                result.output.get_or_insert_with(|| text_of(json["content"].or(json)));
                result.is_error = json["content"].is_array().then(|| json["isError"].is_true());
            }
            Printed::List(forms) => {
                forms.iter().zip(json.items()).for_each(|(form, item)| self.json(form, item))
            }
            Printed::Object(forms) => forms.iter().for_each(|(key, form)| self.json(form, &json[key])),
            _ => json.as_str().into_iter().for_each(|text| self.text(form, text)),
        }
    }

    fn field(&mut self, call: usize, field: Field, value: &Json) {
        let Some(result) = self.0.get_mut(call) else { return };
        match (field, value.as_f64()) {
            (Field::Output, _) => result.output = value.as_str().map(str::to_owned).or(result.output.take()),
            (Field::ExitCode, Some(code)) => result.exit_code = Some(code as i64),
            (Field::Session, Some(_)) => result.session = value.id(),
            _ => {}
        }
    }
}

fn unshortened(text: &str) -> &str {
    text.strip_prefix(SHORTENED).and_then(|rest| rest.split_once("\n\n")).map_or(text, |(_, text)| text)
}
