//! A guest's standard output and error. Of a flood, the start and the end are kept.

use std::collections::VecDeque;

#[derive(Default)]
pub(crate) struct Logs {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

impl Logs {
    pub fn write(&mut self, bytes: &[u8], limit: usize) {
        let (head, tail) = bytes.split_at(bytes.len().min(limit / 2 - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(limit / 2);
        self.tail.drain(..excess);
        self.dropped += excess;
    }

    /// The whole lines among the last `limit` bytes, or the end of the last line.
    pub fn ending(&self, limit: usize) -> String {
        let all = self.head.iter().chain(&self.tail).copied();
        let mut bytes: Vec<u8> = all.rev().take(limit).collect();
        bytes.reverse();
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_end();
        text.split_once('\n').filter(|_| bytes.len() == limit).map_or(text, |(_, whole)| whole).to_owned()
    }

    pub fn into_text(mut self) -> String {
        if self.dropped > 0 {
            self.head.extend(format!("\n[{} bytes of output left out]\n", self.dropped).bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_keeps_both_ends() {
        let mut logs = Logs::default();
        for part in ["ab", "cdefgh", "ij", "k"] {
            logs.write(part.as_bytes(), 6);
        }
        assert_eq!(logs.into_text(), "abc\n[5 bytes of output left out]\nijk");
    }
}
