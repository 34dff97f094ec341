//! `sprag review`: single keys accept or reject what waits, and write marks and labels.

use anyhow::Result;
use serde_json::json;
use sprag_api::review::{Group, Key, Questions, Session, StoreLedger, Written};
use sprag_api::{App, explain};
use sprag_engine::{Operator, Probation};
use sprag_gate::Decision;
use sprag_model::text::count;

use crate::context::Context;
use crate::keyboard::Keyboard;
use crate::page::{Page, Tone, quoted};
use crate::starters::StarterArgs;
use crate::ui::Exit;
use crate::view;
use crate::view::review::Screen;

#[derive(clap::Args)]
pub struct Args {
    /// Only the calls that stand between this module and its admission
    #[arg(value_name = "NAME|PATH")]
    module: Option<String>,
    #[command(flatten)]
    starters: StarterArgs,
}

struct Reviewer<'a> {
    context: &'a Context,
    app: App,
    operator: Operator,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let reviewer = Reviewer { context, app: context.app()?, operator: context.operator()? };
    match &args.module {
        // No call stands in the way of a suite's edit, so it is only in the queue.
        Some(module) if reviewer.app.suite_at(module.as_ref())?.is_none() => reviewer.one(module),
        _ => reviewer.all(&args.starters),
    }
}

impl Reviewer<'_> {
    fn all(&self, starters: &StarterArgs) -> Result<Exit> {
        let Self { context, app, operator } = self;
        let background = app.background()?;
        let edits = app.edits(*operator)?;
        let cards = edits.iter().map(|edit| app.with_particulars(*operator, edit));
        if context.ui.json {
            let starters = app.inactive_starters(starters.sources()?)?;
            let questions = app.questions(*operator, &starters.candidates)?;
            let Questions { rules, groups, protected, .. } = &questions;
            let queue = json!({
                "protected": protected, "min_protected": app.workshop.settings.policy.min_protected,
                "starters_missing": starters.missing, "edits": cards.collect::<Vec<_>>(), "groups": groups, "background": background,
                "provisional": rules.iter().filter(|rule| rule.evidence.is_some()).collect::<Vec<_>>(),
                "floors": rules.iter().filter(|rule| !rule.floor_only.is_empty()).collect::<Vec<_>>(),
            });
            return context.ui.print(&queue, |_| Ok(())).map(|()| Exit::Done);
        }

        let mut page = Page::default();
        view::tracked::background(&mut page, &background);
        context.ui.stream(|out| Ok(out.write_all(page.into_text().as_bytes())?))?;
        // The edits come first, and do not wait for the starters to be built or the corpus to be replayed.
        let keyboard = &mut Keyboard::new();
        let answer_edit = |edit: &_, accepts| match accepts {
            true => app.accept_edit(*operator, edit),
            false => app.reject_edit(*operator, edit),
        };
        if !self.ask(keyboard, cards, view::waiting::edit, answer_edit)? {
            return Ok(Exit::Done);
        }
        let survey = || app.questions(*operator, &app.inactive_starters(starters.sources()?)?.candidates);
        let generation = app.engine.active()?.number;
        let (rules, surveyed) = match app.rules_without_replay(*operator)? {
            Some(rules) => (rules, None),
            None => survey().map(|questions| (questions.rules.clone(), Some(questions)))?,
        };
        let has_asked = !edits.is_empty() || !rules.is_empty();
        let answer_rule = |rule: &_, accepts| match accepts {
            true => app.confirm(*operator, rule),
            false => app.withdraw(*operator, rule),
        };
        if !self.ask(keyboard, rules, view::waiting::rule, answer_rule)? {
            return Ok(Exit::Done);
        }
        let is_unchanged = app.engine.active()?.number == generation;
        let questions = surveyed.filter(|_| is_unchanged).map_or_else(survey, Ok)?;
        let session = self.mark(keyboard, &questions.groups, questions.protected)?;
        context.ui.print(&(), |page| {
            match (questions.episodes, has_asked) {
                (0, true) => {}
                (0, false) => {
                    page.line("Nothing waits, and there are no episodes to review.");
                    page.next(&[("sprag import --from claude-code".into(), "or codex, gemini, or any path")]);
                }
                _ => farewell(page, &session, &questions.groups, app.waiting()?, has_asked),
            }
            Ok(())
        })?;
        Ok(Exit::Done)
    }

    fn one(&self, given: &str) -> Result<Exit> {
        let Self { context, app, operator } = self;
        let dispute = app.dispute(*operator, given)?;
        if context.ui.json {
            let shown = json!({ "decision": dispute.report, "groups": dispute.groups });
            return context.ui.print(&shown, |_| Ok(())).map(|()| Exit::Done);
        }
        let written = self.mark(&mut Keyboard::new(), &dispute.groups, 0)?.written();
        let asks_again = !dispute.is_active && written != Written::default();
        let proposed = asks_again.then(|| app.conclude(&dispute)).transpose()?;
        context.ui.print(&(), |page| {
            stored(page, &written);
            let report = proposed.as_ref().map_or(&dispute.report, |proposed| &proposed.report);
            if dispute.is_active {
                view::module::generation(page.end(), &app.engine.active()?);
                return Ok(());
            }
            view::decision::headline(page.end(), report, asks_again);
            view::witness::list(page, &report.witnesses);
            if report.generation.is_none() {
                let known =
                    app.engine.versions(&report.name)?.iter().any(|(_, it)| it.digest == report.digest);
                page.next(&[match (known, report.decision) {
                    (true, _) => (
                        format!("sprag promote {}@{}", report.name, report.digest.short()),
                        "put it in force",
                    ),
                    (_, Decision::Admitted) => {
                        (format!("sprag propose {}", quoted(given)), "put it in force")
                    }
                    _ => (
                        format!("sprag promote {} --reason …", quoted(given)),
                        "put it in force all the same",
                    ),
                }]);
            }
            Ok(())
        })?;
        Ok(Exit::Done)
    }

    /// Shows each card until it gets an answer. False if the reviewer quit.
    fn ask<T>(
        &self,
        keyboard: &mut Keyboard,
        cards: impl IntoIterator<Item = T>,
        draw: fn(&mut Page, &T),
        answer: impl Fn(&T, bool) -> Result<()>,
    ) -> Result<bool> {
        let say = |write: &dyn Fn(&mut Page)| {
            let mut page = Page::default();
            write(&mut page);
            self.context.ui.stream(|out| Ok(out.write_all(page.into_text().as_bytes())?))
        };
        for card in cards {
            say(&|page| draw(page, &card))?;
            loop {
                let (tone, said) = match keyboard.next()? {
                    Key::Quit => return Ok(false),
                    Key::NextStage => return Ok(true),
                    Key::Skip => break,
                    key @ (Key::Accept | Key::Reject) => match answer(&card, key == Key::Accept) {
                        Ok(()) if key == Key::Accept => (Tone::Good, "Accepted.".to_owned()),
                        Ok(()) => (Tone::Strong, "Rejected. It stays in the store.".to_owned()),
                        Err(error) => (Tone::Bad, format!("It still waits: {}", explain(&error))),
                    },
                    _ => continue,
                };
                say(&|page| _ = page.block(0, tone, &said, usize::MAX))?;
                break;
            }
        }
        Ok(true)
    }

    fn mark<'a>(
        &'a self,
        keyboard: &mut Keyboard,
        groups: &'a [Group],
        protected: u64,
    ) -> Result<Session<'a, StoreLedger<'a>>> {
        let Self { context, app, operator } = self;
        let (store, ledger) = (app.engine.store(*operator), StoreLedger::new(&app.engine, *operator));
        let mut screen = Screen::new(&context.ui, store, keyboard.terminal());
        let mut session = Session::new(groups, app.workshop.settings.policy, protected, ledger);
        // One more key is read after the last card, so that the last answer can be undone too.
        while !groups.is_empty() {
            screen.draw(&session)?;
            match keyboard.next()? {
                Key::Quit => break,
                Key::Scroll(lines) => screen.scroll(lines),
                Key::Undo => session.press(Key::Undo)?,
                _ if session.card().is_none() => break,
                key => session.press(key)?,
            }
        }
        screen.clear()?;
        // Only now, since an answer that is undone should not have withdrawn a rule.
        Probation::look(store)?;
        Ok(session)
    }
}

