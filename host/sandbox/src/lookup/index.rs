//! Finds where each value of a JSON text lies, in the form that `guest.wit` describes.

/// Parsers give up at some depth, `serde_json` at 128. A text that is indexed is within that.
const MAX_DEPTH: u32 = 100;
const ESCAPED: u32 = 1 << 31;

/// None if `text` is not JSON, or is nested too deeply. It must be shorter than 2 GiB.
pub(super) fn index(text: &str) -> Option<Vec<u32>> {
    let mut scanner = Scanner { text: text.as_bytes(), words: Vec::with_capacity(text.len().min(512) / 2) };
    let end = scanner.value(0, 0)?;
    scanner.next(end).is_none().then_some(scanner.words)
}

/// Each method takes a place in the text, and returns the place after what it has read.
struct Scanner<'a> {
    text: &'a [u8],
    words: Vec<u32>,
}

impl Scanner<'_> {
    /// The first byte that is not white space, with its own place.
    fn next(&self, mut at: usize) -> Option<(u8, usize)> {
        loop {
            match *self.text.get(at)? {
                b' ' | b'\n' | b'\r' | b'\t' => at += 1,
                byte => return Some((byte, at)),
            }
        }
    }

    fn value(&mut self, at: usize, depth: u32) -> Option<usize> {
        let (first, start) = self.next(at)?;
        let word = |word: &[u8]| self.text[start..].starts_with(word).then_some(start + word.len());
        let end = match first {
            b'"' => return self.string(start),
            b'{' => return self.container(start, b'}', depth + 1),
            b'[' => return self.container(start, b']', depth + 1),
            b't' => word(b"true")?,
            b'f' => word(b"false")?,
            b'n' => word(b"null")?,
            _ => self.number(start)?,
        };
        self.words.extend([start as u32, end as u32, 1]);
        Some(end)
    }

    fn container(&mut self, start: usize, close: u8, depth: u32) -> Option<usize> {
        let own = (depth <= MAX_DEPTH).then_some(self.words.len())?;
        self.words.extend([start as u32, 0, 0]);
        let (mut byte, mut at) = self.next(start + 1)?;
        while byte != close {
            if close == b'}' {
                let (_, key) = self.next(at).filter(|&(byte, _)| byte == b'"')?;
                at = self.string(key)?;
                at = self.next(at).filter(|&(byte, _)| byte == b':')?.1 + 1;
            }
            at = self.value(at, depth)?;
            (byte, at) = self.next(at).filter(|&(byte, _)| byte == b',' || byte == close)?;
            at += usize::from(byte == b',');
        }
        self.words[own + 1] = at as u32 + 1;
        self.words[own + 2] = ((self.words.len() - own) / 3) as u32;
        Some(at + 1)
    }

    fn string(&mut self, start: usize) -> Option<usize> {
        let (mut at, mut escaped) = (start + 1, 0);
        loop {
            at = self.plain(at);
            at += match self.text.get(at..)? {
                [b'"', ..] => break,
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [b'\\', b'u', rest @ ..] if rest.get(..4)?.iter().all(u8::is_ascii_hexdigit) => 6,
                _ => return None,
            };
            escaped = ESCAPED;
        }
        self.words.extend([start as u32, (at as u32 + 1) | escaped, 1]);
        Some(at + 1)
    }

    /// Passes all but quotation marks, backslashes and control characters, eight bytes at a time.
    fn plain(&self, mut at: usize) -> usize {
        let each = |byte: u8| u64::from_le_bytes([byte; 8]);
        while let Some(&bytes) = self.text[at..].first_chunk() {
            let bytes = u64::from_le_bytes(bytes);
            // The lowest byte that is below `limit` gets its top bit set, and no byte before it does.
            let below = |bytes: u64, limit: u8| bytes.wrapping_sub(each(limit)) & !bytes & each(0x80);
            let stops = below(bytes ^ each(b'"'), 1) | below(bytes ^ each(b'\\'), 1) | below(bytes, b' ');
            if stops != 0 {
                return at + stops.trailing_zeros() as usize / 8;
            }
            at += 8;
        }
        at + self.text[at..].iter().take_while(|&&byte| byte >= b' ' && byte != b'"' && byte != b'\\').count()
    }

    fn number(&self, start: usize) -> Option<usize> {
        let past = |at: usize, any: &[u8]| self.text.get(at).filter(|it| any.contains(it)).map(|_| at + 1);
        let digits = |at: usize| {
            let count = self.text[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            (count > 0).then_some(at + count)
        };
        let at = past(start, b"-").unwrap_or(start);
        let at = past(at, b"0").or_else(|| digits(at))?;
        let at = past(at, b".").map_or(Some(at), digits)?;
        past(at, b"eE").map_or(Some(at), |at| digits(past(at, b"+-").unwrap_or(at)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::value::RawValue;

    use super::*;

    const SAMPLE: &str = r#" {"a\n":[-0.5e+3,10,true,{}], "a longer kéy" : ["\u00e9\\", null,false,[]]} "#;

    #[test]
    fn each_value_has_its_place_and_its_size() {
        let words = index(r#"{"a":[1, "\n"],"b":{}}"#).unwrap();
        let expected =
            [[0, 22, 7], [1, 4, 1], [5, 14, 3], [6, 7, 1], [9, 13 | ESCAPED, 1], [15, 18, 1], [19, 21, 1]];
        assert_eq!(words, expected.concat());
        assert_eq!(index(&("[".repeat(101) + &"]".repeat(101))), None);
    }

    #[test]
    fn it_takes_the_same_texts_as_a_parser() {
        let letters: Vec<char> = SAMPLE.chars().collect();
        for at in 0..letters.len() {
            let (before, after) = (String::from_iter(&letters[..at]), String::from_iter(&letters[at + 1..]));
            for other in "\"\\,:[]{}01-+.eux \n\u{1}\u{7f}é".chars().map(String::from).chain([String::new()])
            {
                for text in [format!("{before}{other}{after}"), format!("{before}{other}")] {
                    assert_eq!(
                        index(&text).is_some(),
                        serde_json::from_str::<&RawValue>(&text).is_ok(),
                        "{text}"
                    );
                }
            }
        }
    }
}
