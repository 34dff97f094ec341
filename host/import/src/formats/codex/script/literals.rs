//! JavaScript's strings, templates, numbers and regular expressions. The opening quote has been taken.

use super::syntax::{Expr, Parser, UNKNOWN};

impl<'a> Parser<'a> {
    pub fn string(&mut self, quote: char) -> Option<String> {
        let mut text = String::new();
        loop {
            match self.up_to(&mut text, [quote, '\\', '\n'])? {
                '\\' => self.escape(&mut text)?,
                end => return (end == quote).then_some(text),
            }
        }
    }

    /// In a raw template, a backslash stands for itself.
    pub fn template(&mut self, is_raw: bool) -> Option<Expr<'a>> {
        let (mut parts, mut text) = (Vec::new(), String::new());
        loop {
            match self.up_to(&mut text, ['`', '\\', '$'])? {
                '\\' if is_raw => text.extend(['\\', self.character()?]),
                '\\' => self.escape(&mut text)?,
                '$' if !self.rest.starts_with('{') => text.push('$'),
                end => {
                    parts.push(Expr::Literal(std::mem::take(&mut text).into()));
                    if end == '`' {
                        return Some(Expr::Template(parts));
                    }
                    self.character();
                    parts.push(self.expression().filter(|_| self.eat("}"))?);
                }
            }
        }
    }

    pub fn number(&mut self) -> Option<Expr<'a>> {
        let end = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '.'));
        let digits;
        (digits, self.rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        Some(serde_json::from_str(&digits.replace('_', "")).map_or(UNKNOWN, Expr::Literal))
    }

    pub fn regular_expression(&mut self) -> Option<Expr<'a>> {
        let mut in_class = false;
        loop {
            match self.character()? {
                '\\' => _ = self.character(),
                '\n' => return None,
                bracket @ ('[' | ']') => in_class = bracket == '[',
                '/' if !in_class => break,
                _ => {}
            }
        }
        self.rest = self.rest.trim_start_matches(|flag: char| flag.is_ascii_lowercase());
        Some(UNKNOWN)
    }

    fn character(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let next = characters.next();
        self.rest = characters.as_str();
        next
    }

    /// Adds to `text` what comes before the first of three ASCII `stops`, and takes that.
    fn up_to(&mut self, text: &mut String, stops: [char; 3]) -> Option<char> {
        let [a, b, c] = stops.map(|stop| stop as u8);
        let plain;
        (plain, self.rest) = self.rest.split_at(memchr::memchr3(a, b, c, self.rest.as_bytes())?);
        text.push_str(plain);
        self.character()
    }

    fn escape(&mut self, text: &mut String) -> Option<()> {
        text.push(match self.character()? {
            '\n' => return Some(()),
            '\r' | '1'..='9' => return None,
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'b' => '\u{8}',
            'v' => '\u{b}',
            'f' => '\u{c}',
            '0' if self.rest.starts_with(|next: char| next.is_ascii_digit()) => return None,
            '0' => '\0',
            'x' => char::from_u32(self.hexadecimal(2)?)?,
            'u' if self.rest.starts_with('{') => {
                let digits;
                (digits, self.rest) = self.rest[1..].split_once('}')?;
                char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
            }
            'u' => match self.hexadecimal(4)? {
                high @ 0xd800..0xdc00 => {
                    self.rest = self.rest.strip_prefix("\\u")?;
                    char::decode_utf16([high as u16, self.hexadecimal(4)? as u16]).next()?.ok()?
                }
                code => char::from_u32(code)?,
            },
            itself => itself,
        });
        Some(())
    }

    fn hexadecimal(&mut self, length: usize) -> Option<u32> {
        let digits;
        (digits, self.rest) = self.rest.split_at_checked(length)?;
        u32::from_str_radix(digits, 16).ok()
    }
}
