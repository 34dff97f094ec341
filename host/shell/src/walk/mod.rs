//! Follows shell text as the shell would, noting each command and path on the way.
//!
//! Every branch is taken. Variables and the directory are followed while they are certain, and become
//! unknown where branches disagree.

mod builtins;
mod expand;
mod files;
mod find;
mod flow;
mod git;
mod simple;
mod state;
mod unknown_wrappers;
mod wrappers;

use std::collections::BTreeMap;
use std::rc::Rc;

use self::state::State;
use crate::budget::{Budget, MAX_DEPTH, within};
use crate::syntax::{self, Script};
use crate::word::Word;
use crate::{Effects, Opacity};

pub enum Source<'a> {
    Text(&'a str),
    /// A program and its arguments, which no shell reads.
    Words(Vec<&'a str>),
}

/// An error is a limit, which ends the walk.
type Step<T = ()> = Result<T, Opacity>;

/// What a command prints, if its text says.
type Output = Option<Word>;

struct Function {
    body: Rc<Script>,
    called: bool,
}

struct Walker {
    effects: Effects,
    budget: Budget,
    depth: usize,
    state: State,
    /// The standard input of the command at hand, if the text gives it one.
    input: Option<Rc<Word>>,
    /// Shell functions and aliases.
    functions: BTreeMap<String, Function>,
    git_aliases: BTreeMap<String, Word>,
    /// What the call has written to files so far, by their full paths.
    contents: BTreeMap<String, Rc<Word>>,
    links: usize,
}

pub fn run(effects: Effects, directory: Word, sources: &[Source]) -> Effects {
    let size = |source: &Source| match source {
        Source::Text(text) => text.len(),
        Source::Words(words) => words.iter().map(|word| word.len() + 1).sum(),
    };
    let mut walker = Walker {
        effects,
        budget: Budget::for_input(sources.iter().map(size).sum()),
        depth: 0,
        state: State::new(directory),
        input: None,
        functions: BTreeMap::new(),
        git_aliases: BTreeMap::new(),
        contents: BTreeMap::new(),
        links: 0,
    };
    let walked = sources.iter().try_for_each(|source| walker.source(source));
    if let Err(cause) = walked.and_then(|()| walker.uncalled_functions()) {
        walker.effects.hide(cause);
    }
    walker.effects
}

impl Walker {
    fn source(&mut self, source: &Source) -> Step {
        match source {
            Source::Text(text) => self.text(text, Opacity::Syntax),
            Source::Words(words) => {
                self.run(&words.iter().copied().map(Word::new).collect::<Vec<_>>()).map(drop)
            }
        }
    }

    /// `cause` is why the call is opaque if the text does not parse.
    fn text(&mut self, text: &str, cause: Opacity) -> Step {
        match self.parse(text, cause)? {
            Some(script) => self.script(&script).map(drop),
            None => Ok(()),
        }
    }

    fn parse(&mut self, text: &str, cause: Opacity) -> Step<Option<Script>> {
        match syntax::parse(text, self.depth, &mut self.budget) {
            Ok(script) => return Ok(Some(script)),
            Err(Opacity::Limit) => return Err(Opacity::Limit),
            Err(Opacity::Syntax) => self.effects.hide(cause),
            Err(Opacity::Hidden) => self.effects.hide(Opacity::Hidden),
        }
        Ok(None)
    }

    /// Follows a word that the newest command runs as shell text.
    fn code(&mut self, code: &Word) -> Step {
        self.note_code(code);
        if code.unknown {
            self.effects.hide(Opacity::Hidden);
            // The known words around an unknown one still tell something.
            if !code.text.trim().contains([' ', '\n']) {
                return Ok(());
            }
        }
        self.text(&code.text, Opacity::Hidden)
    }

    fn note_code(&mut self, code: &Word) {
        if let Some(command) = self.effects.commands.last_mut() {
            command.runs_input |= !code.from.is_empty();
        }
    }

    /// A later call to the same shell may use a function, so its body counts even if this one does not.
    fn uncalled_functions(&mut self) -> Step {
        while let Some(name) =
            self.functions.iter().find(|(_, function)| !function.called).map(|(name, _)| name)
        {
            let name = name.clone();
            self.budget.spend(self.functions.len())?;
            self.apart(|walker| walker.call(&name, None))?;
        }
        Ok(())
    }

    fn nested<T>(&mut self, walk: impl FnOnce(&mut Self) -> Step<T>) -> Step<T> {
        self.depth += 1;
        within(self.depth <= MAX_DEPTH)?;
        let result = walk(self)?;
        self.depth -= 1;
        Ok(result)
    }

    /// Walks in a subshell, whose variables and directory do not outlast it.
    fn apart<T>(&mut self, walk: impl FnOnce(&mut Self) -> Step<T>) -> Step<T> {
        let (state, input) = (self.state.clone(), self.input.clone());
        let result = walk(self)?;
        (self.state, self.input) = (state, input);
        Ok(result)
    }

    /// Walks in a subshell, and gives what it prints.
    fn captured(&mut self, walk: impl FnOnce(&mut Self) -> Step<Output>) -> Step<Word> {
        let first = self.effects.commands.len() as u32;
        let output = self.apart(walk)?.unwrap_or_else(Word::hidden);
        let mut from: Vec<_> = (first..self.effects.commands.len() as u32).collect();
        from.extend(output.from.iter().filter(|&&earlier| earlier < first));
        self.budget.spend(from.len() * 4)?;
        Ok(Word { from, ..output })
    }
}
