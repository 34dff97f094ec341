//! What tracking does at each event of a session. Nothing is watched in shadow mode or during a pause.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use anyhow::Result;
use sprag_hosts::Outcome;
use sprag_live::{Complaint, Live, Mode, Run, Stopping, real_path};
use sprag_model::{Block, Call, Level};

use super::accept::accept_approved;
use super::deliver::deliver;
use super::disk::Place;
use super::ledger::{Ledger, news};
use super::lines::summary;
use super::reach::Reach;
use super::submit::put_back;
use super::tree::{Ending, Observer, OpenCall};
use super::weigh::{Gate, Verdict};
use super::{background, start};
use crate::git;

/// The workspaces in which the run's calls are watched.
fn roots(run: &Run) -> Result<BTreeSet<PathBuf>> {
    if run.in_force().roster.tracked.is_empty() || run.mode() != Mode::Enforce {
        return Ok(BTreeSet::new());
    }
    Ok(run.root()?.into_iter().chain(run.project()?).map(|root| real_path(&root)).collect())
}

/// Call when a session starts. It does nothing while a turn is under way.
pub fn begin_turn(run: &Run) -> Result<()> {
    if run.is_working() { Ok(()) } else { catch_up(run) }
}

/// Call before a user's message is recorded.
pub fn hear_user(run: &mut Run) -> Result<()> {
    catch_up(run)?;
    start::record(run)
}

/// A call that has not reported by the time that a turn begins was refused or broken off.
fn catch_up(run: &Run) -> Result<()> {
    let (roots, roster, store) = (roots(run)?, &run.in_force().roster, run.store());
    if roots.is_empty() {
        return Ok(());
    }
    let mut ledger = Ledger::open(store)?;
    for root in &roots {
        let mut observer = ledger.observer(store, roster, root, &[]);
        observer.look()?;
        observer.abandon_calls(run.name())?;
    }
    for episode in gone_sessions(&ledger, store, run.name()) {
        put_back(&mut ledger, store, roster, &episode)?;
    }
    ledger.save_and_tidy()?;
    background::resume(&ledger, store, &run.in_force().settings);
    drop(ledger);
    // A place that cannot be written must not stop the agent. `status` lists it as changed.
    roots.iter().for_each(|root| _ = deliver(store, roster, root));
    Ok(())
}

/// The sessions, besides `own`, that have left an edit or an open call and will not come to a stop.
pub(super) fn gone_sessions(ledger: &Ledger, store: &Path, own: &str) -> BTreeSet<String> {
    let episodes = ledger.state.trees.values().flat_map(|tree| tree.episodes());
    episodes.filter(|episode| *episode != own && sprag_live::is_gone(store, episode)).cloned().collect()
}

/// Has `verdict` judge a call, and watches the call if it goes ahead. Where `attended`, a person is asked about
/// an edit to a tracked text.
pub fn judge(
    run: &mut Run,
    call: Call,
    attended: bool,
    verdict: impl FnOnce(&mut Run, Call) -> Result<Option<Block>>,
) -> Result<Option<Block>> {
    let roots = roots(run)?;
    if roots.is_empty() {
        return verdict(run, call);
    }
    let block = verdict(run, call.clone())?;
    if block.as_ref().is_some_and(|block| block.verdict == Level::Deny) {
        return Ok(block);
    }
    let effects = &run.judged_effects()?;
    if !Reach::is_possible(&call.tool, effects) {
        return Ok(block);
    }
    let written: Vec<_> = effects.writes.iter().map(|path| PathBuf::from(&path.full)).collect();
    let (mut ledger, mut questions) = (Ledger::open(run.store())?, Vec::new());
    for root in &roots {
        let mut observer = ledger.observer(run.store(), &run.in_force().roster, root, &written);
        observer.look()?;
        let of_place =
            |place: &Place, known: &[String]| Reach::of(&call.tool, &call.input, effects, place, known);
        let places = observer.watches.iter().map(|it| (&it.form, of_place(&it.place, observer.names(it))));
        let folders =
            observer.folders.iter().map(|form| (form, of_place(&Place::new(root, form.as_ref()), &[])));
        let reach: BTreeMap<_, _> =
            places.chain(folders).filter_map(|(form, how)| Some((form.clone(), how?))).collect();
        let asked = if attended { questions_on(&observer, &reach)? } else { Vec::new() };
        if !reach.is_empty() {
            let call = OpenCall {
                number: 0,
                episode: run.name().to_owned(),
                id: call.id.clone(),
                began: SystemTime::now(),
                reflog: git::position(root),
                attended,
                asked: !asked.is_empty(),
                runs_git: effects.commands.iter().any(|command| command.program == "git"),
                reach,
                found: BTreeSet::new(),
                known: observer.watches.iter().map(|watch| watch.form.clone()).collect(),
            };
            observer.tree.open(call);
        }
        questions.extend(asked);
    }
    ledger.save()?;
    if questions.is_empty() {
        return Ok(block);
    }
    let lines: Vec<_> = questions.into_iter().chain(block.map(|block| block.message())).collect();
    let reason = run.in_force().redacted(lines.join("\n"));
    Ok(Some(Block { verdict: Level::Ask, rule: sprag_live::SPRAG.to_owned(), reason }))
}

