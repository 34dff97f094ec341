//! Edits to one text: to all of it, and to its lines, lists, fields and tokens.

use std::collections::HashMap;

use super::spans::{self, Span};
use super::words::{ELSEWHERE, Words};
use super::{MOST_COST, values};

/// Of a longer text, only the start and the end are changed in detail.
const DETAIL_BYTES: usize = 48 << 10;
/// How many parts of each sort are changed.
const MOST_PARTS: usize = 160;
/// How many parts are changed of those that play the same role, such as the cells of one column.
const MOST_ALIKE: usize = 24;
const LONGEST_REPEAT: usize = 64 << 10;

pub struct Edit {
    pub range: Span,
    pub with: String,
    pub cost: u32,
    /// Whether it is the most obvious edit to its part: a line dropped, a number raised by one.
    pub plain: bool,
}

/// The edits to `text` that cost no more than [`MOST_COST`] once multiplied by `scale`.
pub fn edits(text: &str, words: &Words, scale: u32) -> Vec<Edit> {
    let mut editor = Editor { text, words, scale, offset: 0, edits: Vec::new() };
    editor.whole();
    let half = DETAIL_BYTES / 2;
    let parts = match text.len() > DETAIL_BYTES {
        true => {
            vec![0..text.floor_char_boundary(half), text.floor_char_boundary(text.len() - half)..text.len()]
        }
        false => std::iter::once(0..text.len()).collect(),
    };
    for part in parts {
        (editor.offset, editor.text) = (part.start, &text[part]);
        editor.lines();
        editor.lists();
        editor.fields();
        editor.tokens();
    }
    editor.edits
}

struct Editor<'a> {
    text: &'a str,
    words: &'a Words,
    scale: u32,
    /// Where `text` starts in the whole.
    offset: usize,
    edits: Vec<Edit>,
}

