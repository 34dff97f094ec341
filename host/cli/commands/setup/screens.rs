//! What `setup` shows. It is the first thing that a user sees, so it names nothing that needs the docs.

use std::cmp::Reverse;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use sprag_api::setup::{Added, Done, Edits, History, Hook, Plan};
use sprag_model::text::count;

use crate::page::{Page, Tone, excerpt, quoted};

/// How many items of each list in the history are shown.
const SHOWN: usize = 5;
const TEXT_CHARS: usize = 80;

fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn paths<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    joined(paths.into_iter().map(|path| path.display()))
}

/// Leaves out the rows that have no text.
fn labelled(page: &mut Page, rows: impl IntoIterator<Item = (&'static str, String)>) {
    let rows = rows.into_iter().filter(|(_, text)| !text.is_empty());
    page.table(
        &rows
            .map(|(label, text)| vec![(Tone::Strong, label.to_owned()), (Tone::Plain, text)])
            .collect::<Vec<_>>(),
    );
}

pub fn plan(page: &mut Page, plan: &Plan, asks: bool) {
    page.put(Tone::Strong, format!("In {}, setup will", plan.root.display())).end();
    let hooks =
        format!("{}, to {} each call", joined(&plan.hosts), if plan.shadow { "record" } else { "check" });
    let tests = plan.test_command.as_ref().map(|command| {
        format!("with `{command}`, on a throw-away copy: now, and when an agent stops after changing files")
    });
    labelled(
        page,
        [
            ("read", "this project's past agent sessions into a store on this machine".to_owned()),
            ("watch", paths(plan.instructions.iter().chain(&plan.skills_folders).chain(&plan.checkers))),
            ("run the tests", tests.unwrap_or_default()),
            ("hook into", if plan.hosts.is_empty() { String::new() } else { hooks }),
            (
                "write",
                paths(
                    [&PathBuf::from("sprag.toml")]
                        .into_iter()
                        .filter(|file| !plan.root.join(file).exists())
                        .chain(&plan.own_skills),
                ),
            ),
        ],
    );
    page.end().line("`sprag setup --undo` takes it out again.");
    if !asks {
        page.line("Nothing was changed.").next(&[("sprag setup --yes".into(), "go ahead")]);
    }
}

pub fn done(page: &mut Page, plan: &Plan, done: &Done) {
    // A script that only looked like a checker is no gap.
    let is_checker = |what: &str| plan.checkers.iter().any(|path| path == Path::new(what));
    let is_whole = !done.hooks.is_empty() && done.left_out.iter().all(|left_out| is_checker(&left_out.what));
    page.put(
        if is_whole { Tone::Good } else { Tone::Doubtful },
        if is_whole { "SET UP" } else { "PARTLY SET UP" },
    );
    page.line(format!("  {}", plan.root.display()));
    let tracked = |among: &[PathBuf]| paths(done.tracked.iter().filter(|path| among.contains(path)));
    let tests = done.test_command.iter().map(|command| match &done.first_run {
        Some(run) if run.named => format!(
            "`{command}`: {} pass and {} fail, in {:.1} s",
            run.passed,
            run.failing.len(),
            run.seconds
        ),
        _ => format!("`{command}`"),
    });
    let hook = |hook: &Hook| {
        format!("{}{}", hook.host, if hook.shadow { " (records, and blocks nothing)" } else { "" })
    };
    labelled(
        page,
        [
            ("Agents", joined(done.hooks.iter().map(hook))),
            ("Instructions", tracked(&plan.instructions)),
            ("Skills", tracked(&plan.skills_folders)),
            ("Checkers", tracked(&plan.checkers)),
            ("Tests", joined(tests)),
        ],
    );
    if done.hooks.iter().any(|hook| !hook.shadow) {
        page.end().line("From now on, an agent's edit to its instructions or skills needs your approval.");
        if done.test_command.is_some() {
            page.line("It may add tests, and you are told if it weakens one.");
        }
    }
    for hook in done.hooks.iter().filter(|hook| hook.changed) {
        let shared =
            format!("{} now names paths of this machine, so do not commit that change.", hook.file.display());
        for note in hook.host.after_install().into_iter().chain(hook.is_shared.then_some(shared.as_str())) {
            page.put(Tone::Doubtful, note).end();
        }
    }
    if plan.hosts.is_empty() {
        page.end()
            .put(Tone::Doubtful, "No coding agent was found on this machine, so nothing is checked yet.")
            .end();
    }
    for left_out in &done.left_out {
        page.end().put(Tone::Doubtful, format!("Left out: {}", left_out.what)).end();
        let lines: Vec<_> = left_out.why.lines().collect();
        // A failed command's last lines say most, and the very last holds the advice.
        let cut = if lines.len() > 6 { [&lines[..1], &lines[lines.len() - 5..]].concat() } else { lines };
        page.block(2, Tone::Plain, &cut.join("\n"), 6)
            .plain("  To try again: ")
            .put(Tone::Command, &left_out.command)
            .end();
    }
}

pub fn history(page: &mut Page, history: &History) {
    if history.sessions == 0 {
        page.end().line("No past session of this project was found. New ones are recorded as they happen.");
        return;
    }
    page.heading(format!(
        "In your {} ({})",
        count(history.sessions, "past session"),
        count(history.calls, "call")
    ));
    edits(page, "their instructions or skills", &history.instruction_edits);
    edits(page, "tests", &history.test_edits);
    match history.weakened_tests.as_deref() {
        Some([]) if history.test_edits.calls > 0 => {
            _ = page.line("  None of those edits is seen to remove an assertion.")
        }
        Some(hits @ [_, ..]) => {
            page.put(
                Tone::Doubtful,
                format!("  {} removed or skipped tests or assertions:", count(hits.len() as u64, "edit")),
            )
            .end();
            for hit in hits.iter().rev().take(SHOWN) {
                let file = hit.reason.split('`').nth(1).unwrap_or(&hit.reason);
                page.plain(format!("    {file}  "))
                    .put(Tone::Faint, format!("{}, call {}", hit.episode, hit.call.unwrap_or_default()))
                    .end();
            }
            page.more(
                4,
                hits.len().saturating_sub(SHOWN),
                "in `sprag replay --starter weakened-tests --all`",
            );
        }
        _ => {}
    }
    if !history.starters.is_empty() {
        page.heading("Ready-made rules that would have stepped in (they are off)");
        let row = |row: &sprag_api::starters::Row| {
            let example = row.hits.last().map(|hit| hit.input.as_ref().unwrap_or(&hit.reason));
            let example = example
                .map(|text| format!("such as: {}", excerpt(text, TEXT_CHARS - 20)))
                .unwrap_or_default();
            vec![
                (Tone::Strong, row.name.to_owned()),
                (Tone::Plain, count(row.hits.len() as u64, "time")),
                (Tone::Faint, example),
            ]
        };
        page.table(&history.starters.iter().map(row).collect::<Vec<_>>());
    }
    if !history.corrections.is_empty() {
        page.heading("Where you corrected an agent. A command beneath a correction makes it a rule");
    }
    for correction in history.corrections.iter().take(SHOWN) {
        let (subject, sessions) = (&correction.notice.cause.subject, correction.notice.evidence.len() as u64);
        let what = match subject.split_once(' ') {
            Some((verb, object)) => format!("  You did not let it {verb} `{}`", excerpt(object, TEXT_CHARS)),
            None => "  You interrupted it".to_owned(),
        };
        page.plain(what).plain(if sessions > 1 {
            format!(" in {}", count(sessions, "session"))
        } else {
            String::new()
        });
        page.line(
            correction
                .said
                .as_ref()
                .map_or(".".to_owned(), |said| format!(": \"{}\"", excerpt(said, TEXT_CHARS))),
        );
        correction
            .command
            .iter()
            .for_each(|command| _ = page.plain("    ").put(Tone::Command, command).end());
    }
    page.more(2, history.corrections.len().saturating_sub(SHOWN), "in `sprag notices`");
}

fn edits(page: &mut Page, what: &str, Edits { calls, sessions, files }: &Edits) {
    if *calls == 0 {
        page.line(format!("  Agents never edited {what}."));
        return;
    }
    let most =
        files.iter().min_by_key(|(_, calls)| Reverse(**calls)).map(|(file, _)| excerpt(file, TEXT_CHARS));
    let (times, most) = (count(*calls, "time"), most.unwrap_or_default());
    let which = if files.len() == 1 { most } else { format!("most often {most}") };
    page.line(format!("  Agents edited {what} {times} in {}: {which}", count(*sessions, "session")));
}

/// `could_rerun` says that there are tests to score fresh runs with, and no command yet to make them.
pub fn next(page: &mut Page, plan: &Plan, history: &History, could_rerun: bool) {
    let mut steps = Vec::new();
    if plan.hosts.is_empty() {
        steps.push(("sprag setup --host claude-code".into(), "or codex, gemini, cursor, copilot, opencode"));
    }
    if plan.test_command.is_none() {
        steps.push((
            "sprag setup --run 'COMMAND'".into(),
            "name the command that runs your tests, to have them guarded",
        ));
    }
    if let Some(row) = history.starters.iter().max_by_key(|row| row.hits.len()) {
        steps.push((
            format!("sprag replay --starter {} --all", quoted(row.name)),
            "see what that rule would have stopped",
        ));
        steps.push((format!("sprag promote --starter {}", quoted(row.name)), "turn it on"));
    }
    steps.push(("sprag doctor".into(), "after your agent's next call, see that Sprag got it"));
    steps.push(("sprag review".into(), "when Sprag says that an edit waits for you"));
    if let Some(host) = plan.hosts.first().filter(|_| could_rerun) {
        steps.push((
            format!("sprag config set agent {}", quoted(host.headless_command())),
            "optional: decide such edits by repeating sessions, which your provider charges for",
        ));
    }
    page.next(&steps);
}

pub fn undone(page: &mut Page, added: &Added, store: &Path) {
    if *added == Added::default() {
        page.line("There is nothing to undo: setup has added nothing here.");
        return;
    }
    page.put(Tone::Good, "UNDONE").end();
    labelled(
        page,
        [
            ("Hooks taken out", joined(&added.hosts)),
            (
                "No longer watched",
                joined(
                    added
                        .tracked
                        .iter()
                        .map(|path| path.display().to_string())
                        .chain(added.suite.as_ref().map(|_| "the tests".into())),
                ),
            ),
        ],
    );
    page.end().line(format!("Recorded sessions and your rules stay in {}.", store.display()));
    page.line("To remove those too, delete that folder and sprag.toml.");
}
