//! Cuts a stream into JSON records, holding one at a time.
//!
//! A record is a line, an object that spans lines, or an element of an outer array. A document that is too
//! large for one record may come as several: its start, with an empty list, and then each element of that list.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::io::Read;

use memchr::{memchr, memchr_iter};
use serde::Deserialize;

use crate::brackets::Brackets;
use crate::json::{Json, marked};
use crate::{ImportError, limits};

const CHUNK: u64 = 64 << 10;

pub struct Record<'a> {
    text: Cow<'a, str>,
    mended: OnceCell<String>,
    pub line: u64,
    /// It is the first element of an outer array.
    pub opens_array: bool,
    /// The input ended where this record does, as it would in the middle of a write.
    pub at_end: bool,
    /// Bytes that were not UTF-8 have been replaced.
    pub lossy: bool,
}

/// Why a record could not be parsed.
pub struct Malformed {
    pub error: ImportError,
    /// The text is JSON as far as it goes, but stops early.
    pub unfinished: bool,
}

impl<'a> Record<'a> {
    pub fn new(bytes: &'a [u8], line: u64) -> Self {
        let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
        let lossy = matches!(text, Cow::Owned(_));
        Self { text, mended: OnceCell::new(), line, opens_array: false, at_end: false, lossy }
    }

    pub fn into_owned(self) -> Record<'static> {
        Record { text: self.text.into_owned().into(), ..self }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn json(&self) -> Result<Json<'_>, Malformed> {
        self.parse()
    }

    pub fn parse<'s, T: Deserialize<'s>>(&'s self) -> Result<T, Malformed> {
        serde_json::from_str(&self.text)
            .or_else(|_| serde_json::from_str(self.mended.get_or_init(|| marked(&self.text))))
            .map_err(|error| {
                let message = error.to_string();
                let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
                let cause = match cause {
                    "recursion limit exceeded" => too_deep(),
                    _ if error.is_data() => ImportError::new(cause),
                    _ => ImportError::new(format_args!("not JSON: {cause} (column {})", error.column())),
                };
                let line = self.line + error.line().saturating_sub(1) as u64;
                Malformed { error: cause.at(line), unfinished: error.is_eof() }
            })
    }
}

impl Malformed {
    pub fn is_too_deep(&self) -> bool {
        self.error.cause == too_deep().cause
    }
}

pub fn too_deep() -> ImportError {
    ImportError::new(format_args!("JSON is nested deeper than the limit of {} levels", limits::NESTING))
}

pub fn too_long() -> ImportError {
    ImportError::new(format_args!("a record is larger than the limit of {} MiB", limits::RECORD_BYTES >> 20))
}

pub fn too_large() -> ImportError {
    let limit = limits::FILE_BYTES >> 30;
    ImportError::new(format_args!("the file is larger than the limit of {limit} GiB; split it"))
}

pub struct Records<R> {
    reader: R,
    buffer: Vec<u8>,
    /// Where the unread part of `buffer` starts. Other offsets count from here.
    start: usize,
    line: u64,
    total: u64,
    /// The latest line whose end was sought. Records that share a line do not each seek it again.
    measured_line: u64,
    in_array: bool,
    /// The array lies in a document.
    in_document: bool,
    ended: bool,
    /// Whether the list that ends a document may come element by element.
    divisible: fn(&Json) -> bool,
}

impl<R: Read> Records<R> {
    pub fn new(reader: R, divisible: fn(&Json) -> bool) -> Self {
        Self {
            reader,
            buffer: Vec::new(),
            start: 0,
            line: 1,
            total: 0,
            measured_line: 0,
            in_array: false,
            in_document: false,
            ended: false,
            divisible,
        }
    }

