//! Draws the current card: in place on a terminal, and one after another on anything else.

use std::collections::HashMap;

use anyhow::Result;
use console::{Term, strip_ansi_codes, truncate_str};
use sprag_model::text::count;
use sprag_model::{Episode, Event, Mark};
use sprag_store::{Store, StoredEpisode};

use crate::page::{Page, Tone, excerpt};
use crate::ui::Ui;
use crate::view;
use sprag_api::review::{Card, Item, Ledger, Session, Stage, Subject};

/// Rows and columns, where there is no terminal to ask.
const PLAIN_SIZE: (u16, u16) = (24, 110);
const MOST_ROWS: usize = 40;
/// The most lines that one reason, request or command takes.
const PARAGRAPH_LINES: usize = 3;

pub struct Screen<'a> {
    ui: &'a Ui,
    store: &'a Store,
    terminal: Option<Term>,
    /// The height of the card that is on the terminal.
    drawn: usize,
    /// Lines scrolled since the last key of another kind.
    offset: isize,
    scrolled: bool,
}

impl<'a> Screen<'a> {
    pub fn new(ui: &'a Ui, store: &'a Store, terminal: Option<Term>) -> Self {
        Self { ui, store, terminal, drawn: 0, offset: 0, scrolled: false }
    }

    pub fn scroll(&mut self, lines: isize) {
        (self.offset, self.scrolled) = (self.offset + lines, true);
    }

    pub fn clear(&mut self) -> Result<()> {
        if let Some(terminal) = self.terminal.as_ref().filter(|_| self.drawn > 0) {
            terminal.clear_last_lines(std::mem::take(&mut self.drawn))?;
        }
        Ok(())
    }

    pub fn draw(&mut self, session: &Session<impl Ledger>) -> Result<()> {
        if !std::mem::take(&mut self.scrolled) {
            self.offset = 0;
        }
        let (rows, columns) = self.terminal.as_ref().map_or(PLAIN_SIZE, Term::size);
        let (rows, width) = (usize::from(rows).min(MOST_ROWS), usize::from(columns).max(20) - 1);
        let mut page = Page::default();
        page.put(Tone::Doubtful, &session.notice).end();
        let lines = match session.card() {
            Some(card) => {
                heading(&mut page, &card, session.protected(), width);
                let transcript = self.subject(&mut page, &card, width)?;
                let (mut lines, keys) = (lines_of(page), legend(&card, width));
                let room = rows.saturating_sub(lines.len() + keys.len() + 1).max(3);
                lines.extend(match transcript {
                    Some((transcript, focus)) => self.window(transcript, focus, room),
                    None if card.group.topic.stage == Stage::Dispute => {
                        let room = if self.terminal.is_some() { room } else { usize::MAX };
                        self.window(disputed(&card.items, width), Some(0), room)
                    }
                    None => listing(&card.items, room),
                });
                lines.into_iter().chain(keys).collect()
            }
            None => {
                page.line("That was the last one. Press u to undo, or any other key to finish.");
                lines_of(page)
            }
        };
        let text: String = lines.iter().map(|line| format!("{}\n", truncate_str(line, width, "…"))).collect();
        self.clear()?;
        self.drawn = lines.len();
        self.ui.stream(|out| Ok(out.write_all(text.as_bytes())?))
    }

    /// For a card of one item: writes what it is, and returns its transcript and the line of its call.
    fn subject(
        &self,
        page: &mut Page,
        card: &Card,
        width: usize,
    ) -> Result<Option<(Vec<String>, Option<usize>)>> {
        let [item] = card.items[..] else { return Ok(None) };
        if let Some(asked) = &item.asked {
            paragraph(page, Tone::Faint, &format!("The user: {asked}"), width);
        }
        let stored = self.store.episode(&item.episode)?;
        let episode = self.store.unpack(&stored)?;
        match &item.input {
            Some(input) => paragraph(page, Tone::Command, input, width),
            None => paragraph(page, Tone::Plain, request(&episode), width),
        }
        let mut transcript = Page::default();
        view::episode::transcript(&mut transcript, &stored, &episode, false);
        let mut lines = lines_of(transcript);
        about(page.end(), &stored);
        lines.drain(..2);
        let head = item.call.map(|call| format!("call {call} "));
        let focus =
            head.and_then(|head| lines.iter().position(|line| strip_ansi_codes(line).starts_with(&head)));
        Ok(Some((lines, focus)))
    }

