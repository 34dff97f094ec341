//! What a session's events do: the work tree is noted when a turn begins, and checked when the agent stops.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sprag_gate::heal::Course;
use sprag_live::{Complaint, Live, Mode, Run};
use sprag_model::{Call, Digest};

use super::check::Verdict;
use super::job::{self, Turn};
use super::tree::Archive;
use super::writers::{Writer, Writers, Writes};
use super::{listed, pulled};
use crate::explain;

const NOTE: &str = "suites";
const GREEN_NOTE: &str = "suites-green";
const POLL: Duration = Duration::from_millis(20);

#[derive(Default, Serialize, Deserialize)]
struct Note {
    start: Option<Start>,
    /// The tree of this turn's last check, unless that one has to be repeated.
    checked: Option<Digest>,
    /// The jobs whose verdicts have not been told.
    jobs: Vec<Digest>,
    /// The lost tests of which the agent has been told in this turn.
    told: BTreeSet<String>,
    /// For each suite whose edit this turn's last check held, what the user is told at each of its stops.
    held: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
struct Start {
    tree: Digest,
    time: SystemTime,
    accepted: BTreeMap<String, u64>,
}

/// Whether every test passed at a recorded session's last check, given its notes. None if it had none.
pub fn passed(notes: &BTreeMap<String, serde_json::Value>) -> Option<bool> {
    Some(notes.get(Course::SUITES_NOTE)?.as_bool()? && notes.get(GREEN_NOTE)?.as_bool()?)
}

/// The work tree, if it has suites to check. None is checked in shadow mode or during a pause.
fn watched(run: &Run) -> Result<Option<PathBuf>> {
    if run.in_force().roster.suites.is_empty() || run.mode() != Mode::Enforce {
        return Ok(None);
    }
    Ok(run.root()?.and_then(|root| root.canonicalize().ok()))
}

/// Runs `step` on the run's note. A failure to read or keep the work tree must not stop the agent's work, so
/// the user is told instead.
fn with_note(
    run: &mut Run,
    step: impl FnOnce(&mut Run, &mut Note, &Archive, PathBuf) -> Result<()>,
) -> Result<()> {
    let Some(root) = watched(run)? else { return Ok(()) };
    let (mut note, archive): (Note, _) = (run.note(NOTE)?.unwrap_or_default(), Archive::of(run.store()));
    if let Err(error) = archive.hold().map_err(Into::into).and_then(|()| step(run, &mut note, &archive, root))
    {
        run.tell_user(format!("the tests are not checked in this turn: {}", explain(&error)));
        run.set_note(Course::SUITES_NOTE, &false)?;
    }
    Ok(run.set_note(NOTE, &note)?)
}

/// Call before each of the agent's calls is judged.
pub fn hear_call(run: &mut Run, call: &Call) -> Result<()> {
    begin_turn(run)?;
    let Some(root) = watched(run)? else { return Ok(()) };
    let writes = Writes::of(call, &root);
    if !writes.is_empty() {
        at_call(run, &root, true, |writer| writer.open(&call.id, writes))?;
    }
    Ok(())
}

/// Call when a call has reported, or was denied.
pub fn end_call(run: &Run, call: &str) -> Result<()> {
    watched(run)?.map_or(Ok(()), |root| at_call(run, &root, false, |writer| writer.close(|id| id == call)))
}

/// A failure must not block the call. The next look then lays more to this session, or tells the user.
fn at_call(run: &Run, root: &Path, is_opening: bool, change: impl FnOnce(&mut Writer)) -> Result<()> {
    let Some(Start { tree, time, .. }) = run.note::<Note>(NOTE)?.unwrap_or_default().start else {
        return Ok(());
    };
    let archive = Archive::of(run.store());
    _ = Writers::open(&archive, root, run.name()).and_then(|mut writers| {
        let is_shared = writers.have_others_called();
        match writers.own(time) {
            Some(writer) if !is_opening && !writer.has_open_calls() => return Ok(()),
            Some(writer) if !is_shared && !writer.is_stopped => change(writer),
            None if !is_opening => return Ok(()),
            _ => change(writers.join(time, tree)?.1),
        }
        writers.save()
    });
    Ok(())
}

/// Notes the work tree. It does nothing once a turn is under way.
pub fn begin_turn(run: &mut Run) -> Result<()> {
    if run.is_working() {
        return Ok(());
    }
    with_note(run, |run, note, archive, root| {
        *note = Note { jobs: std::mem::take(&mut note.jobs), ..Note::default() };
        let accepted =
            run.in_force().roster.suites.iter().map(|(name, suite)| (name.clone(), suite.since)).collect();
        let (time, mut writers) = (SystemTime::now(), Writers::open(archive, &root, run.name())?);
        let tree = writers.look()?;
        writers.enter(time, tree, tree)?;
        note.start = Some(Start { time, tree, accepted });
        writers.save()
    })
}

/// Call before a user's message is recorded. A turn that was interrupted goes on from its start, but what
/// has changed since the agent was last heard is the user's work.
pub fn hear_user(run: &mut Run) -> Result<()> {
    if !run.is_working() {
        return begin_turn(run);
    }
    with_note(run, |run, note, archive, root| {
        let Some(start) = &note.start else { return Ok(()) };
        let mut writers = Writers::open(archive, &root, run.name())?;
        let (_, writer) = writers.join(start.time, start.tree)?;
        writer.undone.retain(|path, _| !pulled::is_users_edit(&root, path, run.last_heard()));
        writer.rest(false);
        writers.save()
    })
}

/// Starts a check, unless the turn has changed nothing since its start or since its last check.
fn start_check(run: &mut Run, awaited_until: SystemTime) -> Result<()> {
    with_note(run, |run, note, archive, root| {
        let Some(Start { tree, time, accepted }) = &note.start else { return Ok(()) };
        let mut writers = Writers::open(archive, &root, run.name())?;
        let (now, writer) = writers.join(*time, *tree)?;
        writer.rest(true);
        if note.checked.map_or(writer.undone.is_empty(), |checked| checked == now) {
            return writers.save();
        }
        let (mut start, is_shared) = (writer.start(archive.tree(now)?), writer.is_shared);
        writers.save()?;
        pulled::add_pulled(
            archive,
            &mut start,
            &root,
            time.duration_since(SystemTime::UNIX_EPOCH)?.as_secs(),
        );
        let (episode, start, hidden) =
            (run.name().to_owned(), archive.put_tree(&start)?, sprag_confine::hidden_from_agent());
        let turn =
            Turn { episode, root, start, now, accepted: accepted.clone(), hidden, is_shared, awaited_until };
        note.jobs.push(turn.start(archive)?);
        note.checked = Some(now);
        Ok(())
    })
}

/// The agent wants to stop. Returns what to send it back with, as far as that is known in half of the time
/// up to the hook's `deadline`. The other half is for the gate and the checkers.
pub fn stop<'a>(live: &'a Live, mut run: Run<'a>, deadline: SystemTime) -> Result<(Run<'a>, Vec<Complaint>)> {
    let until = deadline - deadline.duration_since(SystemTime::now()).unwrap_or_default() / 2;
    start_check(&mut run, until)?;
    let jobs = |run: &Run| anyhow::Ok(run.note::<Note>(NOTE)?.unwrap_or_default().jobs);
    let awaited = jobs(&run)?;
    if awaited.is_empty() {
        // The stop at which the edit was held sent the agent back, and the user may have been away.
        let held = run.note::<Note>(NOTE)?.unwrap_or_default().held;
        held.into_values().for_each(|notice| run.tell_user(notice));
        return Ok((run, Vec::new()));
    }
    // The session's other hooks must not wait meanwhile.
    let (name, mode, archive) = (run.name().to_owned(), run.mode(), Archive::of(live.store()));
    run.save()?;
    drop(run);
    while SystemTime::now() < until && awaited.iter().any(|job| job::verdicts(&archive, *job).is_none()) {
        std::thread::sleep(POLL);
    }
    let mut run = live.join(&name, mode, || None)?;
    let complaints = collect(&mut run)?;
    if !jobs(&run)?.is_empty() {
        run.set_note(Course::SUITES_NOTE, &false)?;
        run.tell_user("the tests are still running. A failure will be reported at the next event, and in `sprag review`.");
    }
    Ok((run, complaints))
}

