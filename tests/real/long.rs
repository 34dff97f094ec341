//! A server keeps the parsed history of a long episode, which must never differ from the journal.

use fastrand::Rng;
use serde_json::json;

use crate::live::agent::project_with;
use crate::serve::rig::Process;

#[test]
fn two_servers_that_share_a_long_episode_show_rules_what_replay_does() {
    let project = project_with(&["counts-history"]);
    let mut servers = [(); 2].map(|()| Process::start(&mut project.command(&["serve", "--stdio"])));
    servers.iter_mut().for_each(|(_, lines)| _ = lines.ask(json!({"op": "hello", "version": 1})));
    let (mut random, mut live) = (Rng::with_seed(21), Vec::new());
    for number in 0..400 {
        // Now and then a tool is new, and once the episode is filed and resumed.
        let tool =
            ["Bash".to_owned(), format!("tool{}", random.u32(0..=number / 40))][random.usize(0..2)].clone();
        let (lines, id) = (&mut servers[usize::from(random.u8(0..8) == 0)].1, number.to_string());
        let input = json!({"command": format!("program{number}")});
        let request =
            json!({"op": "judge", "episode": "e", "id": id, "tool": tool, "input": input, "can_ask": true});
        live.push(lines.ask(request)["ok"]["block"]["reason"].take());
        lines.ask(json!({"op": "result", "episode": "e", "id": id, "output": "", "failed": random.bool()}));
        if number % 200 == 199 {
            lines.ask(json!({"op": "close", "episode": "e"}));
        }
    }
    let replayed = project.json(&["why", "e"], 0)["calls"].take();
    let reasons = replayed.as_array().unwrap().iter().map(|call| call["rules"][0]["reason"].clone());
    assert_eq!(reasons.collect::<Vec<_>>(), live);
}
