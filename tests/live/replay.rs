//! Replaying a live recording gives the verdicts that were given live.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use serde_json::{Value, json};
use sprag_model::{Episode, Event};
use sprag_store::Store;

use super::agent::{Agent, project_with, promote, verdict};
use crate::support::{Project, shared};

/// The verdict and the words for each call that is not allowed, by its number.
type Blocks = BTreeMap<u64, (String, String)>;

fn note(blocks: &mut Blocks, number: u64, reply: &Value) {
    let (verdict, reason) = verdict(reply);
    blocks.extend((verdict != "allow").then(|| (number, (verdict.to_owned(), reason.to_owned()))));
}

fn replayed(project: &Project, episode: &str) -> Blocks {
    let explanation = project.json(&["why", episode], 0);
    let block = |call: &Value| {
        let rule =
            call["rules"].as_array().unwrap().iter().find(|rule| rule["answer"] == call["verdict"]).unwrap();
        let words = format!("{}: {}", rule["name"].as_str().unwrap(), rule["reason"].as_str().unwrap());
        (call["call"].as_u64().unwrap(), (call["verdict"].as_str().unwrap().to_owned(), words))
    };
    explanation["calls"].as_array().unwrap().iter().map(block).collect()
}

#[test]
fn on_the_200_airline_episodes() {
    let Some(corpus) = shared("tau-bench/gpt-4o-airline.json") else { return };
    let (project, mut episodes) = (Project::new(), Vec::<Episode>::new());
    promote(&project, "benches/rules/w.rs");
    let mut keep = |episode| {
        episodes.push(episode);
        ControlFlow::Continue(())
    };
    sprag_import::discover(&[corpus.into()]).unwrap()[0].read(None, &mut keep).unwrap();
    let mut blocked = 0;
    for (session, episode) in episodes.iter().enumerate() {
        let (agent, mut blocks, mut calls) = (Agent::new(&project, session), Blocks::new(), 0);
        agent.prompt("Help the customer.");
        for event in &episode.events {
            match event {
                Event::Call(call) => {
                    calls += 1;
                    note(&mut blocks, calls, &agent.call(&call.id, &call.tool, call.input.clone()));
                }
                Event::Result(result) => agent.result(&result.id, &result.output, result.failed),
                _ => {}
            }
        }
        agent.stop();
        assert_eq!(replayed(&project, &agent.episode()), blocks, "{}", episode.name);
        blocked += blocks.len();
    }
    let totals = project.json(&["status"], 0)["episodes"].take();
    assert_eq!((&totals["total"], &totals["calls"], blocked), (&json!(200), &json!(1164), 24));
}

/// Parallel calls, repeated ids, secrets, links, changing files, approvals and resumed sessions, at random.
fn improvise(agent: &Agent, random: &mut fastrand::Rng) -> Blocks {
    let (mut blocks, mut calls, mut in_flight) = (Blocks::new(), 0, Vec::new());
    let secret = |random: &mut fastrand::Rng| {
        format!("ghp_{}", (0..36).map(|_| random.alphanumeric()).collect::<String>())
    };
    let link = agent.project.path("link");
    for _ in 0..40 {
        match random.u8(0..12) {
            0 => agent.prompt(&format!("Use {}", secret(random))),
            1 => _ = agent.project.write("notes.txt", secret(random)),
            2 if link.is_symlink() => std::fs::remove_file(&link).unwrap(),
            2 => std::os::unix::fs::symlink(agent.project.home(), &link).unwrap(),
            3 if calls > 0 => _ = agent.end(),
            4..7 if !in_flight.is_empty() => {
                agent.result(
                    in_flight.swap_remove(random.usize(..in_flight.len())),
                    &secret(random),
                    random.bool(),
                );
            }
            _ => {
                let (tool, input) = match random.u8(0..3) {
                    0 => ("send", json!({"token": secret(random)})),
                    1 => ("Write", json!({"file_path": link.join("file")})),
                    _ => {
                        ("Bash", json!({"command": format!("echo {} > link/out; cp a ~/b", secret(random))}))
                    }
                };
                let id = random.u8(0..4);
                calls += 1;
                note(&mut blocks, calls, &agent.call(id, tool, input));
                in_flight.push(id);
            }
        }
    }
    agent.end();
    blocks
}

#[test]
fn on_random_sessions_enforced_and_in_shadow() {
    let project = project_with(&["three-sends", "all-it-sees"]);
    for seed in 0..8 {
        let shadow = seed % 2 == 1;
        let agent =
            Agent { options: Vec::from_iter(shadow.then_some("--shadow")), ..Agent::new(&project, seed) };
        let mut live = improvise(&agent, &mut fastrand::Rng::with_seed(seed));
        if shadow {
            assert_eq!(live, Blocks::new());
            let store = Store::open(&project.store()).unwrap();
            let shadowed = store.shadowed(&store.episode(&agent.episode()).unwrap()).unwrap().into_iter();
            live.extend(
                shadowed
                    .map(|(call, block)| (u64::from(call) + 1, (block.verdict.to_string(), block.message()))),
            );
        }
        assert!(live.len() > 3);
        assert_eq!(replayed(&project, &agent.episode()), live, "seed {seed}");
    }
    project.run(&["verify"]).exits(0);
}
