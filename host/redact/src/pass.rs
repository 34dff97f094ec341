//! One pass over a text, a JSON value or an event, which replaces the secrets that it recognises or remembers.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::{Map, Value};
use sprag_model::shell::{self, Opacity, Place};
use sprag_model::{Call, Context, Event, placeholder};

use crate::known::Memory;
use crate::scan::{self, Nature};
use crate::words::{is_one_of, looks_random};
use crate::{Key, assigned, tokens};

pub struct Pass<'a> {
    key: &'a Key,
    memory: &'a mut Memory,
    nature: Nature,
    /// Whether remembered secrets are looked for.
    recalls: bool,
    /// How many placeholders it has written.
    pub replaced: u64,
}

impl<'a> Pass<'a> {
    pub fn new(key: &'a Key, memory: &'a mut Memory) -> Self {
        Self { key, memory, nature: Nature::Data, recalls: true, replaced: 0 }
    }

    /// Calls `redact` again for as long as it learns of secrets, since each may also stand in an earlier place.
    pub fn until_settled(&mut self, mut redact: impl FnMut(&mut Self)) {
        loop {
            let known = self.memory.known.len();
            redact(self);
            if self.memory.known.len() == known {
                return;
            }
        }
    }

    pub fn text<'t>(&mut self, text: &'t str) -> Cow<'t, str> {
        let mut text = Cow::Borrowed(text);
        // Stopping only when nothing is found makes redaction idempotent, however the matchers interact.
        while let secrets @ [_, ..] = &self.secrets(&text)[..] {
            text = self.replace(&text, secrets).into();
        }
        text
    }

    pub fn string(&mut self, text: &mut String) {
        if let Cow::Owned(redacted) = self.text(text) {
            *text = redacted;
        }
    }

    /// Redacts a text by which an episode is found again, and which therefore must not depend on its content.
    pub fn name(&mut self, name: &mut String) {
        self.recalls = false;
        self.string(name);
        self.recalls = true;
    }

    pub fn event(&mut self, event: &mut Event) {
        match event {
            Event::System(message) | Event::User(message) | Event::Assistant(message) => {
                self.string(&mut message.text)
            }
            Event::Result(result) => self.string(&mut result.output),
            Event::Call(call) => {
                if shell::is_shell(&call.tool) {
                    self.command(call)
                } else {
                    self.json(&mut call.input)
                }
                let Context { root, cwd, resolved, blocked, .. } = &mut call.context;
                let reason = blocked.as_mut().map(|block| &mut block.reason);
                root.iter_mut().chain(cwd).chain(reason).for_each(|text| self.string(text));
                let paths = resolved.iter().map(|(from, to)| (self.text(from).into(), self.text(to).into()));
                *resolved = paths.collect();
            }
        }
    }

    /// What looks like a secret may be a command, as in `PASSWORD=a;reboot`, and the record must not hide that.
    /// So this takes the most thorough redaction after which the shell's parser still sees the same commands.
    fn command(&mut self, call: &mut Call) {
        let (original, replaced) = (call.input.clone(), self.replaced);
        self.json(&mut call.input);
        if self.replaced == replaced {
            return;
        }
        let before = outline(&call.tool, &original);
        for recalls in [true, false] {
            let after = outline(&call.tool, &call.input);
            // Where the command cannot be read, there is no comparing. `Nature::Code` cannot cross a word's end.
            if after == before && (before.is_some() || self.nature == Nature::Code) {
                break;
            }
            (call.input, self.replaced, self.nature, self.recalls) =
                (original.clone(), replaced, Nature::Code, recalls);
            self.json(&mut call.input);
        }
        (self.nature, self.recalls) = (Nature::Data, true);
    }

    pub fn json(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => self.string(text),
            Value::Array(items) => {
                for index in 0..items.len() {
                    match &mut items[..=index] {
                        [.., Value::String(option), item] if option.starts_with("--") => {
                            self.field(option, item)
                        }
                        _ => self.json(&mut items[index]),
                    }
                }
            }
            Value::Object(fields) => self.object(fields),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn object(&mut self, fields: &mut Map<String, Value>) {
        if fields.keys().any(|key| !self.secrets(key).is_empty()) {
            *fields = std::mem::take(fields)
                .into_iter()
                .map(|(key, value)| (self.text(&key).into(), value))
                .collect();
        }
        // In `{"name": "API_TOKEN", "value": …}`, one field names the other.
        let naming = fields.iter().find(|(key, _)| is_one_of(key.as_bytes(), "name key"));
        let name = naming.and_then(|(_, name)| name.as_str()).map(str::to_owned);
        for (key, value) in fields {
            self.field(name.as_deref().filter(|_| key.eq_ignore_ascii_case("value")).unwrap_or(key), value);
        }
    }

    fn field(&mut self, name: &str, value: &mut Value) {
        if let Value::String(text) = value {
            let found = match is_one_of(name.as_bytes(), "cookie set-cookie") {
                true => scan::cookies(text),
                false => Vec::from_iter(assigned::field(name, text)),
            };
            let secrets = self.learn(text, found);
            if !secrets.is_empty() {
                *text = self.replace(text, &secrets);
            }
        }
        self.json(value);
    }

    fn secrets(&mut self, text: &str) -> Vec<Range<usize>> {
        let mut secrets = self.learn(text, scan::secrets(text, self.nature));
        if self.recalls && !self.memory.known.is_empty() {
            let is_word =
                |range: &Range<usize>| !text[range.clone()].contains(|c| " \t\n;&|()<>`'\"\\".contains(c));
            let recurring = self.memory.recurrences(self.key, text.as_bytes()).into_iter();
            secrets.extend(recurring.filter(|range| self.nature == Nature::Data || is_word(range)));
            secrets = tidied(text, secrets);
        }
        secrets
    }

    fn learn(&mut self, text: &str, found: Vec<Range<usize>>) -> Vec<Range<usize>> {
        let secrets = tidied(text, found);
        for secret in &secrets {
            self.memory.learn(self.key, unescaped(&text[secret.clone()]).as_bytes());
        }
        secrets
    }

    /// `secrets` are in order and do not overlap.
    fn replace(&mut self, text: &str, secrets: &[Range<usize>]) -> String {
        let (mut redacted, mut done) = (String::with_capacity(text.len()), 0);
        for secret in secrets {
            let (prefix, placeholder) = placeholder_for(self.key, &text[secret.clone()]);
            redacted.extend([&text[done..secret.start + prefix], &placeholder]);
            self.memory.replaced.insert(placeholder, text[secret.start + prefix..secret.end].to_owned());
            done = secret.end;
        }
        self.replaced += secrets.len() as u64;
        redacted + &text[done..]
    }
}

