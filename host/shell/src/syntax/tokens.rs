//! Splits shell text into operators, keywords and phrases, and refuses what nests too deeply.

use std::rc::Rc;
use std::sync::Arc;

use brush_parser::{ParserOptions, SourcePosition, SourceSpan, Token, parse_tokens};

use super::heredoc::Heredoc;
use super::{Lexer, Part, Phrase, Phrases, Redirect, Script, Stream, is_name, is_name_byte};
use crate::Opacity;
use crate::budget::{MAX_DEPTH, within};

/// What the next word would be. A keyword is one only where the shell takes it for one.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    Command,
    Argument,
    AfterCompound,
    LoopVariable,
    LoopIn,
    LoopValues,
    CaseSubject,
    CaseIn,
    Pattern,
    FunctionName,
}

const OPERATORS: &[&str] = &["\n", "&&", "||", "|&", "|", ";;&", ";;", ";&", ";", "&", "(", ")"];

const REDIRECTIONS: &[(&str, Stream)] = &[
    ("<<<", Stream::Text),
    ("<<-", Stream::Text),
    ("<<", Stream::Text),
    ("<>", Stream::Append),
    ("<&", Stream::Borrow),
    ("<", Stream::Read),
    (">>", Stream::Append),
    (">&", Stream::Duplicate),
    (">|", Stream::Write),
    (">", Stream::Write),
    ("&>>", Stream::Append),
    ("&>", Stream::Write),
];

struct Tokens {
    tokens: Vec<Token>,
    phrases: Vec<Phrase>,
    next: Next,
    /// What closes each construct that is open.
    closers: Vec<&'static str>,
    heredocs: Vec<Heredoc>,
    nowhere: SourceSpan,
}

impl Tokens {
    fn operator(&mut self, text: &str, next: Next) {
        self.tokens.push(Token::Operator(text.to_owned(), self.nowhere.clone()));
        self.next = next;
    }

    fn keyword(&mut self, text: &str, next: Next) {
        self.tokens.push(Token::Word(text.to_owned(), self.nowhere.clone()));
        self.next = next;
    }

    fn start_phrase(&mut self, next: Next) {
        let start = Arc::new(SourcePosition { index: self.phrases.len(), line: 0, column: 0 });
        self.tokens.push(Token::Word(String::new(), SourceSpan { end: start.clone(), start }));
        self.phrases.push(Phrase::default());
        self.next = next;
    }

    fn phrase(&mut self) -> &mut Phrase {
        self.phrases.last_mut().expect("a phrase was started")
    }

    /// A simple command in braces, which may stand wherever a compound one may.
    fn group(&mut self, words: Vec<Vec<Part>>) {
        self.keyword("{", Next::Command);
        self.start_phrase(Next::Argument);
        self.phrase().words = words;
        self.operator(";", Next::Command);
        self.keyword("}", Next::AfterCompound);
    }

    fn word(&mut self, parts: Vec<Part>) {
        match self.next {
            Next::Argument => {}
            Next::CaseSubject => self.start_phrase(Next::CaseIn),
            Next::Pattern => self.start_phrase(Next::Pattern),
            Next::FunctionName => self.start_phrase(Next::Command),
            _ => self.start_phrase(Next::Argument),
        }
        self.phrase().words.push(parts);
    }
}

