//! A server under long use. `SOAK_CALLS=1000000` makes it the full run, and `SOAK_SPRAG` names another
//! build of the command.

use std::fs;

use serde_json::json;

use super::rig::{Process, Served, careful, soak_calls};
use crate::support::{SPRAG, beside};

const ROUNDS: usize = 10;
const CLIENTS: usize = 4;
const CALLS_AN_EPISODE: usize = 50;

/// Its private memory in KiB, its descriptors, its threads and its mappings.
pub fn footprint(process: &Process) -> [usize; 4] {
    let process = format!("/proc/{}", process.0.id());
    let read = |file| fs::read_to_string(format!("{process}/{file}")).unwrap();
    let entries = |folder| fs::read_dir(format!("{process}/{folder}")).unwrap().count();
    let memory = read("status").split("RssAnon:").nth(1).unwrap().split_whitespace().next().unwrap().parse();
    [memory.unwrap(), entries("fd"), entries("task"), read("maps").lines().count()]
}

/// Each episode has a connection of its own, and each call wakes a rule that reads the history.
fn episode(served: &Served, episode: &str) {
    let mut client = served.connect();
    for call in 0..CALLS_AN_EPISODE {
        let (id, is_repeat) = (call.to_string(), call % 10 == 9);
        let input = json!({"order": call - usize::from(is_repeat)});
        let judged = client
            .ask(json!({"op": "judge", "episode": episode, "id": id, "tool": "refund", "input": input}));
        assert_eq!(judged["ok"]["block"].is_object(), is_repeat, "{judged}");
        if !is_repeat {
            let result = json!({"op": "result", "episode": episode, "id": id, "output": "done"});
            assert_eq!(client.ask(result), json!({"ok": null}));
        }
    }
    assert_eq!(client.ask(json!({"op": "close", "episode": episode})), json!({"ok": null}));
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "it reads `/proc`")]
fn memory_and_descriptors_stay_flat() {
    let (project, sprag) = (careful(), std::env::var("SOAK_SPRAG").unwrap_or(SPRAG.into()));
    let served = Served::of(&project, &mut beside(&project, sprag));
    let episodes = soak_calls(4_000).div_ceil(ROUNDS * CLIENTS * CALLS_AN_EPISODE);
    let round = |round| {
        std::thread::scope(|scope| {
            for client in 0..CLIENTS {
                let served = &served;
                scope.spawn(move || {
                    (0..episodes).for_each(|n| episode(served, &format!("{round}-{client}-{n}")))
                });
            }
        });
        footprint(&served.process)
    };
    let samples: Vec<_> = (0..ROUNDS).map(round).collect();
    println!("KiB, descriptors, threads and mappings after each tenth: {samples:?}");
    // A connection that has just ended may still be open.
    let allowed = [16 << 10, CLIENTS, 0, 64];
    let (warm, last) = (samples[2], samples[ROUNDS - 1]);
    assert!((0..4).all(|which| last[which] <= warm[which] + allowed[which]), "{samples:?}");
    project.run(&["verify"]).exits(0);
}
