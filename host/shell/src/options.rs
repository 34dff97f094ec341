//! Sorts a command's arguments into flags and operands.

use crate::Command;
use crate::word::Word;

/// A program's options, set apart by spaces. A last character says that one takes a value: `=` for any,
/// `<` for a file that is read, `>` for one that is written, and `?` for one that can only be attached.
#[derive(Clone, Copy)]
pub struct Spec(pub &'static str);

/// For programs whose long options start with one dash, which are not runs of letters.
pub const ONE_DASH: &str = "- ";

const MARKS: [char; 4] = ['=', '<', '>', '?'];

impl Spec {
    fn entries(self) -> impl Iterator<Item = (&'static str, Option<char>)> {
        self.0.split(' ').map(|entry| match entry.strip_suffix(MARKS) {
            Some(name) => (name, entry.chars().next_back()),
            None => (entry, None),
        })
    }

    /// A long option may be cut short, as long as it stays unambiguous.
    fn find(self, written: &str) -> Option<(&'static str, Option<char>)> {
        self.0.contains(written).then_some(())?;
        self.entries().find(|(name, _)| *name == written).or_else(|| {
            let mut longer = self.entries().filter(|(name, _)| name.starts_with(written));
            written.starts_with("--").then(|| longer.next().filter(|_| longer.next().is_none()))?
        })
    }
}

pub struct Flag {
    pub name: String,
    pub value: Option<Word>,
    pub mark: Option<char>,
}

#[derive(Default)]
pub struct Options {
    pub flags: Vec<Flag>,
    pub operands: Vec<usize>,
    /// How many arguments were read.
    pub end: usize,
    /// The number of operands before `--`.
    pub separator: Option<usize>,
    /// A flag is not in the spec, so it is not known whether it takes a value.
    pub unlisted: bool,
}

impl Options {
    /// Reads all of `args`.
    pub fn of(args: &[Word], spec: Spec) -> Self {
        let mut options = Self::default();
        options.read(args, spec, usize::MAX);
        options
    }

    /// Reads up to the first operand.
    pub fn leading(args: &[Word], spec: Spec) -> Self {
        let mut options = Self::default();
        options.read(args, spec, 0);
        options
    }

    /// Reads on, and stops before an operand once there are `most`.
    pub fn read(&mut self, args: &[Word], spec: Spec, most: usize) {
        while let Some(arg) = args.get(self.end) {
            let is_flag = self.separator.is_none() && arg.text.len() > 1 && arg.text.starts_with('-');
            if !is_flag && self.operands.len() >= most {
                return;
            }
            self.end += 1;
            if !is_flag {
                self.operands.push(self.end - 1);
            } else if arg.text == "--" {
                self.separator = Some(self.operands.len());
            } else if arg.text.starts_with("--") || spec.0.starts_with(ONE_DASH) {
                let (name, value) =
                    arg.text.split_once('=').map_or((&*arg.text, None), |(a, b)| (a, Some(b)));
                self.push(name, spec.find(name), value.map(|value| arg.with(value)), args);
            } else {
                self.cluster(arg, spec, args);
            }
        }
    }

    /// Reads on, taking every argument for an operand.
    pub fn rest(&mut self, args: &[Word]) {
        self.operands.extend(self.end..args.len());
        self.end = args.len();
    }

    /// Reads `-abc`.
    fn cluster(&mut self, arg: &Word, spec: Spec, args: &[Word]) {
        let letters = &arg.text[1..];
        // An unknown program may mean the whole word, and `-20` is one number.
        let number = letters.bytes().all(|byte| byte.is_ascii_digit());
        if letters.len() > 1 && (number || spec.0.is_empty()) {
            self.flags.push(Flag { name: arg.text.split('=').take(1).collect(), value: None, mark: None });
            if number {
                return;
            }
        }
        // A long run would give a flag for each letter, however often it repeats.
        let first = self.flags.len();
        for (at, letter) in letters.char_indices() {
            if !letter.is_ascii_alphanumeric() {
                self.unlisted = true;
                return;
            }
            let name = &String::from_iter(['-', letter]);
            if self.flags[first..].iter().any(|flag| flag.name == *name) {
                continue;
            }
            let entry = spec.find(name);
            let takes_value = matches!(entry, Some((_, Some(_))));
            let attached = Some(&letters[at + 1..]).filter(|rest| takes_value && !rest.is_empty());
            self.push(name, entry, attached.map(|value| arg.with(value)), args);
            if takes_value {
                return;
            }
        }
    }

    fn push(
        &mut self,
        written: &str,
        entry: Option<(&str, Option<char>)>,
        mut value: Option<Word>,
        args: &[Word],
    ) {
        self.unlisted |= entry.is_none() && value.is_none();
        let (name, mark) = entry.unwrap_or((written, None));
        if value.is_none() && mark.is_some_and(|mark| mark != '?') && self.end < args.len() {
            value = Some(args[self.end].clone());
            self.end += 1;
        }
        self.flags.push(Flag { name: name.to_owned(), value, mark });
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.flags.iter().any(|flag| names.contains(&flag.name.as_str()))
    }

    pub fn values<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a Word> {
        self.flags
            .iter()
            .filter(|flag| names.contains(&flag.name.as_str()))
            .filter_map(|flag| flag.value.as_ref())
    }

    pub fn value<'a>(&'a self, names: &'a [&str]) -> Option<&'a Word> {
        self.values(names).last()
    }

    pub fn operands<'a>(&self, args: &'a [Word]) -> Vec<&'a Word> {
        self.operands.iter().map(|&index| &args[index]).collect()
    }

    /// Fills in the command's arguments: those that were read.
    pub fn describe(&self, args: &[Word], command: &mut Command) {
        let args = &args[..self.end];
        command.args = args.iter().map(|arg| arg.text.clone()).collect();
        command.unknown |= args.iter().any(|arg| arg.unknown);
        command.fed_by.extend(args.iter().flat_map(|arg| &arg.from));
        command.flags = self.flags.iter().map(|flag| flag.name.clone()).collect();
        let valued =
            self.flags.iter().filter_map(|flag| Some((flag.name.clone(), flag.value.as_ref()?.text.clone())));
        command.values = valued.collect();
        command.operands = self.operands.iter().map(|&index| index as u32).collect();
    }
}
