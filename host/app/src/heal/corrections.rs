//! The user's corrections: a call that they refused or interrupted, with what they said next.
//!
//! A correction's subject says what was refused, so that like refusals make one notice: `run COMMAND`,
//! `write PATH` or `call TOOL`. It is empty where the user interrupted the agent between calls.

use std::collections::HashMap;

use sprag_gate::Run;
use sprag_gate::heal::{Cause, Notice, Sign, Trouble};
use sprag_hosts::users_reason;
use sprag_model::shell::{Command, is_shell};
use sprag_model::{Event, HostError, RecordedCall, Recording};

use crate::forbid::Request;
use crate::words::{excerpt, quoted};

const WORDS_CHARS: usize = 200;
/// Programs that only prepare or present the work of another.
const INCIDENTAL: [&str; 12] =
    ["cd", "echo", "export", "head", "printf", "pushd", "set", "source", "tail", "tee", "true", "xargs"];
/// Words that open a preference, as opposed to the next step of one task.
const LASTING: [&str; 9] = ["always", "avoid", "do not", "don't", "leave", "never", "prefer", "stop", "use"];
const PLEASANTRIES: [&str; 6] = ["and", "just", "no", "ok", "please", "we"];
/// Words by which a preference is about writing a file at all, and not about what was to be written in it.
const OF_THE_FILE: [&str; 7] = ["alone", "edit", "file", "files", "generated", "modify", "touch"];
/// Refusing one of these is how a user answers it.
const QUESTIONS: [&str; 2] = ["AskUserQuestion", "ExitPlanMode"];

/// The corrections in an episode, given `run`, its replay under the active set. One whose call the active
/// rules would have stopped is left out, so a notice ends with the rule that answers it.
pub fn signs(recording: &Recording, run: &Run) -> Result<Vec<Sign>, HostError> {
    let mut signs = Vec::<Sign>::new();
    for (call, words) in corrections(&recording.unpack()?.events) {
        if run.blocks().any(|block| Some(block.call) == call) || (call.is_none() && words.is_empty()) {
            continue;
        }
        let subject = call.map(|call| subject(recording.call(call))).transpose()?.unwrap_or_default();
        let (cause, calls) = (Cause { kind: Trouble::Corrected, subject }, call.map(|call| call + 1));
        match signs.iter_mut().find(|sign| sign.cause == cause) {
            Some(earlier) if earlier.message.is_empty() => {
                earlier.calls.extend(calls);
                earlier.message = words;
            }
            Some(earlier) => earlier.calls.extend(calls),
            None => signs.push(Sign { cause, calls: Vec::from_iter(calls), message: words }),
        }
    }
    Ok(signs)
}

/// Each correction as the index of its call, if it has one, and the user's words, which may be empty.
///
/// A host reports the calls that were made together with a refused one as refused too, so only the first
/// of them counts. Once a later call has returned, the agent has moved on, and the next message is no reason.
fn corrections(events: &[Event]) -> Vec<(Option<u32>, String)> {
    let (mut found, mut indices, mut calls) = (Vec::new(), HashMap::new(), 0);
    // The correction that lacks its words, with the number of calls that had been made by then.
    let mut open: Option<(Option<u32>, u32)> = None;
    for event in events {
        let words = match event {
            Event::Call(call) => {
                indices.insert(&call.id, calls);
                calls += 1;
                None
            }
            Event::Result(result) if result.hint.is_some() => {
                open.get_or_insert((indices.get(&result.id).copied(), calls));
                users_reason(&result.output)
            }
            Event::Result(result) => {
                open.zip(indices.get(&result.id)).and_then(|((_, made), &call)| (call >= made).then_some(""))
            }
            Event::User(message) | Event::System(message) if message.hint.is_some() => {
                open.get_or_insert((None, calls));
                None
            }
            Event::User(message) => Some(message.text.as_str()),
            Event::System(_) | Event::Assistant(_) => None,
        };
        if let Some(words) = words {
            found.extend(open.take().map(|(call, _)| (call, excerpt(words, WORDS_CHARS))));
        }
    }
    found.extend(open.map(|(call, _)| (call, String::new())));
    found
}

