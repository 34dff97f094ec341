//! Reads one word: its quotes, variables and substitutions.

use super::{Lexer, Part, is_name, is_name_byte, parse};
use crate::Opacity;

fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}

fn starts_part(byte: u8) -> bool {
    matches!(byte, b'\'' | b'"' | b'\\' | b'$' | b'`' | b'{' | b',' | b'}')
}

fn push_bare(parts: &mut Vec<Part>, text: &str) {
    match parts.last_mut() {
        Some(Part::Bare(last)) => last.push_str(text),
        _ => parts.push(Part::Bare(text.to_owned())),
    }
}

fn push_quoted(parts: &mut Vec<Part>, text: &str) {
    match parts.last_mut() {
        Some(Part::Quoted(last)) => last.push_str(text),
        _ => parts.push(Part::Quoted(text.to_owned())),
    }
}

/// What is found only at run time is no syntax error of the whole text.
fn unreadable(cause: Opacity) -> Part {
    Part::Unreadable(if cause == Opacity::Limit { cause } else { Opacity::Hidden })
}

impl Lexer<'_> {
    /// Empty if no word starts here.
    pub(super) fn word(&mut self) -> Result<Vec<Part>, Opacity> {
        let mut parts = Vec::with_capacity(1);
        while let Some(byte) = self.peek() {
            if matches!(byte, b'<' | b'>') && self.rest()[1..].starts_with('(') {
                self.at += 2;
                parts.push(Part::Process { script: self.script(true)?, consumes: byte == b'>' });
            } else if byte == b'(' && matches!(&parts[..], [Part::Bare(text)] if starts_array(text)) {
                parts.push(self.array()?);
            } else if ends_word(byte) {
                break;
            } else if starts_part(byte) {
                self.part(&mut parts)?;
            } else {
                push_bare(&mut parts, self.take_while(|byte| !ends_word(byte) && !starts_part(byte)));
            }
        }
        Ok(parts)
    }

    fn part(&mut self, parts: &mut Vec<Part>) -> Result<(), Opacity> {
        self.budget.tokens(1)?;
        match self.take_char() {
            Some('\'') => {
                let end = self.rest().find('\'').ok_or(Opacity::Syntax)?;
                push_quoted(parts, &self.rest()[..end]);
                self.at += end + 1;
            }
            Some('"') => self.double_quoted(parts, true)?,
            Some('\\') => match self.take_char() {
                Some('\n') => {}
                escaped => push_quoted(parts, escaped.unwrap_or('\\').encode_utf8(&mut [0; 4])),
            },
            Some('$') if self.eat("'") => push_quoted(parts, &self.ansi_quoted()?),
            Some('$') if self.eat("\"") => self.double_quoted(parts, true)?,
            Some('$') => self.dollar(parts, false)?,
            Some('`') => parts.push(self.backquoted(false)?),
            Some(brace) => parts.push(Part::Brace(brace)),
            None => return Err(Opacity::Syntax),
        }
        Ok(())
    }

    fn array(&mut self) -> Result<Part, Opacity> {
        self.descend()?;
        self.at += 1;
        let mut elements = Vec::new();
        loop {
            self.budget.tokens(1)?;
            self.skip_blanks();
            if self.eat(")") {
                self.depth -= 1;
                return Ok(Part::Array(elements));
            } else if !self.eat("\n") {
                elements.push(Some(self.word()?).filter(|word| !word.is_empty()).ok_or(Opacity::Syntax)?);
            }
        }
    }

    /// Reads past the closing quote or, unless `closed`, to the end of the text.
    fn double_quoted(&mut self, parts: &mut Vec<Part>, closed: bool) -> Result<(), Opacity> {
        if self.peek() == Some(b'"') {
            push_quoted(parts, "");
        }
        loop {
            let plain =
                self.take_while(|byte| !(matches!(byte, b'\\' | b'$' | b'`') || (closed && byte == b'"')));
            if !plain.is_empty() {
                push_quoted(parts, plain);
            }
            match self.take_char() {
                None if closed => return Err(Opacity::Syntax),
                Some('$') => self.dollar(parts, true)?,
                Some('`') => parts.push(self.backquoted(true)?),
                Some('\\') if self.eat("\n") => {}
                Some('\\') => {
                    let escapes = ["$", "`", "\\", "\""];
                    let escaped = escapes[..if closed { 4 } else { 3 }].iter().find(|text| self.eat(text));
                    push_quoted(parts, escaped.unwrap_or(&"\\"));
                }
                _ => return Ok(()),
            }
        }
    }

    /// Text in which only `$`, backquotes and backslashes act, as in a here-document.
    pub(super) fn expanding(&mut self, text: &str) -> Vec<Part> {
        let mut lexer = Lexer { text, at: 0, depth: self.depth, budget: self.budget };
        let mut parts = Vec::new();
        if let Err(cause) = lexer.descend().and_then(|()| lexer.double_quoted(&mut parts, false)) {
            parts.push(unreadable(cause));
        }
        parts
    }

    /// Reads what follows a `$`.
    fn dollar(&mut self, parts: &mut Vec<Part>, quoted: bool) -> Result<(), Opacity> {
        self.budget.tokens(1)?;
        while self.eat("\\\n") {}
        if let Some(expression) = self.arithmetic()? {
            parts.push(expression);
        } else if self.eat("(") {
            parts.push(Part::Substitution { script: self.script(true)?, quoted });
        } else if self.eat("{") {
            parts.push(self.braced(quoted)?);
        } else if let Some(name) = self.parameter(false) {
            parts.push(Part::Variable { every: name == "@" || name == "*", name, quoted, otherwise: None });
        } else if self.rest().starts_with(['…', '[']) {
            self.eat("…");
            parts.push(Part::Computed(Vec::new()));
        } else {
            push_quoted(parts, "$");
        }
        Ok(())
    }

    fn parameter(&mut self, braced: bool) -> Option<String> {
        match self.peek()? {
            byte if is_name_byte(byte) && (braced || !byte.is_ascii_digit()) => {
                Some(self.take_while(is_name_byte).to_owned())
            }
            b'0'..=b'9' | b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!' => {
                self.take_char().map(String::from)
            }
            _ => None,
        }
    }

    /// Reads what follows a `${`.
    fn braced(&mut self, quoted: bool) -> Result<Part, Opacity> {
        // `${ …; }` runs commands, and so may a value that is expanded as a prompt.
        let mut runs = self.rest().starts_with([' ', '\t', '\n', '|']);
        let name = self.parameter(true).unwrap_or_default();
        let every = name == "@" || name == "*" || self.eat("[@]") || self.eat("[*]");
        if self.eat("}") {
            return Ok(Part::Variable { name, quoted, every, otherwise: None });
        }
        runs |= self.rest().starts_with("@P");
        let falls_back = [":-", ":?", "-", "?"].iter().any(|operator| self.eat(operator));
        self.descend()?;
        let start = self.at;
        let mut inner = Vec::new();
        if self.eat("=") || self.eat(":=") {
            inner.push(Part::Quoted(format!("{name}=")));
        }
        while !self.eat("}") {
            let plain = self.take_while(|byte| !starts_part(byte));
            runs |= plain.contains("<(") || plain.contains(">(");
            if self.peek() != Some(b'}') {
                self.part(&mut inner)?;
            }
        }
        self.depth -= 1;
        // Within double quotes, single ones do not always keep a substitution from running.
        let written = &self.text[start..self.at];
        runs |= quoted && written.contains('\'') && (written.contains("$(") || written.contains('`'));
        Ok(match (runs, falls_back) {
            (true, _) => Part::Unreadable(Opacity::Hidden),
            (_, true) => Part::Variable { name, quoted, every, otherwise: Some(inner) },
            _ => Part::Computed(inner),
        })
    }

    /// Reads `(( … ))`, unless the parentheses do not close together and so are subshells.
    pub(super) fn arithmetic(&mut self) -> Result<Option<Part>, Opacity> {
        let Some(rest) = self.rest().strip_prefix("((") else { return Ok(None) };
        let (mut open, mut quote, mut escaped) = (0, None, false);
        let end = rest.bytes().position(|byte| {
            match (std::mem::take(&mut escaped), quote, byte) {
                (true, ..) => {}
                (_, None | Some(b'"'), b'\\') => escaped = true,
                (_, Some(opened), _) => quote = quote.filter(|_| byte != opened),
                (_, None, b'\'' | b'"' | b'`') => quote = Some(byte),
                (_, None, b'(') => open += 1,
                (_, None, b')') => open -= 1,
                _ => {}
            }
            open < 0
        });
        self.budget.spend(end.unwrap_or(rest.len()))?;
        let Some(end) = end.filter(|&end| rest[end..].starts_with("))")) else { return Ok(None) };
        self.at += end + 4;
        Ok(Some(Part::Computed(self.expanding(&rest[..end]))))
    }

    fn backquoted(&mut self, quoted: bool) -> Result<Part, Opacity> {
        let mut text = String::new();
        loop {
            match self.take_char().ok_or(Opacity::Syntax)? {
                '`' => break,
                '\\' if self.rest().starts_with(['$', '`', '\\']) => text.extend(self.take_char()),
                '\\' if quoted && self.eat("\"") => text.push('"'),
                other => text.push(other),
            }
        }
        let script = parse(&text, self.depth, self.budget);
        Ok(script.map_or_else(unreadable, |script| Part::Substitution { script, quoted }))
    }

    /// Reads what follows a `$'`.
    fn ansi_quoted(&mut self) -> Result<String, Opacity> {
        let mut text = String::new();
        loop {
            match self.take_char().ok_or(Opacity::Syntax)? {
                '\'' => break,
                '\\' => self.ansi_escape(&mut text)?,
                other => text.push(other),
            }
        }
        text.truncate(text.find('\0').unwrap_or(text.len()));
        Ok(text)
    }

    fn ansi_escape(&mut self, text: &mut String) -> Result<(), Opacity> {
        let (radix, most) = match self.take_char().ok_or(Opacity::Syntax)? {
            'x' => (16, 2),
            'u' => (16, 4),
            'U' => (16, 8),
            '0'..='7' => {
                self.at -= 1;
                (8, 3)
            }
            letter => {
                match "abeEfnrtv\\'\"?".find(letter) {
                    Some(at) => text.push(b"\x07\x08\x1b\x1b\x0c\n\r\t\x0b\\'\"?"[at].into()),
                    None => text.extend(['\\', letter]),
                }
                return Ok(());
            }
        };
        let digits = self.rest().chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        let code = u32::from_str_radix(&self.rest()[..digits], radix).ok();
        self.at += digits;
        text.extend(code.map(|code| if radix == 8 { code & 0xff } else { code }).and_then(char::from_u32));
        Ok(())
    }
}

fn starts_array(text: &str) -> bool {
    text.strip_suffix('=').is_some_and(|name| is_name(name.strip_suffix('+').unwrap_or(name)))
}