/// The session is over. A turn that it cut short is checked all the same, for `sprag review`.
pub fn end(run: &mut Run) -> Result<()> {
    if run.is_working() {
        start_check(run, SystemTime::now())?;
    }
    with_note(run, |run, _, archive, root| {
        let mut writers = Writers::open(archive, &root, run.name())?;
        writers.leave();
        writers.save()
    })
}

/// Tells the agent and the user of the checks that have ended since the agent was let stop.
pub fn report_late(run: &mut Run) -> Result<()> {
    for complaint in collect(run)? {
        let headline = complaint.message.lines().next().unwrap_or_default();
        run.tell_user(format!(
            "{}: after an earlier turn had ended, the agent was told: {headline}",
            complaint.module
        ));
        crate::hook::tell_agent(run, format!("Sprag has finished checking your last turn. {complaint}"))?;
    }
    Ok(())
}

/// What to tell the agent of the checks that have ended since the last call.
fn collect(run: &mut Run) -> Result<Vec<Complaint>> {
    let mut complaints = Vec::new();
    if run.note::<Note>(NOTE)?.is_none_or(|note| note.jobs.is_empty()) {
        return Ok(complaints);
    }
    with_note(run, |run, note, archive, _| {
        while let Some(verdicts) = note.jobs.first().and_then(|job| job::verdicts(archive, *job)) {
            note.jobs.remove(0);
            let verdicts = verdicts?;
            run.set_note(
                Course::SUITES_NOTE,
                &verdicts.values().all(|verdict| matches!(verdict, Verdict::Passed { .. })),
            )?;
            let is_green = |verdict: &Verdict| matches!(verdict, Verdict::Passed { is_green: true });
            run.set_note(GREEN_NOTE, &verdicts.values().all(is_green))?;
            for (module, verdict) in verdicts {
                let message =
                    tell(run, note, &module, verdict).map(|message| run.in_force().redacted(message));
                complaints.extend(message.map(|message| Complaint { module, message }));
            }
        }
        Ok(())
    })?;
    run.save()?;
    Ok(complaints)
}

