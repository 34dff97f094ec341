//! The functions that a script is given: Codex's own, and those of JavaScript with which scripts build commands
//! and print results.

use serde_json::Value;

use super::ToolCall;
use super::evaluate::Machine;
use super::printed::{Field, Print, Printed};
use super::value::{Container, Known, UNKNOWN};

/// Methods that change the list or the collection on which they are called.
const CHANGING: &[&str] =
    &["push", "pop", "shift", "unshift", "splice", "sort", "reverse", "fill", "copyWithin", "call", "apply"];

impl<'a> Machine<'a> {
    /// A call of `object.name`, or of `object` itself if `name` is empty, where the script has not defined it.
    pub fn global(&mut self, object: &str, name: &str, arguments: Vec<Known<'a>>) -> Option<Known<'a>> {
        let first = arguments.first().cloned().unwrap_or(Known::Plain(Value::Null));
        Some(match (object, name) {
            ("tools", _) => self.tool(name, &first)?,
            ("text", "") => {
                let (form, is_certain) = (self.printed(&first)?, !self.in_doubt);
                self.script.prints.push(Print { form, is_certain, repeats: self.repeats });
                UNKNOWN
            }
            ("exit", "") => {
                (self.may_have_ended, self.in_doubt) = (true, true);
                UNKNOWN
            }
            ("Promise", "all" | "resolve") => first,
            ("Promise", "allSettled") if let Container::List(values) = self.contents(&first)? => {
                let settled =
                    |value| Container::Object(vec![("status".into(), UNKNOWN), ("value".into(), value)]);
                let outcomes = values.into_iter().map(|value| self.share(settled(value))).collect();
                self.share(Container::List(outcomes))
            }
            ("String", "") => Known::joined([first]),
            ("JSON", "stringify") => match &first {
                Known::Plain(value) if !value.is_null() => Known::Plain(value.to_string().into()),
                _ => Known::Later(Printed::Json(Box::new(self.printed(&first)?))),
            },
            ("Object", "entries") if let Container::Object(fields) = self.contents(&first)? => {
                let pair = |(key, value): (String, _)| Container::List(vec![Known::Plain(key.into()), value]);
                let pairs = fields.into_iter().map(|field| self.share(pair(field))).collect();
                self.share(Container::List(pairs))
            }
            ("Object", _) if name.starts_with("assign") || name.starts_with("define") => {
                self.change(&first);
                UNKNOWN
            }
            _ => self.foreign(arguments)?,
        })
    }

    /// A function that is not followed. It may call the functions that it is given.
    pub fn foreign(&mut self, arguments: Vec<Known<'a>>) -> Option<Known<'a>> {
        for argument in &arguments {
            if let Known::Function(function, _) = argument {
                self.repeatedly(|this| {
                    this.invoke(argument, vec![UNKNOWN; function.parameters.len()]).map(drop)
                })?;
            }
        }
        Some(UNKNOWN)
    }

    pub fn method(
        &mut self,
        receiver: Known<'a>,
        name: &str,
        arguments: Vec<Known<'a>>,
    ) -> Option<Known<'a>> {
        if let ("push", Known::Shared(at), false) = (name, &receiver, self.in_doubt)
            && let Container::List(items) = &mut self.heap[*at]
        {
            items.extend(arguments);
            return Some(UNKNOWN);
        }
        let texts: Option<Vec<_>> = [&receiver].into_iter().chain(&arguments).map(Known::as_str).collect();
        Some(match (name, self.contents(&receiver)?, &arguments[..], texts.as_deref()) {
            ("map" | "forEach", Container::List(items), [function @ Known::Function(..)], _) => {
                let apply = |(item, index): (_, u64)| {
                    self.invoke(function, vec![item, Known::Plain(index.into()), UNKNOWN])
                };
                let mapped = items.into_iter().zip(0..).map(apply).collect::<Option<_>>()?;
                self.share(Container::List(mapped))
            }
            ("entries", Container::List(items), [], _) => {
                let pair = |(item, index): (_, u64)| Container::List(vec![Known::Plain(index.into()), item]);
                let pairs = items.into_iter().zip(0..).map(|entry| self.share(pair(entry))).collect();
                self.share(Container::List(pairs))
            }
            ("join", Container::List(items), [separator], _) => {
                self.spend(items.len() * separator.weight())?;
                Known::joined(items.into_iter().flat_map(|item| [separator.clone(), item]).skip(1))
            }
            ("then", _, [function @ Known::Function(..)], _) => self.invoke(function, vec![receiver])?,
            ("catch" | "finally", ..) => self.foreign(arguments).map(|_| receiver)?,
            ("trim", _, _, Some([text])) => Known::Plain(text.trim().into()),
            // In a replacement, `$` has a meaning of its own.
            ("replaceAll", _, _, Some([text, from, to])) if !from.is_empty() && !to.contains('$') => {
                self.spend(text.matches(from).count() * to.len())?;
                Known::Plain(text.replace(from, to).into())
            }
            _ => {
                if CHANGING.contains(&name) || name.is_empty() {
                    self.change(&receiver);
                }
                self.foreign([receiver].into_iter().chain(arguments).collect())?
            }
        })
    }

    fn tool(&mut self, tool: &str, argument: &Known<'a>) -> Option<Known<'a>> {
        let (mut session_of, mut is_whole) = (None, !self.is_tainted);
        let input = match self.contents(argument)? {
            Container::Object(fields) => {
                let mut input = serde_json::Map::new();
                for (key, value) in fields {
                    input.remove(&key);
                    match (self.plain(&value)?, value) {
                        (Some(value), _) => _ = input.insert(key, value),
                        (None, Known::Later(Printed::Field(call, Field::Session))) => session_of = Some(call),
                        // Which running command is asked for its output does not change what runs.
                        (None, _) => is_whole &= key == "session_id",
                    }
                }
                Some(Value::Object(input))
            }
            _ => self.plain(argument)?,
        };
        self.script.is_opaque |= !is_whole || input.is_none();
        let (tool, input, is_certain) = (tool.into(), input.unwrap_or_default(), !self.in_doubt);
        self.script.calls.push(ToolCall { tool, input, is_certain, session_of });
        Some(Known::Later(Printed::Result(self.script.calls.len() - 1)))
    }

    /// The value as JSON, if all of it is known.
    fn plain(&mut self, value: &Known<'a>) -> Option<Option<Value>> {
        if let Known::Plain(value) = value {
            return Some(Some(value.clone()));
        }
        self.deeper(|this| match this.contents(value)? {
            Container::List(items) => items.iter().map(|item| this.plain(item)).collect(),
            Container::Object(fields) => fields
                .into_iter()
                .map(|(key, value)| Some(this.plain(&value)?.map(|value| (key, value))))
                .collect(),
            Container::Unknown => Some(None),
        })
    }

    /// The form in which `text` prints a value.
    fn printed(&mut self, value: &Known<'a>) -> Option<Printed> {
        self.deeper(|this| {
            Some(match (value, this.contents(value)?) {
                (Known::Plain(Value::String(text)), _) => Printed::Text(text.clone()),
                (Known::Later(printed), _) => printed.clone(),
                (_, Container::List(items)) => {
                    Printed::List(items.iter().map(|item| this.printed(item)).collect::<Option<_>>()?)
                }
                (_, Container::Object(fields)) => {
                    let fields = fields.into_iter().map(|(key, value)| Some((key, this.printed(&value)?)));
                    Printed::Object(fields.collect::<Option<_>>()?)
                }
                _ => Printed::Unknown,
            })
        })
        .filter(|printed| printed.depth() <= Printed::MAX_DEPTH)
    }
}
