//! What `#[rule]` and `#[checker]` expand to. This is not a stable interface.

use crate::{Call, Episode, History, Score, Verdict};

pub enum Entry {
    Rule(fn(&Call, &History) -> Verdict),
    Checker(fn(&Episode) -> Score),
}

pub struct Module {
    pub entry: Entry,
    pub tools: &'static [&'static str],
    pub programs: &'static [&'static str],
    pub workspace: bool,
}
