use std::fs::{self, File};
use std::sync::Arc;

use serde_json::json;
use sprag_model::{
    Annotations, Blobs, Call, CallResult, Digest, Guest, HostError, Kind, LoadError, Loader, Manifest, Mark,
    Module, Ran, Role, Runtime, Score, Status, Verdict, View, Workspace,
};
use sprag_store::{ActiveSet, Actor, Change, Store};
use tempfile::TempDir;

use crate::journal::Journal;
use crate::{Asking, Live, Mode, Run, SelfProtection, Ticket, file_finished, file_running, running};

/// Lets three calls go ahead in an episode.
struct ThreeAtMost;

impl Guest for ThreeAtMost {
    fn describe(&self) -> Result<Ran<Manifest>, HostError> {
        Ok(Ok(Manifest::of(Kind::Rule)).into())
    }

    fn judge(&self, view: View, _: Option<Arc<dyn Workspace>>) -> Result<Ran<Verdict>, HostError> {
        let let_through = (0..view.calls()).filter(|&call| view.call(call).unwrap().status != Status::Denied);
        Ok(Ok(if let_through.count() < 3 { Verdict::Allow } else { Verdict::Deny("enough".into()) }).into())
    }

    fn check(&self, _: View, _: Option<Arc<dyn Workspace>>) -> Result<Ran<Score>, HostError> {
        Err(HostError::new("it is a rule"))
    }
}

impl Loader for ThreeAtMost {
    fn load(&self, _: Digest, _: Runtime, _: Arc<dyn Blobs>) -> Result<Arc<dyn Guest>, LoadError> {
        Ok(Arc::new(Self))
    }

    fn fingerprint(&self) -> Digest {
        Digest::default()
    }
}

fn fixture() -> (TempDir, Store, Live) {
    let home = tempfile::tempdir().unwrap();
    let store = Store::create(&home.path().join("store"), "00").unwrap();
    let live = Live::new(store.folder().to_owned(), SelfProtection::default(), |_| Ok(Arc::new(ThreeAtMost)));
    (home, store, live)
}

fn activate(store: &Store) {
    let (name, manifest) = ("three".to_owned(), Manifest::of(Kind::Rule));
    let rule = Module::new(name, Digest::default(), Runtime::Wasm, manifest);
    let mut writing = store.write().unwrap();
    writing.activate(ActiveSet { modules: vec![rule] }, None).unwrap();
    writing.commit(Actor::Operator, Change::Rollback { to: 1 }).unwrap();
}

fn join(live: &Live) -> Run<'_> {
    live.join("test/run", Mode::Enforce, || None).unwrap()
}

fn passes(live: &Live, id: usize) -> bool {
    let call = Call { id: id.to_string(), tool: "send".into(), input: json!({"n": id}), ..Call::default() };
    join(live).judge(call, Asking::Possible).unwrap().is_none()
}

#[test]
fn a_ticket_tells_whether_its_call_was_recorded() {
    let (home, store, live) = fixture();
    activate(&store);
    let path = home.path().join("ticket");
    let handed = || (Ticket::issue(&path, &()).unwrap(), Arc::new(Ticket::take::<()>(&path).unwrap().0));
    let judge = |ticket| {
        let mut run = join(&live);
        run.judges_for(ticket);
        run.judge(Call { tool: "send".into(), input: json!({}), ..Call::default() }, Asking::Possible)
    };
    for is_blocked in [false, false, false, true] {
        let (issued, taken) = handed();
        judge(taken).unwrap();
        issued.withdraw().unwrap();
        assert_eq!(join(&live).verdict_for(&issued).unwrap().unwrap().is_some(), is_blocked);
    }
    let (issued, taken) = handed();
    issued.withdraw().unwrap();
    assert!(judge(taken).is_err());
    assert_eq!(join(&live).verdict_for(&issued).unwrap(), None);

    // The process dies between the stamp and the step, and another call takes the place.
    let (issued, taken) = handed();
    taken.stamp(4, sprag_model::Time::from_unix_millis(1)).unwrap();
    issued.withdraw().unwrap();
    assert_eq!(join(&live).verdict_for(&issued).unwrap(), None);
    passes(&live, 4);
    assert_eq!(join(&live).verdict_for(&issued).unwrap(), None);
    assert_eq!(join(&live).recording().unwrap().calls(), 5);
}

#[test]
fn threads_take_turns_and_see_calls_in_flight() {
    let (_home, store, live) = fixture();
    activate(&store);
    let live = &live;
    let passed = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..32).map(|id| scope.spawn(move || passes(live, id))).collect();
        threads.into_iter().map(|thread| usize::from(thread.join().unwrap())).sum::<usize>()
    });
    assert_eq!((passed, running(store.folder()).unwrap()[0].calls), (3, 32));
}

#[test]
fn a_promotion_holds_from_the_next_call_even_while_the_store_is_held() {
    let (_home, store, live) = fixture();
    assert!((0..4).all(|id| passes(&live, id)));
    activate(&store);
    let _held = store.write().unwrap();
    assert!(!passes(&live, 4));
}

