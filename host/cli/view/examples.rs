//! What a module made of its examples.

use sprag_engine::{Check, Example};

use crate::page::{Page, Tone};

const LOG_LINES: usize = 20;

pub fn list(page: &mut Page, examples: &[Example]) {
    for example in examples {
        let (tone, word) = if example.passed { (Tone::Good, "ok   ") } else { (Tone::Bad, "wrong") };
        let fuel: Option<u64> = example.checks.iter().filter_map(|check| check.fuel).reduce(|a, b| a + b);
        let cost = fuel.map_or_else(|| "not woken".to_owned(), |fuel| format!("{fuel} fuel"));
        page.plain("  ")
            .put(tone, word)
            .plain(format!(" {}", example.name))
            .put(Tone::Faint, format!("  {cost}"))
            .end();
        example.checks.iter().for_each(|check| one(page, check));
    }
}

fn one(page: &mut Page, check: &Check) {
    if !check.passed() {
        let place = check.call.map(|call| format!("call {call}: ")).unwrap_or_default();
        let expected = check.expected.map(|expected| format!("expected {expected}, ")).unwrap_or_default();
        page.line(format!(
            "        {place}{expected}got {}",
            check.got.map_or("no answer", |got| got.as_str())
        ));
        page.block(8, Tone::Command, &check.reason, LOG_LINES);
    }
    page.block(8, Tone::Faint, &check.logs, LOG_LINES);
}