/// Tells the user what is theirs to know, and returns what is the agent's.
fn tell(run: &mut Run, note: &mut Note, suite: &str, verdict: Verdict) -> Option<String> {
    note.held.remove(suite);
    match verdict {
        Verdict::Passed { .. } => None,
        Verdict::Unchecked { cause } => {
            run.tell_user(format!("{suite}: the tests could not be run: {cause}"));
            None
        }
        Verdict::Broken { tests, output } => {
            // The agent may mend them in a file that git ignores, such as by installing a package.
            note.checked = None;
            Some(format!(
                "these tests fail, and did not when the turn began: {}. Mend them.\n{output}",
                listed(&tests)
            ))
        }
        Verdict::Lost { tests, version } => {
            let (named, known) = (listed(&tests), note.told.len());
            let notice = format!(
                "{suite}: the old tests no longer pass, and the changed ones do not show it: {named}. No file was \
                 put back. The edit waits in `sprag review` as {suite}@{}.",
                version.short()
            );
            run.tell_user(&notice);
            note.held.insert(suite.to_owned(), run.in_force().redacted(notice));
            note.told.extend(tests.iter().map(|test| format!("{suite} {test}")));
            (note.told.len() > known).then(|| {
                format!(
                    "these tests, as they were before they were changed, fail or no longer run on your code: {named}. \
                     Mend the code, or say why the tests had to change. Your edit stays on disk, and waits for the \
                     user's review."
                )
            })
        }
    }
}
