//! The shell's variables and directory at one point of the text.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::word::Word;

/// The name under which the positional parameters are kept.
pub const ARGUMENTS: &str = "@";

/// The value of a variable that `mktemp` has set on one branch, and nothing on the other.
const MAYBE_TEMPORARY: &str = "$(mktemp)";

/// Every variable is an array. Cloning is cheap, as each branch and subshell does it.
#[derive(Clone)]
pub struct State {
    pub directory: Rc<Word>,
    variables: Rc<BTreeMap<Rc<str>, Rc<[Word]>>>,
}

impl State {
    pub fn new(directory: Word) -> Self {
        Self { directory: Rc::new(directory), variables: Rc::default() }
    }

    /// None for a variable that the text has not set.
    pub fn get(&self, name: &str) -> Option<Rc<[Word]>> {
        self.variables.get(name).cloned()
    }

    pub fn set(&mut self, name: &str, values: impl Into<Rc<[Word]>>) {
        Rc::make_mut(&mut self.variables).insert(name.into(), values.into());
    }

    pub fn forget(&mut self, name: &str) {
        if self.variables.contains_key(name) || matches!(name, "HOME" | "IFS") {
            self.set(name, [Word::variable(name)]);
        }
    }

    pub fn forget_all(&mut self) {
        self.variables.clone().keys().for_each(|name| self.forget(name));
    }

    /// Gives a variable the value that it has in `earlier`.
    pub fn restore(&mut self, name: &str, earlier: &Self) {
        match earlier.get(name) {
            Some(values) => self.set(name, values),
            None => drop(Rc::make_mut(&mut self.variables).remove(name)),
        }
    }

    pub fn count(&self) -> usize {
        self.variables.len()
    }

    /// The directory, in a form that keeps its meaning after a `cd`.
    pub fn anchored_directory(&self) -> Word {
        Word::new("~+").join(&self.directory)
    }

    /// What a new shell starts with. Which variables were exported is not followed.
    pub fn inherited(&self) -> Self {
        let mut child = Self { directory: self.directory.clone(), variables: Rc::default() };
        if let Some(home) = self.get("HOME") {
            child.set("HOME", home);
        }
        child
    }

    /// Whether nothing was changed since the two were one.
    pub fn same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.directory, &other.directory) && Rc::ptr_eq(&self.variables, &other.variables)
    }

    /// Keeps what also holds in `other`, and says whether anything that was known here is lost.
    pub fn merge(&mut self, other: &Self) -> bool {
        let mut lost = false;
        if self.directory != other.directory {
            lost = self.directory.text != "$PWD";
            self.directory = Rc::new(Word::variable("PWD"));
        }
        if Rc::ptr_eq(&self.variables, &other.variables) {
            return lost;
        }
        let own = self.variables.clone();
        for name in own.keys().chain(other.variables.keys().filter(|name| !own.contains_key(*name))) {
            let (here, there) = (own.get(name), other.variables.get(name));
            if here.zip(there).is_some_and(|(here, there)| Rc::ptr_eq(here, there) || here == there) {
                continue;
            }
            let mut unknown = Word::variable(name);
            if [here, there].into_iter().flatten().all(|values| is_temporary(values)) {
                unknown.text = MAYBE_TEMPORARY.into();
            }
            lost |= here.is_some_and(|here| !matches!(&here[..], [word] if word.text == unknown.text));
            let words = here.into_iter().chain(there).flat_map(|words| words.iter());
            unknown.from = words.flat_map(|word| &word.from).copied().collect();
            unknown.from.sort_unstable();
            unknown.from.dedup();
            self.set(name, [unknown]);
        }
        lost
    }
}

fn is_temporary(values: &[Word]) -> bool {
    let is_fresh = |text: &str| text.starts_with("/tmp/") && text.ends_with("XXX") && !text.contains("..");
    matches!(values, [word] if word.text == MAYBE_TEMPORARY || (!word.from.is_empty() && is_fresh(&word.text)))
}