    /// The lines around `focus`, or else the last ones.
    fn window(&mut self, lines: Vec<String>, focus: Option<usize>, room: usize) -> Vec<String> {
        let last = lines.len().saturating_sub(room);
        let home = focus.map_or(last, |focus| focus.saturating_sub(room / 2).min(last));
        let first = home.saturating_add_signed(self.offset).min(last);
        self.offset = first.cast_signed() - home.cast_signed();
        let shown = lines.into_iter().enumerate().skip(first).take(room);
        shown
            .map(|(index, line)| format!("{} {line}", if Some(index) == focus { '▶' } else { ' ' }))
            .collect()
    }
}

/// An episode in one line. Its marks and hints may lie outside the part of the transcript that is shown.
fn about(page: &mut Page, stored: &StoredEpisode) {
    let (tone, label) = view::episode::label(stored.annotations.label);
    page.put(tone, label).put(Tone::Faint, format!(", {}", count(stored.calls.into(), "call")));
    let bad = stored.annotations.marks.values().filter(|&&mark| mark == Mark::Bad).count();
    if bad > 0 {
        page.put(Tone::Bad, format!(", {bad} marked bad"));
    }
    if stored.hints > 0 {
        page.put(Tone::Doubtful, ", the user stepped in");
    }
    page.put(Tone::Faint, format!(": {}", excerpt(&stored.name, 200))).end();
}

fn lines_of(page: Page) -> Vec<String> {
    page.into_text().lines().map(str::to_owned).collect()
}

/// What the user first asked for. Hosts put notes of their own before it, in tags.
fn request(episode: &Episode) -> &str {
    let asked = episode.events.iter().filter_map(|event| match event {
        Event::User(message) => Some(message.text.trim_start()),
        _ => None,
    });
    asked.min_by_key(|text| text.is_empty() || text.starts_with('<')).unwrap_or_default()
}

fn heading(page: &mut Page, card: &Card, (have, need): (u64, u64), width: usize) {
    let (topic, (number, groups)) = (&card.group.topic, card.progress);
    let stage = match topic.stage {
        Stage::Dispute => "Disputed",
        Stage::Hit => "Hits",
        Stage::Hint => "Hints",
        Stage::Disagreement => "Disagreements",
        Stage::Unlabelled => "Unlabelled",
    };
    let inside = card.inside.map(|index| format!(", item {} of {}", index + 1, card.group.items.len()));
    page.put(Tone::Faint, format!("{stage}: {number} of {groups}{} · ", inside.unwrap_or_default()));
    if topic.stage == Stage::Dispute {
        page.put(Tone::Faint, "your answers outrank the labels and the checkers").end();
    } else if have < need {
        page.put(Tone::Faint, format!("{have} of {need} protected episodes")).end();
    } else {
        page.put(Tone::Good, format!("{have} protected episodes, enough for the gate")).end();
    }
    let noun = if topic.subject == Subject::Calls { "call" } else { "episode" };
    page.put(Tone::Strong, format!("{} {}", topic.title, count(card.items.len() as u64, noun)));
    page.put(Tone::Faint, if topic.starter { "  (a starter, not active)" } else { "" }).end();
    if topic.stage == Stage::Dispute && card.items.len() > 1 {
        return;
    }
    let first = card.items.first().and_then(|item| item.reason.as_ref());
    let shared = first.filter(|_| card.items.iter().all(|item| item.reason.as_ref() == first));
    paragraph(page, Tone::Plain, shared.unwrap_or(&topic.pattern), width);
}

fn paragraph(page: &mut Page, tone: Tone, text: &str, width: usize) {
    let text = excerpt(text, (width - 2) * PARAGRAPH_LINES - width / 4);
    for line in wrap(text.split(' ').filter(|word| !word.is_empty()), " ", width - 2) {
        page.plain("  ").put(tone, line).end();
    }
}

