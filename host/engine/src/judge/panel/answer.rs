//! One guest's answer about what really happened, where the text that it reads has had secrets removed.
//!
//! A guest that is handed no placeholder has seen the real text. For one that is, the answer which it gave live
//! stands. Where there is none, it runs again on several synthetic secrets, and has an answer only if all agree.
//! A guest whose source shows that such trials would say nothing has no answer.

use std::sync::{Arc, Mutex, PoisonError};

use sprag_model::{
    Blocked, Bytes, Digest, Form, Fraction, Guest, Hasher, HostError, Level, Lookup, Node, NodeKind, Ran,
    Recording, Runtime, Score, Stop, Verdict, View, Watch, Workspace, placeholder,
};

use super::guess::Guess;
use super::{Member, Panel};
use crate::{Redaction, Scene, Trace};

/// What a guest is asked about.
pub(super) struct Question<'a> {
    pub scene: &'a dyn Scene,
    /// None for a checker.
    pub call: Option<u32>,
    pub blocked: &'a Arc<Blocked>,
    pub files: Option<Arc<dyn Workspace>>,
}

/// A rule's verdict or a checker's score.
pub(super) trait Answer: Sized {
    fn of(guest: &dyn Guest, view: View, files: Option<Arc<dyn Workspace>>) -> Result<Ran<Self>, HostError>;
    fn given_live(question: &Question, key: Digest) -> Result<Option<Result<Self, Stop>>, HostError>;
    /// Whether the two differ in nothing but their reasons.
    fn agrees(&self, other: &Self) -> bool;
    fn is_failing_score(&self) -> bool;
    /// None for a score.
    fn level(&self) -> Option<Level>;
    fn reason(&mut self) -> Option<&mut String>;
}

impl Answer for Verdict {
    fn of(guest: &dyn Guest, view: View, files: Option<Arc<dyn Workspace>>) -> Result<Ran<Self>, HostError> {
        guest.judge(view, files)
    }

    fn given_live(question: &Question, key: Digest) -> Result<Option<Result<Self, Stop>>, HostError> {
        let context =
            question.call.map(|call| question.scene.recording().call(call).context()).transpose()?;
        Ok(context.and_then(|mut context| context.answers.remove(&key)))
    }

    fn agrees(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    fn is_failing_score(&self) -> bool {
        false
    }

    fn level(&self) -> Option<Level> {
        match self {
            Self::Allow => None,
            Self::Ask(_) => Some(Level::Ask),
            Self::Deny(_) => Some(Level::Deny),
        }
    }

    fn reason(&mut self) -> Option<&mut String> {
        self.reason_mut()
    }
}

impl Answer for Score {
    fn of(guest: &dyn Guest, view: View, files: Option<Arc<dyn Workspace>>) -> Result<Ran<Self>, HostError> {
        guest.check(view, files)
    }

    fn given_live(question: &Question, key: Digest) -> Result<Option<Result<Self, Stop>>, HostError> {
        Ok(question.scene.recording().live_scores()?.remove(&key))
    }

    fn agrees(&self, other: &Self) -> bool {
        self.value == other.value
    }

    fn is_failing_score(&self) -> bool {
        self.value.is_some_and(|value| value < Fraction::ONE)
    }

    fn level(&self) -> Option<Level> {
        None
    }

    fn reason(&mut self) -> Option<&mut String> {
        Some(&mut self.reason)
    }
}

impl Panel {
    pub(super) fn answer<T: Answer>(
        &self,
        member: &Member,
        question: &Question,
    ) -> Result<Ran<T>, HostError> {
        let mut ran = match question.scene.redaction() {
            Redaction::None => {
                self.start(member, question.view(question.scene.recording().clone()), question.files.clone())?
            }
            redaction => self.answer_redacted(member, question, redaction)?,
        };
        let (module, logs) = (member.module.digest, std::mem::take(&mut ran.logs));
        question.scene.observe(Trace { module, call: question.call, logs, fuel: ran.fuel });
        Ok(ran)
    }