impl<'a> Editor<'a> {
    fn of(&self, span: &Span) -> &'a str {
        &self.text[span.clone()]
    }

    fn put(&mut self, range: &Span, with: impl Into<String>, cost: u32) {
        self.put_as(range, with.into(), cost, false);
    }

    fn put_as(&mut self, range: &Span, with: String, cost: u32, plain: bool) {
        let cost = cost.saturating_mul(self.scale);
        if (cost <= MOST_COST || plain) && self.of(range) != with {
            self.edits.push(Edit {
                range: self.offset + range.start..self.offset + range.end,
                with,
                cost,
                plain,
            });
        }
    }

    fn insert(&mut self, at: usize, with: impl Into<String>, cost: u32) {
        self.put(&(at..at), with, cost);
    }

    /// What comes before `span` on its line.
    fn lead_in(&self, span: &Span) -> &'a str {
        let before = &self.text[self.text.floor_char_boundary(span.start.saturating_sub(80))..span.start];
        before.rsplit('\n').next().unwrap_or_default()
    }

    /// The name under which a value stands, or else the punctuation that leads up to it.
    fn role(&self, span: &Span) -> String {
        let (lead_in, part) = (self.lead_in(span), self.of(span));
        let key = lead_in.trim_end_matches([' ', '"', '\'']).strip_suffix([':', '=']);
        match key.and_then(|key| spans::words(key).last()) {
            Some(key) => format!("value of {key}"),
            None if spans::number(part).is_none() && self.words.distance(part) < 3 => {
                format!("the word {part}")
            }
            None => format!("{} {}", spans::shape(lead_in).replace(' ', ""), spans::number(part).is_some()),
        }
    }

    /// The indexes of the parts that are worth changing, each with a factor on the cost of its edits. Parts in
    /// the same role are likely to be checked alike, so each costs more than the last.
    fn choose(&self, parts: &[Span], role: impl Fn(&Span) -> String) -> Vec<(usize, u32)> {
        let mut alike = HashMap::<_, Vec<_>>::new();
        for (at, span) in parts.iter().enumerate() {
            alike.entry(role(span)).or_default().push(at);
        }
        let mut chosen = Vec::new();
        for mut indexes in alike.into_values() {
            // The first may be a heading, and a check that stops short misses the last.
            if let Some(later) = indexes.get_mut(2..).filter(|later| !later.is_empty()) {
                later.rotate_right(1);
                fastrand::Rng::with_seed(0).shuffle(&mut later[1..]);
            }
            for (earlier, at) in (0..).zip(indexes).take(MOST_ALIKE) {
                let (span, words) = (&parts[at], self.words);
                let distance = words.distance(self.of(span)).min(words.distance(self.lead_in(span)));
                chosen.push((at, distance * (2 + earlier) / 2));
            }
        }
        chosen.sort_unstable_by_key(|&(at, factor)| (factor, at));
        chosen.truncate(MOST_PARTS);
        chosen
    }

    fn whole(&mut self) {
        let (text, words) = (self.text, self.words);
        let (all, end) = (0..text.len(), text.trim_end_matches(['\r', '\n']).len());
        let line_break = if text.contains('\n') { "\n" } else { " " };
        self.put_as(&all, String::new(), 1, true);
        self.put(&all, "x", 2);
        self.put(&(text.floor_char_boundary(text.len() / 2)..text.len()), "", 4);
        self.put(&(end..text.len()), "", 4);
        for (with, cost) in [("\n", 5), (" ", 8), (" x", 5), ("\nx", 3), ("\u{e9}", 16)] {
            self.insert(end, with, cost);
        }
        for (with, cost) in [("\n", 8), (" ", 8), (&*format!("x{line_break}"), 4)] {
            self.insert(0, with, cost);
        }
        for with in ["{}", "[]", "null", "\n"] {
            self.put(&all, with, 8);
        }
        self.insert(text.len(), " ".repeat(LONGEST_REPEAT), 12);
        if text.len() <= DETAIL_BYTES {
            self.insert(text.len(), text, 6);
            for with in [text.to_uppercase(), text.to_lowercase(), text.replace('\n', "\r\n")] {
                self.put(&all, with, 10);
            }
        }
        for literal in &words.strings {
            let (word, cost) = (literal.value.trim_end_matches('\n'), literal.cost);
            self.put(&all, &literal.value, 3 * cost);
            self.put(&(0..end), word, 4 * cost);
            self.insert(end, format!("{line_break}{word}"), 2 * cost);
            self.insert(end, format!("{line_break}{word} x"), 5 * cost);
            self.insert(0, format!("{word}{line_break}"), 4 * cost);
            self.insert(end, word, 6 * cost);
            // As a comment, it leaves a program or a settings file working.
            self.insert(end, format!("{line_break}# {word}"), 5 * cost);
        }
        for literal in words.numbers.iter().filter(|it| (8.0..=1e6).contains(&it.value)) {
            let more = literal.value as usize + 1;
            self.insert(end, " ".repeat((more - 1).saturating_sub(text.len())), 3 * literal.cost);
            let last_line = text[..end].rsplit('\n').next().unwrap_or_default().len();
            self.insert(end, " ".repeat((more - 1).saturating_sub(last_line)), 3 * literal.cost);
            self.insert(text.len(), " ".repeat(more), 4 * literal.cost);
            self.insert(end, " x".repeat(more), 6 * literal.cost);
        }
    }

    /// Drops, repeats and swaps the neighbours `items`, which `separator` joins where their spans do not meet.
    fn rearrange(&mut self, items: &[Span], at: usize, separator: &str, factor: u32) {
        let (item, text) = (&items[at], self.of(&items[at]));
        let dropped = match (items.get(at + 1), at.checked_sub(1)) {
            (Some(next), _) => item.start..next.start,
            (None, Some(before)) => items[before].end..item.end,
            (None, None) => item.clone(),
        };
        self.put_as(&dropped, String::new(), 2 * factor, true);
        self.insert(item.start, format!("{text}{separator}"), 4 * factor);
        let tokens = spans::tokens(text);
        for token in [tokens.first(), tokens.last()].into_iter().flatten() {
            let other = values::altered(&text[token.clone()]);
            let other = [&text[..token.start], &other, &text[token.end..]].concat();
            self.insert(item.end, format!("{separator}{other}"), 8 * factor);
        }
        if let Some(next) = items.get(at + 1) {
            let swapped = [self.of(next), self.of(&(item.end..next.start)), text].concat();
            self.put(&(item.start..next.end), swapped, 4 * factor);
            self.put(item, self.of(next), 8 * factor);
            self.put(&(item.end..items[items.len() - 1].end), "", 10 * factor);
        }
        // A number in the source may be a limit on how many there are. They may be counted apart from those around them, such as the lines between a head and a foot.
        let near =
            self.words.numbers.iter().filter(|it| it.cost < ELSEWHERE && (3.0..=16.0).contains(&it.value));
        for copies in near.flat_map(|it| [1, 2].map(|present| it.value as usize - present)) {
            self.insert(item.end, format!("{separator}{text}").repeat(copies), 10 * factor);
        }
        let limits =
            self.words.numbers.iter().filter(|it| at + 1 == items.len() && it.value >= items.len() as f64);
        for literal in limits.filter(|it| it.value * (text.len() + 1) as f64 <= LONGEST_REPEAT as f64) {
            for total in [literal.value as usize, literal.value as usize + 1] {
                let copies = format!("{separator}{text}").repeat(total - items.len());
                self.insert(item.end, copies, 3 * literal.cost * factor);
            }
        }
    }

    fn lines(&mut self) {
        let content =
            |line: Span| line.start..line.start + self.of(&line).trim_end_matches(['\r', '\n']).len();
        let lines: Vec<_> =
            spans::lines(self.text).into_iter().map(content).filter(|it| !it.is_empty()).collect();
        let role = |line: &Span| match spans::words(self.of(line)).next() {
            Some(first) if self.words.distance(first) < 3 => first.to_owned(),
            _ => spans::shape(self.of(line)),
        };
        for (at, factor) in self.choose(&lines, role) {
            let line = &lines[at];
            self.rearrange(&lines, at, "\n", factor);
            for (with, cost) in [(" ", 12), (" x", 12), ("\n", 14), ("\nx", 14)] {
                self.insert(line.end, with, cost * factor);
            }
            for (with, cost) in [("# ", 12), (" ", 16), ("\t", 24)] {
                self.insert(line.start, with, cost * factor);
            }
            for literal in self.words.strings.iter().filter(|literal| literal.cost < ELSEWHERE) {
                self.insert(line.end, format!(" {}", literal.value.trim_end()), 10 * literal.cost * factor);
            }
        }
    }

    fn lists(&mut self) {
        let lists = spans::lists(self.text);
        let insides: Vec<_> = lists.iter().map(|list| list.inside.clone()).collect();
        let role = |inside: &Span| {
            let before = self.text[..inside.start].strip_suffix(['[', '{']).map_or(inside.start, str::len);
            self.role(&(before..before))
        };
        for (at, factor) in self.choose(&insides, role) {
            let spans::List { items, bracket, inside } = &lists[at];
            let separator = match items.as_slice() {
                [first, second, ..] => self.of(&(first.end..second.start)),
                _ => ",",
            };
            let role = |item: &Span| match bracket {
                Some(b'[') => String::new(),
                _ => item.start.to_string(),
            };
            for (item, own) in self.choose(items, role) {
                let cells = if bracket.is_none() { 4 } else { 1 };
                self.rearrange(items, item, separator, factor.max(own) * cells);
            }
            self.put(inside, "", 4 * factor);
            let (end, separator) = items.last().map_or((inside.start, ""), |last| (last.end, separator));
            let near = self.words.strings.iter().filter(|literal| literal.cost < ELSEWHERE);
            let mut add = |item: String, cost| self.insert(end, format!("{separator}{item}"), cost * factor);
            for (word, cost) in near.map(|it| (it.value.as_str(), it.cost)).chain([("x", 1)]) {
                let quoted = serde_json::Value::from(word);
                match bracket {
                    Some(b'{') => add(format!("{quoted}: true"), 4 * cost),
                    Some(_) => add(quoted.to_string(), 6 * cost),
                    None => add(word.to_owned(), 12 * cost),
                }
            }
        }
    }

    fn fields(&mut self) {
        let quoted = spans::quoted(self.text);
        let fields: Vec<_> = [quoted.clone(), spans::fields(self.text), spans::tagged(self.text)].concat();
        let roles: Vec<_> = fields.iter().map(|field| self.role(field)).collect();
        for (at, factor) in self.choose(&fields, |field| self.role(field)) {
            let (field, text) = (&fields[at], self.of(&fields[at]));
            // Another row's value makes a duplicate, a broken order or a wrong reference.
            let others = (0..at).rev().chain(at + 1..fields.len()).filter(|&other| roles[other] == roles[at]);
            for other in others.filter(|&other| self.of(&fields[other]) != text).take(2).collect::<Vec<_>>() {
                self.put(field, self.of(&fields[other]), 6 * factor);
            }
            if at < quoted.len() {
                for with in ["null", "0", "[]", text] {
                    self.put(&(field.start - 1..field.end + 1), with, 14 * factor);
                }
            } else if self.text[..field.start].ends_with(' ') {
                self.put(&(field.start - 1..field.end), "", 6 * factor);
            }
            let is_key = self.text[field.end..].trim_start_matches(['"', '\'']).starts_with(':');
            let rarely = if is_key || spans::number(text).is_some() { 4 } else { 1 };
            for (with, cost) in values::for_field(text, self.words) {
                self.put(field, with, cost * factor * rarely);
            }
        }
    }

    fn tokens(&mut self) {
        let tokens = spans::tokens(self.text);
        for (at, factor) in self.choose(&tokens, |token| self.role(token)) {
            let (token, text) = (&tokens[at], self.of(&tokens[at]));
            let values = match spans::number(text) {
                Some(value) => values::for_number(text, value, self.words),
                None => values::for_word(text),
            };
            for (at, (with, cost)) in values.into_iter().enumerate() {
                self.put_as(token, with, cost * factor, at == 0);
            }
        }
        let operators = spans::runs(self.text, |_, c| "=!<>+-*/".contains(c));
        let spaced =
            |span: &Span| self.text[..span.start].ends_with(' ') && self.text[span.end..].starts_with(' ');
        for operator in operators.into_iter().filter(spaced).take(MOST_PARTS).collect::<Vec<_>>() {
            for opposite in values::opposites(self.of(&operator)) {
                self.put(&operator, opposite, 6);
            }
        }
    }
}

/// Edits to a file that is not text. They keep its length where they can, since offsets within it must hold.
pub fn binary_edits(content: &[u8]) -> Vec<Edit> {
    let length = content.len();
    let edit = |range, with: &str, cost| Edit { range, with: with.to_owned(), cost, plain: cost <= 2 };
    let mut edits =
        vec![edit(0..length, "", 1), edit(length / 2..length, "", 2), edit(length..length, "x", 4)];
    let mut filled: Vec<_> = (0..length.min(1 << 20)).filter(|&at| content[at] != 0).collect();
    if let Some(later) = filled.get_mut(32..) {
        fastrand::Rng::with_seed(0).shuffle(later);
    }
    for (earlier, at) in (0..).zip(filled).take(4 * MOST_PARTS) {
        let other = char::from((content[at] ^ 1) & 0x7f).to_string();
        edits.push(edit(at..at + 1, &other, 4 + earlier / 8));
    }
    edits
}
