//! Shell text as a tree.
//!
//! brush-parser's grammar builds the tree, but from tokens made here. Its own tokenizer has no limit on
//! nesting, copies every here-document character by character, and shares a cache between threads.
//! The words of one simple command reach the grammar as a single token, which holds their index.

mod heredoc;
mod tokens;
mod words;

use std::rc::Rc;

use brush_parser::ast;

use crate::Opacity;
use crate::budget::{Budget, MAX_TEXT, within};

pub struct Script {
    pub lists: Vec<ast::CompoundList>,
    pub phrases: Phrases,
}

/// The runs of words and redirections to which the tree's words refer.
#[derive(Clone)]
pub struct Phrases(Rc<Vec<Phrase>>);

impl Phrases {
    pub fn get(&self, word: &ast::Word) -> &Phrase {
        &self.0[word.loc.as_ref().expect("every token has a span").start.index]
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}

#[derive(Default)]
pub struct Phrase {
    pub words: Vec<Vec<Part>>,
    pub redirects: Vec<Redirect>,
}

pub struct Redirect {
    pub kind: Stream,
    /// It is of standard input or standard output.
    pub standard: bool,
    pub target: Vec<Part>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Read,
    Write,
    Append,
    /// `<&`, which names a descriptor.
    Borrow,
    /// `>&`, which names a descriptor or a file.
    Duplicate,
    /// A here-document or a here-string.
    Text,
}

pub enum Part {
    Bare(String),
    Quoted(String),
    /// An unquoted `{`, `,` or `}`.
    Brace(char),
    /// `every` is for `$@` and `${name[@]}`. `otherwise` is what `${name:-…}` and its like hold.
    Variable {
        name: String,
        quoted: bool,
        every: bool,
        otherwise: Option<Vec<Part>>,
    },
    Substitution {
        script: Script,
        quoted: bool,
    },
    /// `<(…)`, or `>(…)` if it `consumes`.
    Process {
        script: Script,
        consumes: bool,
    },
    /// Arithmetic, or an expansion that changes its value. The parts may run commands.
    Computed(Vec<Part>),
    Array(Vec<Vec<Part>>),
    /// Code that the shell parses only when it gets there, and that cannot be read.
    Unreadable(Opacity),
}

struct Lexer<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    budget: &'a mut Budget,
}

/// `depth` is how far the text is nested already.
pub fn parse(text: &str, depth: usize, budget: &mut Budget) -> Result<Script, Opacity> {
    within(text.len() <= MAX_TEXT)?;
    budget.spend(text.len())?;
    Lexer { text, at: 0, depth, budget }.script(false)
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.bytes().all(is_name_byte)
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn eat(&mut self, prefix: &str) -> bool {
        // Most tries fail at the first byte, so this compares bytes in place of calling `memcmp`.
        let mut rest = self.rest().bytes();
        let found = prefix.bytes().all(|byte| rest.next() == Some(byte));
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    /// `keep` must treat all bytes beyond ASCII alike.
    fn take_while(&mut self, keep: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest();
        let end = rest.bytes().position(|byte| !keep(byte)).unwrap_or(rest.len());
        self.at += end;
        &rest[..end]
    }

    fn take_char(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|c| self.at += c.len_utf8())
    }

    /// Skips blanks, joined lines and a comment.
    fn skip_blanks(&mut self) {
        let start = self.at;
        while !self.take_while(|byte| matches!(byte, b' ' | b'\t')).is_empty() || self.eat("\\\n") {}
        if self.peek() == Some(b'#') && (self.at > start || !self.text[..start].ends_with(['<', '>'])) {
            self.take_while(|byte| byte != b'\n');
        }
    }
}