    pub fn next(&mut self) -> Result<Option<Record<'_>>, ImportError> {
        let mut opens_array = false;
        let length = loop {
            let Some(byte) = self.byte(0)? else {
                // An array that is never closed ends in an empty record, which reads as cut off.
                if std::mem::take(&mut self.in_array) {
                    break 0;
                }
                return Ok(None);
            };
            match byte {
                b'\n' => self.line += 1,
                b' ' | b'\t' | b'\r' => {}
                b',' if self.in_array => {}
                b']' if self.in_document => {
                    (self.in_array, self.in_document) = (false, false);
                    self.start += 1;
                    let rest = self.value_length(Brackets::inside())?;
                    self.advance(rest);
                    continue;
                }
                b']' if self.in_array => self.in_array = false,
                b'{' | b'[' if self.in_array => break self.value_length(Brackets::default())?,
                b'[' if self.starts_array()? => (self.in_array, opens_array) = (true, true),
                // Files that were joined end to end keep their byte-order marks.
                0xef if self.byte(1)? == Some(0xbb) && self.byte(2)? == Some(0xbf) => self.start += 2,
                b'{' => match self.object_length() {
                    Err(error) if error.cause == too_long().cause => {
                        return self.divide().ok_or(error).map(Some);
                    }
                    length => break length?,
                },
                _ => break self.line_length()?,
            }
            self.start += 1;
        };
        if length > limits::RECORD_BYTES {
            return self.divide().ok_or_else(|| too_long().at(self.line)).map(Some);
        }
        let (at_end, line) = (self.byte(length)?.is_none(), self.line);
        Ok(Some(Record { opens_array, at_end, ..Record::new(self.advance(length), line) }))
    }

    fn advance(&mut self, length: usize) -> &[u8] {
        let bytes = &self.buffer[self.start..][..length];
        self.line += memchr_iter(b'\n', bytes).count() as u64;
        self.start += length;
        bytes
    }

    /// The start of a document that is too large, if its bulk is a list that may come element by element.
    fn divide(&mut self) -> Option<Record<'static>> {
        let (text, mut brackets) = (&self.buffer[self.start..], Brackets::default());
        brackets.end(&text[..limits::RECORD_BYTES]);
        let opening = &text[..=brackets.open_member().filter(|_| !self.in_array)?];
        let record = Record::new(&[opening, b"]}"].concat(), self.line).into_owned();
        record.json().ok().filter(self.divisible)?;
        self.advance(opening.len());
        (self.in_array, self.in_document) = (true, true);
        Some(record)
    }

    /// Tells an array of records from a line such as `[warning] …`.
    fn starts_array(&mut self) -> Result<bool, ImportError> {
        let next = self.find(1, |bytes| bytes.iter().position(|byte| !byte.is_ascii_whitespace()))?;
        Ok(matches!(self.byte(next)?, Some(b'{' | b'[' | b']')))
    }

    fn line_length(&mut self) -> Result<usize, ImportError> {
        self.find(0, |bytes| memchr(b'\n', bytes))
    }

    /// A line that ends in a brace is a whole record, unless the next one plainly goes on with it.
    fn object_length(&mut self) -> Result<usize, ImportError> {
        if std::mem::replace(&mut self.measured_line, self.line) != self.line {
            let line = self.line_length()?;
            let closed = self.buffer[self.start..][..line].trim_ascii_end().ends_with(b"}");
            if closed && !matches!(self.byte(line + 1)?, Some(b' ' | b'\t' | b',' | b']' | b'}')) {
                return Ok(line);
            }
        }
        let length = self.value_length(Brackets::default())?;
        let text = &self.buffer[self.start..][..length];
        Ok(if text.ends_with(b"\n") { text.trim_ascii_end().len() } else { length })
    }

    fn value_length(&mut self, mut brackets: Brackets) -> Result<usize, ImportError> {
        loop {
            if let Some(length) = brackets.end(&self.buffer[self.start..]) {
                return Ok(length);
            }
            if !self.fill()? {
                self.in_array = false;
                return Ok(self.buffer.len() - self.start);
            }
        }
    }

    /// The offset of what `search` finds from `from` on, or else of the end of the input.
    fn find(
        &mut self,
        mut from: usize,
        search: impl Fn(&[u8]) -> Option<usize>,
    ) -> Result<usize, ImportError> {
        loop {
            if let Some(found) = search(&self.buffer[self.start + from..]) {
                return Ok(from + found);
            }
            from = self.buffer.len() - self.start;
            if !self.fill()? {
                return Ok(from);
            }
        }
    }

    #[inline]
    fn byte(&mut self, at: usize) -> Result<Option<u8>, ImportError> {
        while self.start + at >= self.buffer.len() && self.fill()? {}
        Ok(self.buffer.get(self.start + at).copied())
    }

    /// Returns whether there was more to read.
    #[cold]
    fn fill(&mut self) -> Result<bool, ImportError> {
        if self.ended {
            return Ok(false);
        }
        self.buffer.drain(..std::mem::take(&mut self.start));
        // The end of a record is told by the two bytes that follow it.
        if self.buffer.len() > limits::RECORD_BYTES + 2 {
            return Err(too_long().at(self.line));
        }
        self.buffer.reserve(CHUNK as usize);
        let read = self.reader.by_ref().take(CHUNK).read_to_end(&mut self.buffer)?;
        self.total += read as u64;
        self.ended = (read as u64) < CHUNK;
        if self.total > limits::FILE_BYTES { Err(too_large()) } else { Ok(read > 0) }
    }
}