fn subject(call: RecordedCall) -> Result<String, HostError> {
    let effects = call.effects()?;
    let mut commands =
        effects.commands.iter().filter(|command| !INCIDENTAL.contains(&command.program.as_str()));
    // Of `grep -l a | xargs sed -i …` it is the edit that a user refuses.
    let editing = commands.clone().find(|command| {
        command.program == "rm" || command.has_flag(&["-i", "--in-place"]) && command.program == "sed"
    });
    let written = effects.writes.iter().find(|path| !path.unknown && !is_shell(call.tool()));
    Ok(match (editing.or_else(|| commands.next()), written) {
        (_, Some(path)) => format!("write {}", path.text),
        (Some(command), None) => format!("run {}", telling_words(command)),
        (None, None) => format!("call {}", call.tool()),
    })
}

/// The program, its subcommand, and the switches that change what it does: `git push --force`. Where
/// it has none of those, its first operand.
fn telling_words(command: &Command) -> String {
    let is_word = |word: &&str| {
        word.starts_with(char::is_lowercase)
            && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
    };
    let has_value = |flag: &str| command.values.iter().any(|(name, _)| name == flag);
    let is_telling = |flag: &&str| {
        !has_value(flag)
            && (flag.starts_with("--")
                || matches!((command.program.as_str(), *flag), (_, "-f") | ("sed", "-i") | ("rm", "-r")))
    };
    let flags = command.flags.iter().map(String::as_str).filter(is_telling);
    let words: Vec<_> =
        command.subcommand().filter(is_word).into_iter().chain(flags).map(str::to_owned).collect();
    // To forbid `grep` or `cat` as a whole would be far more than the user refused.
    let operand =
        command.operands().find(|operand| !operand.contains(['$', '\n']) && operand.len() <= WORDS_CHARS);
    let words = if words.is_empty() { Vec::from_iter(operand.map(quoted)) } else { words };
    [command.program.clone()].into_iter().chain(words).collect::<Vec<_>>().join(" ")
}

/// The user's newest words in a notice.
pub fn users_words(notice: &Notice) -> Option<&str> {
    notice.evidence.iter().map(|occurrence| occurrence.message.as_str()).find(|words| !words.is_empty())
}

/// Whether the user's first sentence states a preference, such as "No, use pnpm". `verb` is the subject's.
fn is_preference(said: &str, verb: &str) -> bool {
    let said = said.to_lowercase().replace('’', "'");
    let first = said.split_inclusive(['.', '!', '?', '\n']).next().unwrap_or_default();
    let words = |text: &str| -> Vec<String> {
        let parts = text.split(|letter: char| !letter.is_alphanumeric() && letter != '\'');
        parts.filter(|word| !word.is_empty()).map(str::to_owned).collect()
    };
    let opening: String = words(first)
        .iter()
        .skip_while(|word| PLEASANTRIES.contains(&word.as_str()))
        .map(|word| format!("{word} "))
        .collect();
    !first.ends_with('?')
        && LASTING.iter().any(|start| opening.starts_with(&format!("{start} ")))
        && (verb != "write" || words(&said).iter().any(|word| OF_THE_FILE.contains(&word.as_str())))
}

/// The rule that would make a correction last, in the user's words. Most corrections steer one task, so there
/// is a rule only where the user stated a preference, or refused the same command in several sessions.
pub fn rule_for(notice: &Notice) -> Option<Request> {
    let (verb, object) =
        notice.cause.subject.split_once(' ').filter(|_| notice.cause.kind == Trouble::Corrected)?;
    let say = notice.evidence.iter().map(|it| &it.message).find(|said| is_preference(said, verb)).cloned();
    let recurs = verb == "run" && notice.evidence.len() > 1;
    if QUESTIONS.contains(&object) || (say.is_none() && !recurs) {
        return None;
    }
    let request = Request { say, ..Request::default() };
    Some(match verb {
        "run" => Request { command: Some(object.to_owned()), ..request },
        // Without a `/`, a glob would match that name in every folder.
        "write" if !object.contains('/') => Request { writes: vec![format!("./{object}")], ..request },
        "write" => Request { writes: vec![object.to_owned()], ..request },
        _ => Request { tools: vec![object.to_owned()], ..request },
    })
}

/// Orders corrections by how likely they are to hold beyond one task.
pub fn lasting_first(notices: &mut [Notice]) {
    notices.sort_by_cached_key(|notice| {
        let words = users_words(notice).unwrap_or_default();
        (
            notice.cause.subject.is_empty(),
            rule_for(notice).is_none(),
            std::cmp::Reverse(notice.evidence.len()),
            words.is_empty(),
            words.len() + notice.cause.subject.len(),
        )
    });
}
