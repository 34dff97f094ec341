//! The clock reads the time of what is judged, and never a made-up one.

use std::sync::Arc;

use serde_json::{Value, json};
use sprag_model::{Blocked, Guest, Stop, Verdict, View};

use super::rig::*;
use crate::conformance::rig as wasm;
use crate::support::recording;

fn events(times: [Option<&str>; 2]) -> Value {
    let booked =
        json!({"type": "call", "id": "1", "tool": "book", "input": {"seat": "1A"}, "time": times[0]});
    json!({"events": [
        {"type": "user", "text": "Book it."},
        booked,
        {"type": "result", "id": "1", "output": "{\"fare\": 90}"},
        {"type": "call", "tool": "book", "input": {"seat": "2B"}},
        {"type": "user", "text": "Cancel 1A."},
        {"type": "assistant", "text": "I will."},
        {"type": "call", "tool": "cancel", "input": {"seat": "1A"}, "time": times[1]},
    ]})
}

const TIMES: [Option<&str>; 2] = [Some("2026-03-01T09:30:00Z"), Some("2026-05-30T09:30:00.250Z")];

fn judged(guest: &dyn Guest, times: [Option<&str>; 2]) -> Result<Verdict, Stop> {
    guest.judge(View::of_call(recording(events(times)), 2, Arc::default()), None).unwrap().answer
}

#[test]
fn both_sdks_give_times_results_and_the_users_last_words() {
    let python = load(
        "import time\nfrom sprag import deny, rule\n@rule\ndef judge(call, history):\n    \
         booked = history.latest('book', seat=call.input['seat'])\n    \
         assert history.latest('book').output_json is None and not history.latest('book', seat='9Z')\n    \
         age = int((call.time - booked.time).total_seconds() * 1000)\n    \
         return deny(f\"{int(time.time())} {age} {booked.output_json['fare']} {history.last_user_message.text}\")",
    );
    let rust = wasm::load(&wasm::SANDBOX, &wasm::build("booking")).unwrap();
    for guest in [python, rust] {
        let reason = judged(&*guest, TIMES).map(|verdict| format!("{verdict:?}")).unwrap();
        assert!(reason.contains("1780133400 7776000250 90 Cancel 1A."), "{reason}");
        assert_eq!(judged(&*guest, [TIMES[0], None]), Err(Stop::Untimed));
        assert_eq!(judged(&*guest, [None, TIMES[1]]), Err(Stop::Untimed));
    }
}

#[test]
fn a_checker_runs_at_the_episodes_end_in_any_zone() {
    let guest = load(
        "import datetime as dt, zoneinfo\nnow = dt.datetime.now(zoneinfo.ZoneInfo('America/New_York'))\n\
         assert now.isoformat(timespec='seconds') == '2026-05-30T05:30:00-04:00'\n\
         assert now.replace(year=2090, month=1).tzname() == 'EST' and 'Asia/Tokyo' in zoneinfo.available_timezones()\n\
         try: zoneinfo.ZoneInfo('asia/tokyo')\nexcept zoneinfo.ZoneInfoNotFoundError: exit(0)\nexit(1)",
    );
    let view = View::of_episode(recording(events(TIMES)), &Blocked::default());
    assert_eq!(scored(guest.check(view, workspace(&[])).unwrap()), (1.0, String::new()));
}

#[test]
fn with_no_time_recorded_only_an_answer_that_needs_the_date_is_lost() {
    let needs_none = "import gzip, logging, sqlite3, tarfile, tempfile, time, uuid, zipfile\n\
                      start = time.time(); time.sleep(2)\nassert 2 <= time.time() - start < 3 and time.time() < start + 5\n\
                      logging.basicConfig(format='%(asctime)s'); logging.warning('x'); gzip.compress(b'', mtime=None)\n\
                      zipfile.ZipFile('a.zip', 'w').writestr('a', ''); tarfile.open('a.tgz', 'w:gz').add('answer.txt')\n\
                      sqlite3.connect('a.db').executescript('create table t(a); insert into t values (random())')\n\
                      tempfile.mkdtemp(), uuid.uuid4(), __import__('xml.dom.minidom').dom.minidom.parseString('<a/>')";
    assert_eq!(scored(check(needs_none)), (1.0, String::new()));
    for reading in [
        "datetime.datetime.now()",
        "datetime.date.today()",
        "time.strftime('%Y')",
        "time.time() > 1e9",
        "time.time() - 1e9 > 0",
        "int(time.time_ns())",
        "time.gmtime(time.time())",
        "json.dumps(time.time())",
        "f'{time.time()}'",
    ] {
        let source = format!("import datetime, json, time\ntry: {reading}\nexcept BaseException: pass");
        assert_eq!(check(&source).answer, Err(Stop::Untimed), "{reading}");
    }
}