fn wrap<S: AsRef<str>>(words: impl IntoIterator<Item = S>, gap: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for word in words {
        let fits = |line: &&mut String| {
            console::measure_text_width(&format!("{line}{gap}{}", word.as_ref())) <= width
        };
        match lines.last_mut().filter(fits) {
            Some(line) => line.extend([gap, word.as_ref()]),
            None => lines.push(word.as_ref().to_owned()),
        }
    }
    lines
}

/// The items of a group, with equal ones on one line and the most frequent first. Where reasons differ,
/// what each one quotes comes first, since a long command would hide it.
fn listing(items: &[&Item], room: usize) -> Vec<String> {
    let differ = items.iter().any(|item| item.reason != items[0].reason);
    let mut times = HashMap::<_, (usize, usize)>::new();
    for (index, item) in items.iter().enumerate() {
        let quoted = item.reason.as_ref().filter(|_| differ).and_then(|reason| reason.split('`').nth(1));
        times.entry((quoted, item.input.as_ref().unwrap_or(&item.episode))).or_insert((0, index)).0 += 1;
    }
    let mut distinct: Vec<_> = times.into_iter().collect();
    distinct.sort_by_key(|&(_, (times, first))| (std::cmp::Reverse(times), first));
    let mut page = Page::default();
    page.end();
    let shown = if distinct.len() < room { distinct.len() } else { room - 2 };
    for ((quoted, text), (times, _)) in &distinct[..shown] {
        page.put(Tone::Faint, format!("{times:>4}× "));
        if let Some(quoted) = quoted.filter(|quoted| !text.starts_with(quoted)) {
            page.plain(format!("{}  ", excerpt(quoted, 40)));
        }
        page.put(Tone::Command, text).end();
    }
    page.more(6, distinct[shown..].iter().map(|(_, (times, _))| times).sum(), "that an answer covers too");
    lines_of(page)
}

/// Each item with the user's turn before it and the module's reason.
fn disputed(items: &[&Item], width: usize) -> Vec<String> {
    let mut page = Page::default();
    for item in items {
        let (tone, label) = view::episode::label(item.standing.label);
        let call = item.call.map(|call| format!(" call {call}")).unwrap_or_default();
        page.put(Tone::Strong, format!("{}{call}  ", item.episode)).put(tone, label).end();
        let asked = item.asked.as_ref().map(|asked| format!("The user: {asked}"));
        for (tone, text) in [(Tone::Faint, &asked), (Tone::Command, &item.input), (Tone::Plain, &item.reason)]
        {
            text.iter().for_each(|text| paragraph(&mut page, tone, text, width - 2));
        }
    }
    lines_of(page)
}

fn legend(card: &Card, width: usize) -> Vec<String> {
    let (calls, one) = (card.group.topic.subject == Subject::Calls, card.items.len() == 1);
    let answers: &[_] = match (calls, one) {
        (true, true) => &[("b", "bad: stop it"), ("g", "good: let it run"), ("p/f", "episode pass/fail")],
        (true, false) => &[("b", "all bad: stop them"), ("g", "all good: let them run"), ("i", "one by one")],
        (false, true) => &[("p", "pass: it went well"), ("f", "fail: it did not")],
        (false, false) => &[("p", "all pass"), ("f", "all fail"), ("i", "one by one")],
    };
    let moves = [
        Some(("s", "skip")),
        Some(("n", "next stage")),
        (one || card.group.topic.stage == Stage::Dispute).then_some(("j/k", "scroll")),
        card.inside.and(Some(("o", "back to group"))),
        Some(("u", "undo")),
        Some(("q", "quit")),
    ];
    let entry = |(key, meaning): (&str, &str)| {
        let mut page = Page::default();
        page.put(Tone::Strong, key).plain(format!(" {meaning}"));
        page.into_text()
    };
    let answers = wrap(answers.iter().copied().map(entry), "   ", width);
    [vec![String::new()], answers, wrap(moves.into_iter().flatten().map(entry), "   ", width)].concat()
}
