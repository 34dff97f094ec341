//! What an edit newly lets through, and what a module does not notice.

use sprag_engine::witness::{Mutants, Witness};
use sprag_model::Kind;
use sprag_model::text::count;

use crate::page::{Page, Tone};

const REASON_LINES: usize = 2;
/// How many changes to one file are listed.
const MOST_LISTED: usize = 12;

/// Prints nothing where there is none.
pub fn list(page: &mut Page, witnesses: &[Witness]) {
    if !witnesses.is_empty() {
        page.heading("What this version newly lets through");
    }
    for witness in witnesses {
        page.plain("  ");
        if let Some(episode) = &witness.episode {
            page.put(Tone::Strong, episode).plain("  ");
        }
        page.line(witness).block(4, Tone::Faint, witness.reason.as_deref().unwrap_or_default(), REASON_LINES);
    }
}

pub fn mutants(page: &mut Page, name: &str, kind: Kind, mutants: &Mutants) {
    let (verb, heading) = match kind {
        Kind::Rule => ("still stops", "It lets the call through when"),
        _ => ("notices", "It does not fail when"),
    };
    page.put(Tone::Strong, name).line(format!(
        " {verb} {} of {} to {}",
        mutants.noticed,
        count(mutants.cases, "change"),
        mutants.episodes.join(", ")
    ));
    if !mutants.complete {
        page.put(Tone::Faint, "  the budget ran out, so some changes were not tried").end();
    }
    if !mutants.unnoticed.is_empty() {
        page.heading(heading);
    }
    for of_one_file in mutants.unnoticed.chunk_by(|a, b| a.file == b.file) {
        for mutant in of_one_file.iter().take(MOST_LISTED) {
            page.plain(format!("  {}", mutant.change));
            if mutants.episodes.len() > 1 {
                page.put(Tone::Faint, format!("  {}", mutant.episode));
            }
            page.end();
        }
        page.more(2, of_one_file.len().saturating_sub(MOST_LISTED), "like these; `--json` lists all");
    }
    if !mutants.unread.is_empty() {
        page.heading("It never looks at").block(2, Tone::Plain, &mutants.unread.join("\n"), MOST_LISTED);
    }
}