impl Lexer<'_> {
    /// Reads to the end of the text or, if `enclosed`, past the `)` that ends a substitution.
    pub(super) fn script(&mut self, enclosed: bool) -> Result<Script, Opacity> {
        self.descend()?;
        let mut out = Tokens {
            tokens: Vec::with_capacity(16),
            phrases: Vec::new(),
            next: Next::Command,
            closers: Vec::new(),
            heredocs: Vec::new(),
            nowhere: SourceSpan::default(),
        };
        loop {
            self.skip_blanks();
            match self.peek() {
                None if enclosed || !out.closers.is_empty() => return Err(Opacity::Syntax),
                None => break,
                Some(b')') if enclosed && out.closers.is_empty() => {
                    // The body would lie beyond the substitution, where it would be taken for commands.
                    if !out.heredocs.is_empty() {
                        return Err(Opacity::Hidden);
                    }
                    self.at += 1;
                    break;
                }
                Some(_) => self.token(&mut out, enclosed)?,
            }
        }
        self.depth -= 1;
        let program = parse_tokens(&out.tokens, &ParserOptions::default()).map_err(|_| Opacity::Syntax)?;
        Ok(Script { lists: program.complete_commands, phrases: Phrases(Rc::new(out.phrases)) })
    }

    pub(super) fn descend(&mut self) -> Result<(), Opacity> {
        self.depth += 1;
        within(self.depth <= MAX_DEPTH)
    }

    fn token(&mut self, out: &mut Tokens, enclosed: bool) -> Result<(), Opacity> {
        // The grammar may try each `case` item twice, so a nested one costs it exponential time.
        let cases = out.closers.iter().filter(|&&closer| closer == "esac").count();
        self.budget.tokens(2_usize.saturating_pow(cases as u32))?;
        if self.redirect(out)? || self.arithmetic_command(out)? {
            return Ok(());
        }
        if let Some(operator) = OPERATORS.iter().find(|operator| self.eat(operator)) {
            return self.operator(operator, out, enclosed);
        }
        let parts = self.word()?;
        if let (false, [Part::Bare(text)]) = (out.next == Next::Argument, &parts[..])
            && self.keyword(text, out)?
        {
            return Ok(());
        }
        match (&parts[..], out.next) {
            ([Part::Brace('{')], Next::Command) => self.open("{", "}", Next::Command, out)?,
            ([Part::Brace('}')], Next::Command | Next::AfterCompound) => self.close("}", out)?,
            (_, Next::AfterCompound | Next::LoopVariable | Next::LoopIn | Next::CaseIn) => {
                return Err(Opacity::Syntax);
            }
            _ => out.word(parts),
        }
        Ok(())
    }

    fn operator(&mut self, operator: &str, out: &mut Tokens, enclosed: bool) -> Result<(), Opacity> {
        match (operator, out.next) {
            ("\n", next) => {
                for heredoc in std::mem::take(&mut out.heredocs) {
                    out.phrases[heredoc.phrase].redirects[heredoc.redirect].target =
                        self.body(&heredoc, enclosed)?;
                }
                let waits = matches!(next, Next::Pattern | Next::CaseIn | Next::LoopIn);
                out.operator(operator, if waits { next } else { Next::Command });
            }
            ("(" | "|", Next::Pattern) | (";;" | ";&" | ";;&", _) => out.operator(operator, Next::Pattern),
            (")", Next::Pattern) => out.operator(operator, Next::Command),
            (_, Next::Pattern) => return Err(Opacity::Syntax),
            ("(", Next::Argument) if out.phrase().words.len() != 1 => return Err(Opacity::Syntax),
            ("(", _) => {
                self.skip_blanks();
                out.operator("(", Next::Command);
                if self.eat(")") {
                    out.operator(")", Next::Command);
                } else {
                    self.descend()?;
                    out.closers.push(")");
                    // The grammar would take `( (a) )` for arithmetic.
                    out.operator("\n", Next::Command);
                }
            }
            (")", _) => self.close(")", out)?,
            // The grammar rewrites the command before `|&`, and which streams flow makes no difference here.
            ("|&", _) => out.operator("|", Next::Command),
            _ => out.operator(operator, Next::Command),
        }
        Ok(())
    }

    fn keyword(&mut self, text: &str, out: &mut Tokens) -> Result<bool, Opacity> {
        match (out.next, text) {
            (Next::LoopVariable, _) if is_name(text) => out.keyword(text, Next::LoopIn),
            (Next::LoopIn, "in") => out.keyword(text, Next::LoopValues),
            (Next::LoopIn, "do") => out.keyword(text, Next::Command),
            (Next::CaseIn, "in") => out.keyword(text, Next::Pattern),
            (Next::Pattern, "esac") => self.close(text, out)?,
            (Next::Command | Next::AfterCompound, _) => match text {
                "if" => self.open(text, "fi", Next::Command, out)?,
                "while" | "until" => self.open(text, "done", Next::Command, out)?,
                "for" | "select" => self.open("for", "done", Next::LoopVariable, out)?,
                "case" => self.open(text, "esac", Next::CaseSubject, out)?,
                "fi" | "done" | "esac" => self.close(text, out)?,
                "then" | "elif" | "else" | "do" | "!" => out.keyword(text, Next::Command),
                "function" => out.keyword(text, Next::FunctionName),
                "[[" => self.test(out)?,
                "coproc" => self.skip_coprocess_name(),
                "time" => return Ok(self.times_a_compound()),
                _ => return Ok(false),
            },
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn open(
        &mut self,
        keyword: &str,
        closer: &'static str,
        next: Next,
        out: &mut Tokens,
    ) -> Result<(), Opacity> {
        self.descend()?;
        out.closers.push(closer);
        out.keyword(keyword, next);
        Ok(())
    }

    fn close(&mut self, closer: &str, out: &mut Tokens) -> Result<(), Opacity> {
        if out.closers.pop() != Some(closer) {
            return Err(Opacity::Syntax);
        }
        self.depth -= 1;
        match closer {
            ")" => out.operator(closer, Next::AfterCompound),
            _ => out.keyword(closer, Next::AfterCompound),
        }
        Ok(())
    }

    /// Before a simple command `time` is read as a wrapper, whose options are known.
    fn times_a_compound(&mut self) -> bool {
        let start = self.at;
        self.skip_blanks();
        if self.eat("-p ") {
            self.skip_blanks();
        }
        let word_start = self.at;
        let word = self.take_while(|byte| !byte.is_ascii_whitespace());
        let compound = word.starts_with('(')
            || matches!(word, "{" | "!" | "[[" | "if" | "for" | "while" | "until" | "case" | "time");
        self.at = if compound { word_start } else { start };
        compound
    }

    fn skip_coprocess_name(&mut self) {
        let start = self.at;
        self.skip_blanks();
        self.take_while(is_name_byte);
        self.skip_blanks();
        if !self.rest().starts_with("{ ") && !self.rest().starts_with("{\n") && self.peek() != Some(b'(') {
            self.at = start;
        }
    }

    /// `[[ … ]]` becomes a simple command without its operators: only its substitutions can act.
    fn test(&mut self, out: &mut Tokens) -> Result<(), Opacity> {
        let mut words = vec![vec![Part::Quoted("[[".into())]];
        loop {
            self.budget.tokens(1)?;
            if self.peek() != Some(b'#') {
                self.skip_blanks();
            }
            let parts = self.word()?;
            match &parts[..] {
                [] => drop(self.take_char().ok_or(Opacity::Syntax)?),
                [Part::Bare(text)] if text == "]]" => break,
                _ => words.push(parts),
            }
        }
        out.group(words);
        Ok(())
    }

    /// `(( … ))` becomes `let …`, and `for (( … ))` a loop over one unknown value.
    fn arithmetic_command(&mut self, out: &mut Tokens) -> Result<bool, Opacity> {
        if !matches!(out.next, Next::Command | Next::LoopVariable) {
            return Ok(false);
        }
        let Some(expression) = self.arithmetic()? else { return Ok(false) };
        if out.next == Next::Command {
            out.group(vec![vec![Part::Bare("let".into())], vec![expression]]);
        } else {
            out.keyword("_", Next::LoopIn);
            out.keyword("in", Next::LoopValues);
            out.word(vec![expression]);
            self.skip_blanks();
            self.eat(";");
            out.operator(";", Next::Command);
        }
        Ok(true)
    }

    fn redirect(&mut self, out: &mut Tokens) -> Result<bool, Opacity> {
        let start = self.at;
        let numbered = !self.take_while(|byte| byte.is_ascii_digit()).is_empty();
        // `{name}>file` keeps a new descriptor in a variable.
        if !numbered && self.eat("{") && !(is_name(self.take_while(is_name_byte)) && self.eat("}")) {
            self.at = start;
        }
        let descriptor = &self.text[start..self.at];
        let rest = self.rest();
        let opens = matches!(rest.as_bytes(), [b'<' | b'>', ..] | [b'&', b'>', ..])
            && !matches!(rest.as_bytes(), [_, b'(', ..])
            && (descriptor.is_empty() || !rest.starts_with('&'));
        let Some(&(operator, kind)) = REDIRECTIONS.iter().find(|(operator, _)| opens && self.eat(operator))
        else {
            self.at = start;
            return Ok(false);
        };
        // After a compound command, all its redirections are the phrase of one `>`.
        match out.next {
            Next::Command => out.start_phrase(Next::Argument),
            Next::Argument => {}
            Next::AfterCompound if matches!(out.tokens.last(), Some(Token::Word(text, _)) if text.is_empty()) =>
                {}
            Next::AfterCompound => {
                out.operator(">", Next::AfterCompound);
                out.start_phrase(Next::AfterCompound);
            }
            _ => return Err(Opacity::Syntax),
        }
        self.skip_blanks();
        let written = self.at;
        let mut target = self.word()?;
        if target.is_empty() {
            return Err(Opacity::Syntax);
        }
        if matches!(operator, "<<" | "<<-") {
            let (phrase, redirect) = (out.phrases.len() - 1, out.phrase().redirects.len());
            out.heredocs.push(Heredoc::new(
                &self.text[written..self.at],
                operator == "<<-",
                phrase,
                redirect,
            )?);
            target.clear();
        }
        let standard =
            descriptor.is_empty() || descriptor == if operator.starts_with('<') { "0" } else { "1" };
        out.phrase().redirects.push(Redirect { kind, standard, target });
        Ok(true)
    }
}
