//! Changes to the files that a module looked at, or looked for.

use std::collections::BTreeMap;

use sprag_model::{Bytes, NodeKind};

use super::words::ELSEWHERE;
use super::{Maker, Surface, spans, text, values};
use crate::witness::change::{Change, Place};
use crate::witness::files::Seen;

/// How many paths are changed, and how many files are edited within.
const MOST_PATHS: usize = 200;
const MOST_EDITED: usize = 24;
const MOST_ENTRIES: usize = 32;
const MOST_REPLACED: usize = 100;
/// How many of the values that an edit brings in are tried as a function's result.
const MOST_RESULTS: usize = 4;

fn joined(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// A name, split before its extension.
fn stem(name: &str) -> (&str, &str) {
    name.split_at(name.rfind('.').filter(|&dot| dot > 0).unwrap_or(name.len()))
}

impl Maker<'_> {
    pub(super) fn files(&mut self, surface: &Surface) {
        // Files that the source does not name, and that lie in one folder with one extension, are read alike.
        let mut alike = BTreeMap::new();
        let mut factor = |path: &str| {
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            let (stem, extension) = stem(name);
            match self.words.distance(stem) {
                3 => *alike
                    .entry((folder.to_owned(), extension.to_owned()))
                    .and_modify(|it| *it += 1)
                    .or_insert(1),
                _ => 1,
            }
        };
        let mut paths: Vec<_> = surface.files.iter().map(|(path, seen)| (factor(path), path, seen)).collect();
        paths.sort_by_key(|&(factor, path, _)| (factor, self.words.distance(path)));
        let mut texts = Vec::new();
        for (factor, path, seen) in paths.into_iter().take(MOST_PATHS) {
            let place = Place::File(path.clone());
            if *seen != Seen::Absent && !path.is_empty() {
                self.put_plain(Change::Remove(path.clone()), factor);
            }
            match seen {
                Seen::Absent => self.create(path, factor),
                Seen::Listed(entries) => self.folder(path, entries, surface, factor),
                Seen::Present(NodeKind::File) => {
                    for (size, cost) in [(0, 2), (1, 4), (1 << 20, 6)] {
                        self.put(Change::Create(path.clone(), vec![b'x'; size].into()), cost * factor);
                    }
                    self.put(Change::Create(joined(path, "x"), Bytes::new()), 8 * factor);
                }
                Seen::Present(_) => self.put(Change::Create(path.clone(), Bytes::new()), 8 * factor),
                Seen::Read(_) if texts.len() >= MOST_EDITED => {}
                Seen::Read(content) => match str::from_utf8(content).ok().filter(|text| !text.contains('\0'))
                {
                    Some(text) => {
                        let is_run =
                            surface.functions.iter().any(|(file, calls)| file == path && !calls.is_empty());
                        self.text(&place, text, if is_run { 2 * factor } else { factor });
                        texts.push((path, text));
                    }
                    None => {
                        let scale = factor * self.scale;
                        let scaled = |edit: text::Edit| text::Edit { cost: edit.cost * scale, ..edit };
                        self.put_edits(&place, text::binary_edits(content).into_iter().map(scaled));
                    }
                },
            }
        }
        self.everywhere(&texts);
        self.across(&texts);
        let numbers =
            self.words.numbers.iter().filter(|it| it.cost < ELSEWHERE).map(|it| it.value.to_string());
        let strings = self.words.added.iter().map(|word| serde_json::Value::from(word.as_str()).to_string());
        let results =
            numbers.take(MOST_RESULTS).chain(strings.take(MOST_RESULTS)).map(|result| format!("={result}"));
        let errors: Vec<_> =
            ["above", "below", "slight", "kind"].map(String::from).into_iter().chain(results).collect();
        for (path, calls) in &surface.functions {
            for call in calls {
                let broken = |error: &str| Change::Break {
                    path: path.clone(),
                    call: call.clone(),
                    error: error.into(),
                };
                self.put_plain(broken("other"), 1);
                errors.iter().for_each(|error| self.put(broken(error), 4));
            }
        }
    }

    fn create(&mut self, path: &str, factor: u32) {
        let mut create =
            |content: &str, cost| self.put(Change::Create(path.into(), content.to_owned().into()), cost);
        for (content, cost) in [("", 1), ("x\n", 3), ("{}", 6)] {
            create(content, cost * factor);
        }
        for literal in &self.words.strings {
            self.put(Change::Create(path.into(), literal.value.clone().into()), 6 * literal.cost * factor);
        }
        self.put(Change::Create(joined(path, "x"), Bytes::new()), 4 * factor);
    }

    fn folder(&mut self, folder: &str, entries: &[(String, NodeKind)], surface: &Surface, factor: u32) {
        let is_new = |name: &str| !entries.iter().any(|(entry, _)| entry == name);
        for (earlier, (name, kind)) in (0..).zip(entries).take(MOST_ENTRIES) {
            let (path, factor) = (joined(folder, name), factor * (1 + earlier / 4));
            self.put(Change::Remove(path.clone()), 2 * factor);
            let (stem, extension) = stem(name);
            let others = [
                values::altered(stem) + extension,
                format!("{name}x"),
                format!("x {name}"),
                name.to_uppercase(),
            ];
            for (cost, other) in
                (1..).zip(others).filter(|(_, other)| *kind == NodeKind::File && is_new(other))
            {
                let content = if let Some(Seen::Read(content)) = surface.files.get(&path) {
                    content
                } else {
                    &Bytes::new()
                };
                self.put(Change::Create(joined(folder, &other), content.clone()), 4 * cost * factor);
                self.put(Change::Rename(path.clone(), joined(folder, &other)), 4 * cost * factor);
            }
        }
        let is_name =
            |word: &str| word.chars().all(|c| spans::is_word(c) || ".-~".contains(c)) && !word.ends_with('.');
        let named = self.words.strings.iter().map(|literal| (literal.value.as_str(), literal.cost));
        for (word, cost) in
            named.chain([("x", 1), ("x/x", ELSEWHERE)]).filter(|&(word, _)| word == "x/x" || is_name(word))
        {
            let names = [(word.to_owned(), 3), (format!("x{word}"), 4), (format!("{word}/x"), 12)];
            for (name, own) in names.into_iter().filter(|(name, _)| is_new(name)) {
                self.put(
                    Change::Create(joined(folder, &name), Bytes::from_static(b"x\n")),
                    own * cost * factor,
                );
            }
        }
    }

    /// Two files may be checked for differing, as a translation must from its original. So a quoted value is
    /// replaced by the one that follows the same key in another file.
    fn across(&mut self, texts: &[(&String, &str)]) {
        let keyed = |text: &str| -> Vec<_> {
            let quoted = spans::quoted(&text[..text.floor_char_boundary(16 << 10)]);
            let pairs =
                quoted.array_windows().filter(|[key, value]| text[key.end..value.start].contains(':'));
            pairs
                .take(MOST_ENTRIES)
                .map(|[key, value]| (text[key.clone()].to_owned(), value.clone()))
                .collect()
        };
        let all: Vec<_> = texts.iter().map(|&(path, text)| (path, text, keyed(text))).collect();
        for ((path, text, own), (_, other_text, others)) in
            all.array_windows().flat_map(|[a, b]| [(a, b), (b, a)])
        {
            let edit = |(key, range): &(String, spans::Span)| {
                let with = &other_text[others.iter().find(|(other, _)| other == key)?.1.clone()];
                let cost = 3 * self.words.distance(key) * self.scale;
                let edit = text::Edit { range: range.clone(), with: with.to_owned(), cost, plain: false };
                (text[range.clone()] != *with).then_some(edit)
            };
            let edits: Vec<_> = own.iter().filter_map(edit).collect();
            self.put_edits(&Place::File((*path).clone()), edits);
        }
    }

    /// A value that stands in several places may be checked for agreement. Only a change to all of them
    /// gets past that check to the others.
    fn everywhere(&mut self, texts: &[(&String, &str)]) {
        let mut uses = BTreeMap::<&str, Vec<&String>>::new();
        for (path, text) in texts {
            let start = &text[..text.floor_char_boundary(16 << 10)];
            spans::words(start).for_each(|word| uses.entry(word).or_default().push(path));
        }
        let mut repeated: Vec<_> = uses.into_iter().filter(|(_, paths)| paths.len() > 1).collect();
        repeated.sort_by_key(|(word, _)| self.words.distance(word));
        for (word, mut paths) in repeated.into_iter().take(MOST_REPLACED) {
            paths.dedup();
            let factor = self.words.distance(word) * if paths.len() > 1 { 1 } else { 2 };
            let others = match spans::number(word) {
                Some(value) => values::for_number(word, value, self.words),
                None => [values::for_word(word), values::for_field(word, self.words)].concat(),
            };
            for (with, cost) in others.into_iter().filter(|(with, _)| with != word) {
                let paths = paths.iter().map(|&path| path.clone()).collect();
                self.put(Change::Replace { paths, word: word.to_owned(), with }, cost * factor);
            }
        }
    }
}
