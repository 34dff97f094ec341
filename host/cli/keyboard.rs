//! Keys, from a terminal or a pipe.

use std::io::{self, Bytes, IsTerminal, Read, StdinLock};

use anyhow::{Context as _, Result};
use console::Term;
use sprag_api::refusal;
use sprag_model::{Label, Mark};

use sprag_api::review::{Answer, Key};

/// How many lines of a transcript one key scrolls.
const STRIDE: isize = 5;

pub enum Keyboard {
    Terminal(Term),
    Pipe(Bytes<StdinLock<'static>>),
}

impl Keyboard {
    pub fn new() -> Self {
        if io::stdin().is_terminal() && io::stdout().is_terminal() {
            return Self::Terminal(Term::stdout());
        }
        Self::Pipe(io::stdin().lock().bytes())
    }

    pub fn terminal(&self) -> Option<Term> {
        if let Self::Terminal(terminal) = self { Some(terminal.clone()) } else { None }
    }

    /// In a pipe, only visible ASCII counts as a key, and the end quits.
    pub fn next(&mut self) -> Result<Key> {
        let key = match self {
            Self::Terminal(terminal) => terminal.read_key_raw().map(|key| pressed(&key)),
            Self::Pipe(bytes) => {
                let byte = bytes.find(|byte| byte.as_ref().map_or(true, u8::is_ascii_graphic)).transpose();
                byte.map(|byte| byte.map_or(Key::Quit, |byte| letter(byte.into())))
            }
        };
        key.with_context(|| refusal!("cannot read a key"; "the answers so far are stored"))
    }
}

fn pressed(key: &console::Key) -> Key {
    match key {
        console::Key::Char(typed) => letter(*typed),
        console::Key::Enter => Key::StepIn,
        console::Key::Escape | console::Key::ArrowLeft => Key::StepOut,
        console::Key::ArrowRight => Key::Skip,
        console::Key::ArrowUp => Key::Scroll(-STRIDE),
        console::Key::ArrowDown => Key::Scroll(STRIDE),
        console::Key::Backspace => Key::Undo,
        console::Key::CtrlC => Key::Quit,
        _ => Key::Unknown,
    }
}

fn letter(typed: char) -> Key {
    match typed.to_ascii_lowercase() {
        'b' => Key::Answer(Answer::Mark(Mark::Bad)),
        'g' => Key::Answer(Answer::Mark(Mark::Good)),
        'p' => Key::Answer(Answer::Label(Label::Pass)),
        'f' => Key::Answer(Answer::Label(Label::Fail)),
        'a' => Key::Accept,
        'r' => Key::Reject,
        's' | ' ' => Key::Skip,
        'n' => Key::NextStage,
        'i' => Key::StepIn,
        'o' => Key::StepOut,
        'k' => Key::Scroll(-STRIDE),
        'j' => Key::Scroll(STRIDE),
        'u' => Key::Undo,
        'q' | '\u{4}' => Key::Quit,
        _ => Key::Unknown,
    }
}