fn stored(page: &mut Page, &Written { bad, good, pass, fail }: &Written) {
    let parts = [
        (bad, "call", "marked bad"),
        (good, "call", "marked good"),
        (pass, "episode", "labelled pass"),
        (fail, "episode", "labelled fail"),
    ];
    let parts = parts.into_iter().filter(|(number, ..)| *number > 0);
    let parts: Vec<_> = parts.map(|(number, noun, how)| format!("{} {how}", count(number, noun))).collect();
    if parts.is_empty() {
        page.line("Nothing was written.");
    } else {
        page.put(Tone::Strong, "Stored: ").line(format!("{}.", parts.join(", ")));
    }
}

fn farewell(
    page: &mut Page,
    session: &Session<StoreLedger>,
    groups: &[Group],
    waiting: usize,
    has_asked: bool,
) {
    if groups.is_empty() && waiting == 0 {
        page.line("Nothing is left to review.");
    } else if !has_asked || session.written() != Written::default() {
        stored(page, &session.written());
    }
    let (have, need) = session.protected();
    page.plain(format!("The gate has {}", count(have, "protected episode")));
    page.line(if have < need {
        format!(" and needs {need} to make a rule firm: label runs that went well as pass.")
    } else {
        ", which is enough.".to_owned()
    });

    let adopt = session.confirmed_starters().into_iter();
    let mut steps: Vec<_> = adopt
        .map(|name| (format!("sprag promote --starter {name}"), "adopt it: you agreed with it"))
        .collect();
    if session.any_open() || waiting > 0 {
        steps.push(("sprag review".into(), "go on with what is left"));
    }
    steps.push(("sprag report".into(), "see it all on one page"));
    page.next(&steps);
}
