//! The calls and messages that a guest may see.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::ops::{Deref, Range};

use serde_json::Value;

use crate::Call;
use crate::source::HistorySource;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    System,
    User,
    Assistant,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub(crate) role: Role,
    pub(crate) text: String,
    pub(crate) calls_before: u32,
}

impl Message {
    pub fn role(&self) -> Role {
        self.role
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// How many calls were made before this message.
    pub fn calls_before(&self) -> usize {
        self.calls_before as usize
    }
}

/// All that came before the call that a rule judges.
#[derive(Default)]
pub struct History {
    pub(crate) source: HistorySource,
}

impl History {
    /// The calls of one tool, oldest first. In `tool`, `*` stands for any text, so `"*"` gives all.
    ///
    /// Calls are fetched as they are needed: `.next_back()` costs the same however long the episode.
    pub fn calls(&self, tool: &str) -> Calls<'_> {
        Calls {
            source: &self.source,
            pattern: tool.to_owned(),
            unread: 0..self.source.calls(),
            front: VecDeque::new(),
            back: VecDeque::new(),
            batch: 2,
        }
    }

    /// The newest call of `tool` that has the fields of the object `arguments` among its own, however
    /// it ended.
    ///
    /// ```
    /// use sprag_sdk::{Call, History, serde_json::json};
    ///
    /// let lookup = Call::new("get_order", json!({"order": "A"})).succeeding(r#"{"total": 12}"#);
    /// let history = History::new().with(lookup);
    /// assert_eq!(history.latest("get_order", json!({"order": "A"})).unwrap().output_json()["total"], 12);
    /// assert!(history.latest("get_order", json!({"order": "B"})).is_none());
    /// ```
    pub fn latest(&self, tool: &str, arguments: Value) -> Option<&Call> {
        let wanted = arguments.as_object().expect("`latest` takes an object, such as `json!({})`");
        self.source.latest(tool, wanted)
    }

    /// The newest thing that the user said.
    pub fn last_user_message(&self) -> Option<&Message> {
        self.messages().rfind(|message| message.role == Role::User)
    }

    /// How many calls there are, of all tools.
    pub fn call_count(&self) -> usize {
        self.source.calls() as usize
    }

    /// What the system, the user and the agent said, oldest first.
    pub fn messages(&self) -> impl DoubleEndedIterator<Item = &Message> + ExactSizeIterator {
        (0..self.source.messages()).map(|number| self.source.message(number))
    }
}

/// A whole episode, as a checker sees it. It has the methods of [`History`].
#[derive(Default)]
pub struct Episode {
    pub(crate) history: History,
    pub(crate) reference: OnceCell<Value>,
}

impl Episode {
    /// The expected answer, or `null` if the episode has none.
    pub fn reference(&self) -> &Value {
        self.reference.get_or_init(crate::source::reference)
    }
}

impl Deref for Episode {
    type Target = History;

    fn deref(&self) -> &History {
        &self.history
    }
}

/// The iterator of [`History::calls`].
#[derive(Clone)]
pub struct Calls<'a> {
    source: &'a HistorySource,
    pattern: String,
    /// The call numbers that neither end has searched yet.
    unread: Range<u32>,
    /// Fetched from the front, oldest first.
    front: VecDeque<&'a Call>,
    /// Fetched from the back, newest first.
    back: VecDeque<&'a Call>,
    batch: u32,
}

impl<'a> Calls<'a> {
    fn take_from(&mut self, newest: bool) -> Option<&'a Call> {
        let (near, far) =
            if newest { (&mut self.back, &mut self.front) } else { (&mut self.front, &mut self.back) };
        if near.is_empty() && !self.unread.is_empty() {
            self.batch = (self.batch * 4).min(512);
            let found = self.source.find(&self.pattern, self.unread.clone(), newest, self.batch);
            match found.last() {
                Some(&(last, _)) if found.len() == self.batch as usize && newest => self.unread.end = last,
                Some(&(last, _)) if found.len() == self.batch as usize => self.unread.start = last + 1,
                _ => self.unread = 0..0,
            }
            near.extend(found.into_iter().map(|(_, call)| call));
        }
        near.pop_front().or_else(|| far.pop_back())
    }
}

impl<'a> Iterator for Calls<'a> {
    type Item = &'a Call;

    fn next(&mut self) -> Option<&'a Call> {
        self.take_from(false)
    }

    fn last(mut self) -> Option<&'a Call> {
        self.next_back()
    }
}

impl DoubleEndedIterator for Calls<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.take_from(true)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn both_ends_meet_without_loss_or_repeat() {
        let call = |n: u64| Call::new(if n.is_multiple_of(3) { "put" } else { "get_x" }, json!(n));
        let history = (0..200).fold(History::new(), |history, n| history.with(call(n)));
        let expected: Vec<_> = (0..200).filter(|n| n % 3 != 0).collect();
        let number = |call: &Call| call.input().as_u64().unwrap();
        for from_back in [0, 1, 8, 9, 70, 133] {
            let mut calls = history.calls("get_*");
            let tail: Vec<_> = calls.by_ref().rev().take(from_back).map(number).collect();
            assert_eq!(calls.map(number).chain(tail.into_iter().rev()).collect::<Vec<_>>(), expected);
        }
    }
}
