//! A notice, with the episodes that show it.

use sprag_api::heal::corrections::rule_for;
use sprag_gate::heal::{Notice, Occurrence, State};
use sprag_model::text::count;

use crate::page::{Page, Tone, excerpt};

const MESSAGE_CHARS: usize = 100;

pub fn write(page: &mut Page, notice: &Notice, most: usize) {
    let tone = if notice.state == State::Open { Tone::Bad } else { Tone::Doubtful };
    page.put(tone, notice.state.as_str().to_uppercase()).plain("  ").put(Tone::Strong, &notice.id);
    page.line(format!("  {} {}", count(notice.evidence.len() as u64, "episode"), notice.cause));
    let row = |occurrence: &Occurrence| {
        let calls: Vec<_> = occurrence.calls.iter().map(u32::to_string).collect();
        let place = match calls.len() {
            0 => String::new(),
            1 => format!("call {}: ", calls[0]),
            _ => format!("calls {}: ", excerpt(&calls.join(", "), MESSAGE_CHARS / 4)),
        };
        let name = format!("{}{}", occurrence.episode, if occurrence.running { " (running)" } else { "" });
        vec![
            (Tone::Plain, name),
            (Tone::Faint, format!("{place}{}", excerpt(&occurrence.message, MESSAGE_CHARS))),
        ]
    };
    page.table(&notice.evidence.iter().take(most).map(row).collect::<Vec<_>>());
    page.more(2, notice.evidence.len().saturating_sub(most), &format!("in `sprag notices {}`", notice.id));
    if let Some(rule) = rule_for(notice) {
        page.plain("  If that should always hold: ").put(Tone::Command, rule.command_line()).end();
    }
}