    fn answer_redacted<T: Answer>(
        &self,
        member: &Member,
        question: &Question,
        redaction: Redaction,
    ) -> Result<Ran<T>, HostError> {
        let live = if let Redaction::Live(live) = redaction { Some(live) } else { None };
        let recording = live.map_or(question.scene.recording(), |live| &live.recording);
        let watch = Arc::new(Watch::new(placeholder::holds));
        let mut files = question.files.clone().map(|files| Arc::new(Files::new(files, live.is_some(), None)));
        let shown = |files: &Option<Arc<Files>>| files.clone().map(|files| files as Arc<dyn Workspace>);
        let first: Ran<T> =
            self.start(member, question.view(recording.clone()).watched(watch.clone()), shown(&files))?;

        let read_redacted_file = files.as_ref().is_some_and(|files| files.watch.has_seen());
        let read_placeholder = watch.has_seen() || read_redacted_file;
        if live.is_none()
            && (read_placeholder || matches!(first.answer, Err(Stop::Uncaptured(_))))
            && let Some(answer) = T::given_live(question, question.key(member.module.digest))?
        {
            let logs =
                "It gave this answer live. The recording lacks a secret or a file that it read.".to_owned();
            return Ok(Ran { answer, logs, read_workspace: files.is_some(), fuel: first.fuel });
        }
        if !read_placeholder {
            return Ok(first);
        }

        // Code that a checker runs may need the one right secret, which no guess finds. A native checker is
        // given a copy of every file, so what it was given says nothing of what it read.
        let is_unsure = |ran: &Ran<T>| {
            read_redacted_file
                && member.module.runtime != Runtime::Native
                && [&first, ran].map(fails) == [true; 2]
        };
        let clues = self.clues(member)?;
        if live.is_none() && clues.defeats_trials {
            return Ok(Ran { answer: Err(Stop::Redacted), ..first });
        }
        let recovery = live.map(|live| {
            live.read_placeholder.set(true);
            Arc::new(live.recovery(clues.literals.iter().map(String::as_str)))
        });
        let mut agreed: Option<Ran<T>> = None;
        for guess in Guess::all(clues, recovery.clone()) {
            if let Some((recovery, files)) = recovery.as_ref().zip(files.as_ref()) {
                files.take_read().iter().for_each(|file| recovery.search(file));
            }
            files = files
                .map(|files| Arc::new(Files::new(files.inner.clone(), files.are_real, Some(guess.clone()))));
            let filling = guess.clone();
            let filled = Arc::new(recording.rewritten(move |text, form| filling.fill(text, form)));
            let mut ran: Ran<T> = self.start(member, question.view(filled), shown(&files))?;
            let reason = match &mut ran.answer {
                Ok(answer) => answer.reason(),
                Err(Stop::Fault(fault)) => Some(&mut fault.message),
                Err(_) => None,
            };
            reason.into_iter().chain([&mut ran.logs]).for_each(|text| guess.undo(text));
            if live.is_some() && guess.is_exact() {
                return Ok(ran);
            }
            // A live call needs a verdict, and unknown is no pass.
            if live.is_some() && question.call.is_some() {
                agreed = agreed.filter(|agreed| strictness(agreed) >= strictness(&ran));
            } else if is_unsure(&ran) || agreed.as_ref().is_some_and(|agreed| !agree(agreed, &ran)) {
                return Ok(Ran { answer: Err(Stop::Redacted), ..ran });
            }
            agreed.get_or_insert(ran);
        }
        Ok(agreed.unwrap_or(first))
    }
}

fn fails<T: Answer>(ran: &Ran<T>) -> bool {
    ran.answer.as_ref().is_ok_and(T::is_failing_score)
}

fn strictness<T: Answer>(ran: &Ran<T>) -> Option<Level> {
    ran.answer.as_ref().map_or(Some(Level::Deny), T::level)
}

fn agree<T: Answer>(one: &Ran<T>, other: &Ran<T>) -> bool {
    match (&one.answer, &other.answer) {
        (Ok(one), Ok(other)) => one.agrees(other),
        (Err(one), Err(other)) => one.is_fault() == other.is_fault(),
        _ => false,
    }
}

impl Question<'_> {
    fn view(&self, recording: Arc<Recording>) -> View {
        match self.call {
            Some(call) => View::of_call(recording, call, self.blocked.clone()),
            None => View::of_episode(recording, self.blocked),
        }
    }

    /// Names the answer of `version` among those that were given live. It holds only for a guest that is shown
    /// the same calls, so the name covers each block that was not enforced, as in shadow mode.
    pub fn key(&self, version: Digest) -> Digest {
        let unenforced = self.blocked.iter().filter(|&&(call, level)| {
            let live = self.scene.recording().call(call).blocked();
            live != Some(Level::Deny) && live != Some(level)
        });
        unenforced.fold(version, |key, &(call, level)| {
            Hasher::new("sprag answer").part(key.0).number(call.into()).part(level.as_str()).finish()
        })
    }
}

/// A workspace as one run is shown it.
struct Files {
    inner: Arc<dyn Workspace>,
    /// Real files are shown as they are, and kept so that secrets can be looked for in them.
    are_real: bool,
    read: Mutex<Vec<Bytes>>,
    /// Notes a placeholder in a stored file.
    watch: Watch,
    guess: Option<Arc<Guess>>,
}

impl Files {
    fn new(inner: Arc<dyn Workspace>, are_real: bool, guess: Option<Arc<Guess>>) -> Self {
        Self { inner, are_real, read: Mutex::default(), watch: Watch::new(placeholder::holds), guess }
    }

    fn take_read(&self) -> Vec<Bytes> {
        std::mem::take(&mut self.read.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Workspace for Files {
    fn stat(&self, path: &str) -> Result<Lookup<Node>, HostError> {
        self.inner.stat(path)
    }

    fn list(&self, path: &str) -> Result<Lookup<Vec<(String, NodeKind)>>, HostError> {
        self.inner.list(path)
    }

    fn is_executable(&self, path: &str) -> Result<bool, HostError> {
        self.inner.is_executable(path)
    }

    fn folder(&self) -> Option<&std::path::Path> {
        self.inner.folder()
    }

    fn read(&self, path: &str) -> Result<Lookup<Bytes>, HostError> {
        let found = self.inner.read(path)?;
        let Lookup::Found(content) = &found else { return Ok(found) };
        if self.are_real {
            self.read.lock().unwrap_or_else(PoisonError::into_inner).push(content.clone());
            return Ok(found);
        }
        self.watch.pass(content);
        let filled = self.guess.as_ref().zip(str::from_utf8(content).ok());
        let filled = filled.map(|(guess, text)| guess.fill(text, Form::Plain).into_owned());
        Ok(filled.map_or(found, |text| Lookup::Found(text.into())))
    }
}
