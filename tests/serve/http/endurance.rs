//! Many clients, while a rule is promoted and the server is killed. `SOAK_SECONDS=60` makes it the full run.

use std::sync::RwLock;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value, json};
use sprag_model::Event;
use sprag_store::Store;

use super::{AGENT, Connection, Web, call};
use crate::serve::rig::{careful, promote};
use crate::serve::soak::footprint;

const CLIENTS: usize = 64;
const CALLS_AN_EPISODE: usize = 30;

/// How far the test has come.
const PROMOTING: u8 = 1;
const PROMOTED: u8 = 2;
const OVER: u8 = 3;

struct Fleet {
    address: RwLock<String>,
    stage: AtomicU8,
    retries: AtomicUsize,
    calls: AtomicUsize,
}

/// Each call of an episode, by its id: whether it was denied, and else its result.
type Acknowledged = Vec<(String, Option<String>)>;

impl Fleet {
    fn ask(&self, connection: &mut Option<Connection>, op: &str, mut body: Value) -> Value {
        for _ in 0..6_000 {
            let open = connection.take().or_else(|| Connection::to(&self.address.read().unwrap()).ok());
            if let Some(mut open) = open
                && let Ok(response) = open.post(AGENT, op, &body)
            {
                *connection = Some(open);
                return response.value();
            }
            self.retries.fetch_add(usize::from(body.get("retry").is_none()), SeqCst);
            body["retry"] = true.into();
            std::thread::sleep(Duration::from_millis(20));
        }
        panic!("the server did not come back");
    }

    /// Of each three calls, one refunds an order, one repeats that, and one meets the new rule once it is in force.
    fn episode(&self, connection: &mut Option<Connection>, name: &str) -> Acknowledged {
        let mut acknowledged = Vec::new();
        for id in (0..CALLS_AN_EPISODE).take_while(|&id| id == 0 || self.stage.load(SeqCst) < OVER) {
            let (tool, input) = if id % 3 == 2 {
                ("act", json!({"do": "deny"}))
            } else {
                ("refund", json!({"order": id / 3}))
            };
            let before = self.stage.load(SeqCst);
            let is_denied = self.ask(connection, "judge", call(name, id, tool, input))["block"].is_object();
            let is_right = match (id % 3, is_denied) {
                (2, true) => self.stage.load(SeqCst) >= PROMOTING,
                (2, false) => before < PROMOTED,
                (place, _) => is_denied == (place == 1),
            };
            assert!(is_right, "call {id} of {name} got a wrong verdict");
            let output = (!is_denied).then(|| format!("{name}, {id}"));
            if let Some(output) = &output {
                self.ask(
                    connection,
                    "result",
                    json!({"episode": name, "id": id.to_string(), "output": output}),
                );
            }
            acknowledged.push((id.to_string(), output));
            self.calls.fetch_add(1, SeqCst);
        }
        self.ask(connection, "close", json!({"episode": name}));
        acknowledged
    }

    fn client(&self, client: usize) -> Vec<(String, Acknowledged)> {
        let mut connection = None;
        let names =
            (0..).take_while(|_| self.stage.load(SeqCst) < OVER).map(|number| format!("{client}-{number}"));
        names.map(|name| (name.clone(), self.episode(&mut connection, &name))).collect()
    }
}

fn recorded(store: &Store, name: &str) -> Acknowledged {
    let recording = store.recording(&store.episode(name).unwrap(), &store.blobs()).unwrap();
    let episode = recording.unpack().unwrap();
    assert_eq!(
        episode.events.iter().filter(|event| matches!(event, Event::Result(_))).count(),
        episode.calls().count()
    );
    let calls = (0..recording.calls()).map(|index| recording.call(index));
    calls
        .map(|call| {
            (call.id().unwrap().into(), call.output().unwrap().filter(|_| call.ran()).map(Into::into))
        })
        .collect()
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "it reads `/proc`")]
fn no_verdict_is_wrong_and_no_event_is_lost_or_doubled() {
    let seconds = std::env::var("SOAK_SECONDS").map_or(3, |seconds| seconds.parse().unwrap());
    let (project, tenth) = (careful(), Duration::from_secs(seconds) / 10);
    project.run(&["config", "set", "retention", "1000000"]).exits(0);
    let web = Web::start(&project, &[]);
    let fleet = &Fleet {
        address: web.address.clone().into(),
        stage: AtomicU8::new(0),
        retries: AtomicUsize::new(0),
        calls: AtomicUsize::new(0),
    };
    let (episodes, samples) = std::thread::scope(|scope| {
        let clients: Vec<_> = (0..CLIENTS).map(|client| scope.spawn(move || fleet.client(client))).collect();
        std::thread::sleep(2 * tenth);
        fleet.stage.store(PROMOTING, SeqCst);
        promote(&project, "tests/live/modules/as-told.rs");
        fleet.stage.store(PROMOTED, SeqCst);
        std::thread::sleep(2 * tenth);
        // No client may try the old port once another process can have it.
        let mut address = fleet.address.write().unwrap();
        drop(web);
        let web = Web::start(&project, &[]);
        address.clone_from(&web.address);
        drop(address);
        let sample = |_| {
            std::thread::sleep(tenth);
            footprint(&web.process)
        };
        let samples: Vec<_> = (0..6).map(sample).collect();
        fleet.stage.store(OVER, SeqCst);
        (clients.into_iter().flat_map(|client| client.join().unwrap()).collect::<Vec<_>>(), samples)
    });
    let (calls, retries) = (fleet.calls.load(SeqCst), fleet.retries.load(SeqCst));
    println!("{calls} calls in {} episodes, {retries} requests sent again", episodes.len());
    println!("KiB, descriptors, threads and mappings after the restart: {samples:?}");
    assert!(retries > 0 && samples[5][0] <= samples[2][0] + (16 << 10), "{samples:?}");

    project.run(&["verify"]).exits(0);
    let store = Store::open(&project.store()).unwrap();
    for (name, acknowledged) in episodes {
        assert_eq!(recorded(&store, &name), acknowledged, "{name}");
    }
}
