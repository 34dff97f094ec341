//! In the sandbox: the component's exports, and an episode that is pulled from the host.

mod arena;
mod indexed;

use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde_json::{Map, Value};

use self::arena::receive;
use self::bindings::sprag::guest::{episode as host, lookup};
use crate::call::Status;
use crate::export::{Entry, Module};
use crate::{Call, Episode, History, Message, Role, Verdict};

mod bindings {
    wit_bindgen::generate!({ path: "wit", world: "guest-with-lookup" });
    use super::Exports;
    export!(Exports);
}

unsafe extern "Rust" {
    /// Defined by `#[rule]` or `#[checker]`.
    safe static ONE_RULE_OR_CHECKER_PER_MODULE: Module;
}

struct Exports;

// An instance serves one judgement, so what the guest was shown is never freed.
impl bindings::Guest for Exports {
    fn describe() -> Result<bindings::Manifest, String> {
        let module = &ONE_RULE_OR_CHECKER_PER_MODULE;
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        Ok(bindings::Manifest {
            kind: match module.entry {
                Entry::Rule(_) => bindings::Kind::Rule,
                Entry::Checker(_) => bindings::Kind::Checker,
            },
            tools: owned(module.tools),
            programs: owned(module.programs),
            workspace: module.workspace,
        })
    }

    fn judge(number: u32) -> Result<bindings::Verdict, String> {
        let Entry::Rule(judge) = ONE_RULE_OR_CHECKER_PER_MODULE.entry else {
            return Err("not a rule".into());
        };
        Ok(match judge(leak(call(number, Status::Unanswered)), leak(history(number))) {
            Verdict::Allow => bindings::Verdict::Allow,
            Verdict::Ask(reason) => bindings::Verdict::Ask(reason),
            Verdict::Deny(reason) => bindings::Verdict::Deny(reason),
        })
    }

    fn check(calls: u32) -> Result<bindings::Score, String> {
        let Entry::Checker(check) = ONE_RULE_OR_CHECKER_PER_MODULE.entry else {
            return Err("not a checker".into());
        };
        let score = check(leak(Episode { history: history(calls), reference: OnceCell::new() }));
        Ok(bindings::Score { value: score.value(), reason: score.reason().to_owned() })
    }
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

fn call(number: u32, status: Status) -> Call {
    Call::from_source(CallSource { number, ..CallSource::default() }, status)
}

fn history(calls: u32) -> History {
    History { source: HistorySource { calls, ..HistorySource::default() } }
}

/// The lengths of JSON that the host indexes. A shorter text is parsed in the time that asking takes, and the index
/// of a longer one could take more memory than the text has earned.
const INDEXED_BYTES: Range<usize> = 48..1 << 20;

pub(crate) fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> serde_json::Result<T> {
    let index =
        if INDEXED_BYTES.contains(&text.len()) { receive(|| lookup::index(text)) } else { Vec::new() };
    indexed::from_str(text, &index)
}

pub(crate) fn reference() -> Value {
    parse(&host::reference()).expect("the host sends JSON")
}

#[derive(Clone, Default)]
pub(crate) struct CallSource {
    number: u32,
    tool: OnceCell<&'static str>,
    input: OnceCell<String>,
    output: OnceCell<Option<String>>,
}

impl CallSource {
    pub fn tool(&self) -> &str {
        self.tool.get_or_init(|| receive(|| host::tool(self.number)).leak())
    }

    pub fn input(&self) -> &str {
        self.input.get_or_init(|| receive(|| host::input(self.number)))
    }

    pub fn commands(&self) -> String {
        receive(|| host::commands(self.number))
    }

    pub fn paths(&self) -> String {
        receive(|| host::paths(self.number))
    }

    pub fn opaque(&self) -> bool {
        host::opaque(self.number)
    }

    pub fn time(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_millis(host::time(self.number))
    }

    pub fn output(&self) -> Option<&str> {
        self.output.get_or_init(|| receive(|| host::output(self.number))).as_deref()
    }
}

/// What has been fetched, by distance from the newest, so that looking back a little costs little.
struct Fetched<T: 'static>(RefCell<Vec<Option<&'static T>>>);

impl<T> Default for Fetched<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T> Fetched<T> {
    fn get(&self, distance: u32, fetch: impl FnOnce() -> T) -> &T {
        let (mut fetched, distance) = (self.0.borrow_mut(), distance as usize);
        if fetched.len() <= distance {
            fetched.resize(distance + 1, None);
        }
        fetched[distance].get_or_insert_with(|| leak(fetch()))
    }
}

#[derive(Default)]
pub(crate) struct HistorySource {
    calls: u32,
    messages: OnceCell<u32>,
    fetched_calls: Fetched<Call>,
    fetched_messages: Fetched<Message>,
}

impl HistorySource {
    pub fn calls(&self) -> u32 {
        self.calls
    }

    pub fn find(
        &self,
        pattern: &str,
        range: Range<u32>,
        newest_first: bool,
        limit: u32,
    ) -> Vec<(u32, &Call)> {
        let (words, names) =
            receive(|| lookup::find_named(pattern, range.start, range.end, newest_first, limit));
        let (names, mut start) = (&*names.leak(), 0);
        let fetch = |&[number, status, end]: &[u32; 3]| {
            let (call, tool) = (self.fetch(number, status), &names[start..end as usize]);
            start = end as usize;
            call.source.tool.get_or_init(|| tool);
            (number, call)
        };
        words.as_chunks().0.iter().map(fetch).collect()
    }

    pub fn latest(&self, pattern: &str, wanted: &Map<String, Value>) -> Option<&Call> {
        let arguments = serde_json::to_string(wanted).expect("values serialise into memory");
        lookup::latest(pattern, &arguments).map(|found| self.fetch(found.call, found.status as u32))
    }

    fn fetch(&self, number: u32, status: u32) -> &Call {
        let status = [Status::Unanswered, Status::Succeeded, Status::Failed, Status::Denied][status as usize];
        self.fetched_calls.get(self.calls - number, || call(number, status))
    }

    pub fn messages(&self) -> u32 {
        *self.messages.get_or_init(host::message_count)
    }

    pub fn message(&self, number: u32) -> &Message {
        self.fetched_messages.get(self.messages() - number, || {
            let host::Message { role, text, calls_before } = host::get_message(number);
            let role = match role {
                host::Role::System => Role::System,
                host::Role::User => Role::User,
                host::Role::Assistant => Role::Assistant,
            };
            Message { role, text, calls_before }
        })
    }
}