/// Forgets that a call has been watched `since` then, by a process that died before it answered.
pub fn unwatch(run: &Run, id: &str, since: SystemTime) -> Result<()> {
    let Some(mut ledger) = Ledger::open_if_used(run.store())? else { return Ok(()) };
    for tree in ledger.state.trees.values_mut() {
        tree.calls.retain(|call| call.episode != run.name() || call.id != id || call.began < since);
    }
    ledger.save()
}

/// Only a file tool's edit is put to the person, since only for that does the host show a diff.
fn questions_on(observer: &Observer, reach: &BTreeMap<String, Reach>) -> Result<Vec<String>> {
    let mut questions = Vec::new();
    for watch in observer.watches.iter().filter(|watch| watch.is_text()) {
        let Some(Reach::Tool(rewrite)) = reach.get(&watch.form) else { continue };
        let before = observer.files(watch)?;
        let after = rewrite.as_ref().and_then(|rewrite| rewrite.apply(&before));
        let what = after.map(|after| format!("\n{}", summary(&before, &after))).unwrap_or_default();
        let path = watch.shown();
        questions.push(format!(
            "This edits `{path}`, which instructs the agent. Approving puts it in force.{what}"
        ));
    }
    Ok(questions)
}

/// Call when a call's result arrives, without holding the run.
pub fn after_call(live: &Live, episode: &str, id: &str, outcome: Outcome) -> Result<()> {
    let store = live.store();
    let Some(mut ledger) = Ledger::open_if_used(store)? else { return Ok(()) };
    let in_force = live.in_force()?;
    let episode = &in_force.redacted(episode.to_owned());
    let is_it = |call: &OpenCall| call.episode == *episode && call.id == id;
    let open = ledger
        .state
        .trees
        .iter()
        .filter_map(|(root, tree)| Some((root.clone(), tree.calls.iter().rposition(is_it)?)));
    let open: Vec<_> = open.collect();
    for (root, call) in &open {
        let mut observer = ledger.observer(store, &in_force.roster, root, &[]);
        observer.note_commits(*call)?;
        observer.look()?;
        let names_a_place =
            observer.tree.calls[*call].reach.values().any(|it| matches!(it, Reach::Command(_)));
        let ending = match outcome {
            // A server in the background would otherwise be blamed for all that the person writes in this turn.
            Outcome::Running if names_a_place => continue,
            Outcome::Succeeded | Outcome::Unknown => Ending::Succeeded,
            Outcome::Refused => Ending::Unreported,
            Outcome::Failed | Outcome::Interrupted | Outcome::Running => Ending::Failed,
        };
        for watch in observer.close(*call, ending)? {
            ledger.approve(root, watch, episode)?;
        }
    }
    ledger.save()?;
    let is_due = !ledger.state.approvals.is_empty();
    drop(ledger);
    if is_due { accept_approved(store) } else { Ok(()) }
}

/// The agent wants to stop: puts its edits back and to the gate, and then lets the checkers have their say.
/// What the gate has not decided in a third of the time to the `deadline` is finished in the background.
pub fn stop(
    live: &Live,
    mut run: Run,
    mut complaints: Vec<Complaint>,
    deadline: SystemTime,
) -> Result<Stopping> {
    let (store, in_force) = (live.store(), run.in_force().clone());
    let until = Instant::now() + deadline.duration_since(SystemTime::now()).unwrap_or_default() / 3;
    news(store)?.into_iter().for_each(|news| run.tell_user(news));
    let ledger = if run.mode() == Mode::Enforce { Ledger::open_if_used(store)? } else { None };
    let edits = ledger.map(|mut ledger| put_back(&mut ledger, store, &in_force.roster, run.name()));
    let edits = edits.transpose()?.unwrap_or_default();
    if edits.is_empty() {
        return Ok(run.stop(complaints)?);
    }
    // The gate takes a while, in which the session's other hooks must not wait.
    let (name, mode, running) = (run.name().to_owned(), run.mode(), run.as_it_stands()?);
    drop(run);
    let gate = Gate::start(store, edits.iter().map(|edit| edit.submission.clone()).collect(), running)?;
    let verdicts: Vec<_> = edits.iter().map(|_| gate.next_by(until)).collect();
    drop(gate);
    let mut run = live.join(&name, mode, || None)?;
    for (edit, verdict) in edits.iter().zip(verdicts) {
        let verdict = verdict.unwrap_or_else(Verdict::unfinished);
        run.tell_user(edit.for_user(&verdict));
        let module = edit.submission.name.clone();
        complaints.extend(edit.for_agent(&verdict).map(|message| Complaint { module, message }));
    }
    let stopping = run.stop(complaints);
    drop(run);
    background::resume(&Ledger::open(store)?, store, &in_force.settings);
    Ok(stopping?)
}

/// Call when a session ends. Hosts leave no time for the gate then, so an edit is weighed in the background.
pub fn end(run: &Run) -> Result<()> {
    let (store, in_force) = (run.store(), run.in_force());
    if run.mode() == Mode::Enforce
        && let Some(mut ledger) = Ledger::open_if_used(store)?
        && !put_back(&mut ledger, store, &in_force.roster, run.name())?.is_empty()
    {
        background::resume(&ledger, store, &in_force.settings);
    }
    Ok(())
}