#[test]
fn a_ledger_cut_anywhere_keeps_its_whole_steps_and_goes_on() {
    let (_home, store, live) = fixture();
    let ledger = Journal::path(store.folder(), "test/run");
    let step = |id| {
        passes(&live, id);
        fs::metadata(&ledger).unwrap().len() as usize
    };
    let (ends, whole): (Vec<_>, _) = ((0..3).map(step).collect(), fs::read(&ledger).unwrap());
    for cut in (0..whole.len()).rev() {
        fs::write(&ledger, &whole[..cut]).unwrap();
        let kept = ends.iter().filter(|&&end| end <= cut).count();
        passes(&live, 9);
        let episode = join(&live).recording().unwrap().unpack().unwrap();
        let inputs: Vec<_> = episode.calls().map(|call| call.input["n"].as_u64().unwrap() as usize).collect();
        assert_eq!(inputs, (0..kept).chain([9]).collect::<Vec<_>>(), "cut at {cut}");
    }
}

#[test]
fn a_silent_run_is_filed_and_grows_when_it_resumes() {
    let (_home, store, live) = fixture();
    activate(&store);
    assert!((0..3).all(|id| passes(&live, id)));
    let mut run = join(&live);
    run.set_note("spent", &7).and_then(|()| run.save()).unwrap();
    drop(run);
    file_finished(&store).unwrap();
    assert_eq!(store.totals().unwrap().total, 0);

    let ledger = File::open(Journal::path(store.folder(), "test/run")).unwrap();
    ledger.set_modified(std::time::UNIX_EPOCH).unwrap();
    file_finished(&store).unwrap();
    assert_eq!((store.totals().unwrap().calls, running(store.folder()).unwrap().len()), (3, 0));

    assert!(join(&live).result(CallResult { id: "2".into(), ..CallResult::default() }).unwrap());
    join(&live).message(Role::User, "again".into()).unwrap();
    assert!(!passes(&live, 3));
    assert_eq!(join(&live).note("spent").unwrap(), Some(7));
    join(&live).close().unwrap();
    let totals = store.totals().unwrap();
    assert_eq!((totals.total, totals.calls), (1, 4));
}

#[test]
fn a_summary_gives_what_the_ledger_gives_and_a_wrong_one_is_passed_over() {
    let (_home, store, live) = fixture();
    let ledger = Journal::path(store.folder(), "test/run");
    let summary = ledger.with_extension("summary");
    let answer = |id: usize| join(&live).result(CallResult { id: id.to_string(), ..CallResult::default() });
    let calls = || join(&live).recording().unwrap().calls();
    (0..100).for_each(|id| assert!(passes(&live, id)));
    let (early, cut) = (fs::read(&summary).unwrap(), fs::read(&ledger).unwrap());
    (100..300).for_each(|id| assert!(passes(&live, id) && answer(id - 99).unwrap()));
    let late = fs::read(&summary).unwrap();
    for (bytes, unanswered) in [(&late[..], 0), (&early, 250), (&late[..late.len() / 2], 251), (b"", 252)] {
        fs::write(&summary, bytes).unwrap();
        assert_eq!((calls(), answer(7).unwrap(), answer(unanswered).unwrap()), (300, false, true));
    }

    fs::write(&summary, &late).unwrap();
    for index in [&b""[..], &[1; 100_000]] {
        fs::write(ledger.with_extension("index"), index).unwrap();
        assert_eq!([calls(), calls()], [300; 2]);
    }

    // The ledger falls behind its summary, as in a power cut, and then grows past it in another way.
    fs::write(&ledger, cut).unwrap();
    fs::write(&summary, &late).unwrap();
    assert_eq!(calls(), 100);
    (1000..1500).for_each(|id| assert!(passes(&live, id)));
    fs::write(&summary, &late).unwrap();
    assert_eq!((calls(), answer(7).unwrap()), (600, true));
}

#[test]
fn closing_a_run_files_it_without_looking_at_the_others() {
    let (_home, store, live) = fixture();
    let spoken = |name| {
        let mut run = live.join(name, Mode::Enforce, || None).unwrap();
        run.message(Role::User, "Work.".into()).map(|()| run).unwrap()
    };
    spoken("first").close().unwrap();
    spoken("resting").stop(Vec::new()).unwrap();
    *live.swept.lock().unwrap() = Some(std::time::Instant::now() + std::time::Duration::from_secs(3600));
    spoken("second").close().unwrap();
    assert_eq!(store.totals().unwrap().total, 2);
    *live.swept.lock().unwrap() = None;
    spoken("third").close().unwrap();
    assert_eq!(store.totals().unwrap().total, 4);
}

#[test]
fn a_journal_that_is_truncated_while_it_is_read_gives_an_error() {
    let (_home, store, live) = fixture();
    (0..2_000).for_each(|id| assert!(passes(&live, id)));
    let recording = join(&live).recording().unwrap();
    fs::write(Journal::path(store.folder(), "test/run").with_extension("text"), "").unwrap();
    assert!(recording.call(1_999).input().unwrap_err().to_string().contains("cut short"));
}

#[test]
fn a_running_episode_can_be_filed_and_marked_and_goes_on() {
    let (_home, store, live) = fixture();
    assert!(!file_running(&store, "test/run").unwrap());
    assert!(passes(&live, 0) && file_running(&store, "test/run").unwrap());
    let marked = Annotations { label: None, marks: [(0, Mark::Bad)].into() };
    store.write().unwrap().annotate([("test/run".to_owned(), marked.clone())].into()).unwrap();
    assert!(join(&live).is_working() && passes(&live, 1));
    join(&live).close().unwrap();
    let stored = store.episode("test/run").unwrap();
    assert_eq!((stored.calls, &stored.annotations, store.totals().unwrap().total), (2, &marked, 1));
    assert_eq!(store.run_notes(&stored).unwrap(), Some(Default::default()));
}
