//! Here-documents.

use std::borrow::Cow;

use super::{Lexer, Part};
use crate::Opacity;

/// One whose body is still to come, with the place of its redirection.
pub struct Heredoc {
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
    pub phrase: usize,
    pub redirect: usize,
}

impl Heredoc {
    pub fn new(written: &str, strips_tabs: bool, phrase: usize, redirect: usize) -> Result<Self, Opacity> {
        let quotes = ['\'', '"', '\\'];
        // To be wrong about where a body ends would pass commands off as data.
        let mixed = quotes.iter().filter(|&&quote| written.contains(quote)).count() > 1;
        if mixed || written.contains(['$', '\n']) || written.contains("\\\\") {
            return Err(Opacity::Hidden);
        }
        let delimiter = match written.contains(['\'', '"']) {
            true => written.replace(['\'', '"'], ""),
            false => written.replace('\\', ""),
        };
        Ok(Self { delimiter, expands: !written.contains(quotes), strips_tabs, phrase, redirect })
    }
}

impl<'a> Lexer<'a> {
    /// Reads past the delimiter's line or, as bash does if there is none, to the end of the text.
    pub(super) fn body(&mut self, heredoc: &Heredoc, enclosed: bool) -> Result<Vec<Part>, Opacity> {
        let start = self.at;
        let mut end = self.text.len();
        while self.at < self.text.len() {
            let line_start = self.at;
            if heredoc.strips_tabs {
                self.take_while(|byte| byte == b'\t');
            }
            let text_start = self.at;
            match self.line(heredoc.expands).strip_prefix(&heredoc.delimiter) {
                Some("") => {}
                Some(rest) if enclosed && rest.contains(')') => {
                    if !self.text[text_start..].starts_with(&heredoc.delimiter) {
                        return Err(Opacity::Hidden);
                    }
                    self.at = text_start + heredoc.delimiter.len();
                }
                _ => continue,
            }
            end = line_start;
            break;
        }
        let mut body = Cow::from(&self.text[start..end]);
        if heredoc.strips_tabs {
            body = body.split_inclusive('\n').map(|line| line.trim_start_matches('\t')).collect();
        }
        Ok(if heredoc.expands { self.expanding(&body) } else { vec![Part::Quoted(body.into_owned())] })
    }

    /// One line, without its end. If `joins`, a backslash there continues it.
    fn line(&mut self, joins: bool) -> Cow<'a, str> {
        let mut line = Cow::from("");
        loop {
            let rest = self.rest();
            let piece = &rest[..memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len())];
            self.at += piece.len();
            let continues =
                self.eat("\n") && joins && (piece.len() - piece.trim_end_matches('\\').len()) % 2 == 1;
            line += &piece[..piece.len() - usize::from(continues)];
            if !continues {
                return line;
            }
        }
    }
}