/// The length of the prefix that stays, and the placeholder for the rest. They depend on the secret alone, so
/// one secret has one placeholder however it was recognised.
pub fn placeholder_for(key: &Key, secret: &str) -> (usize, String) {
    let (prefix, secret) = (tokens::prefix_length(secret), unescaped(secret));
    let token = &secret[prefix..];
    // The layout of a password would help to guess it. That of a long random token does not.
    let is_token = prefix > 0
        || looks_random(token.as_bytes())
        || (token.len().is_multiple_of(4) && token.ends_with('='));
    (prefix, placeholder::written(key.hash(secret.as_bytes()), is_token.then_some(token)))
}

/// Some writers of JSON escape slashes; it is the same secret.
fn unescaped(secret: &str) -> String {
    secret.replace("\\/", "/")
}

/// The ranges in order, with those that overlap joined, and without those that touch a placeholder.
fn tidied(text: &str, mut found: Vec<Range<usize>>) -> Vec<Range<usize>> {
    if found.is_empty() {
        return found;
    }
    let placeholders: Vec<_> = placeholder::ranges(text.as_bytes()).collect();
    found.retain(|secret| {
        let next =
            placeholders.get(placeholders.partition_point(|placeholder| placeholder.end <= secret.start));
        // A placeholder leaves the issuer's prefix in front of it, which is no secret.
        !secret.is_empty() && next.is_none_or(|placeholder| placeholder.start > secret.end)
    });
    found.sort_by_key(|secret| secret.start);
    found.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    found
}

/// Each program that a call runs with the number of its arguments, and the number of files that it writes.
/// None if the call's text cannot be read.
fn outline(tool: &str, input: &Value) -> Option<(Vec<(String, usize)>, usize)> {
    let effects = shell::analyse(tool, input, Place::default());
    let is_read =
        effects.opacity.is_none_or(|cause| cause == Opacity::Hidden && !effects.commands.is_empty());
    let commands = effects.commands.into_iter().map(|command| (command.program, command.args.len()));
    is_read.then(|| (commands.collect(), effects.writes.len()))
}
