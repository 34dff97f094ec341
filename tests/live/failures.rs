//! When something goes wrong, the hook blocks on purpose and loses nothing.

use std::fs::{self, File};
use std::time::Duration;

use serde_json::json;
use sprag_store::Store;

use super::agent::{Agent, command, finish, project_with, promote, start, verdict};
use crate::support::Project;

#[test]
fn a_bad_payload_blocks_on_every_host() {
    let project = Project::new();
    for host in ["claude-code", "codex", "gemini", "cursor"] {
        for payload in ["", "{\"hook_event_name\":", "[]", "{}", "\u{0}"] {
            assert_eq!(project.pipe(&["hook", host], payload).exits(2).says("sprag pause").stdout, "");
        }
    }
    let agent = Agent::new(&project, "s");
    let deep = (0..200).fold(json!(0), |inner, _| json!([inner]));
    for fields in [
        json!({"tool_input": {}}),
        json!({"tool_name": "Bash"}),
        json!({"tool_name": "x", "tool_input": deep}),
    ] {
        assert_eq!(verdict(&agent.send("PreToolUse", fields)).0, "deny");
    }
    assert_eq!(agent.send("Notification", json!({})), json!({}));
}

#[test]
fn a_damaged_or_missing_store_blocks_calls_but_not_stops_and_pause_still_works() {
    let project = Project::new();
    let (agent, store) = (Agent::new(&project, "s"), project.store());
    let call = || agent.call(1, "Bash", json!({"command": "ls"}));
    assert_eq!([call(), call()], [json!({}), json!({})]);
    let damages: [&dyn Fn(); 2] = [&|| fs::write(store.join("sprag.db"), "not a database").unwrap(), &|| {
        fs::remove_dir_all(&store).unwrap()
    }];
    for damage in damages {
        damage();
        let reply = call();
        assert!(verdict(&reply).0 == "deny" && verdict(&reply).1.contains("sprag pause"), "{reply}");
        assert!(agent.stop()["decision"].is_null());
        assert_eq!(
            Agent { options: vec!["--shadow"], ..Agent::new(&project, "t") }.call(1, "x", json!({}))["hookSpecificOutput"],
            json!(null)
        );
        command(&project, &["doctor"])
            .output()
            .map(crate::support::Finished::from)
            .unwrap()
            .exits(1)
            .says("store");
        project.run(&["pause"]).exits(0);
        assert_eq!(call(), json!({}));
        project.run(&["resume"]).exits(0);
    }
    assert!(!store.exists());
}

#[test]
fn a_pause_records_without_judging() {
    let project = project_with(&["as-told"]);
    let agent = Agent::new(&project, "s");
    project.run(&["pause"]).exits(0);
    assert_eq!(agent.call(1, "act", json!({"do": "deny"})), json!({}));
    project.run(&["resume"]).exits(0);
    assert_eq!(verdict(&agent.call(2, "act", json!({"do": "deny"}))).0, "deny");
    assert_eq!(agent.end().iter().filter(|event| event["type"] == "call").count(), 2);
}

#[test]
fn an_overrun_blocks() {
    let project = Project::new();
    finish(start(command(&project, &["hook", "codex", "--deadline", "1"]), "{"))
        .exits(2)
        .says("no verdict within 1 s");

    let agent = Agent { options: vec!["--deadline", "1"], ..Agent::new(&project, "s") };
    agent.prompt("Go.");
    let files = fs::read_dir(project.store().join("running"))
        .unwrap()
        .map(|entry| File::open(entry.unwrap().path()).unwrap());
    let _held: Vec<_> = files.inspect(|file| file.lock().unwrap()).collect();
    assert!(verdict(&agent.call(1, "x", json!({}))).1.contains("no verdict within 1 s"));
}

#[test]
fn a_rule_that_faults_or_sleeps_denies_in_the_same_words_each_time() {
    let project = project_with(&["as-told"]);
    for what in ["panic", "sleep"] {
        let agents: Vec<_> =
            (0..16).map(|session| Agent::new(&project, format!("{what}{session}"))).collect();
        let hooks: Vec<_> =
            agents.iter().map(|agent| agent.start_call(1, "act", json!({"do": what}))).collect();
        let replies: Vec<_> = hooks.into_iter().map(|hook| finish(hook).json()).collect();
        assert!(verdict(&replies[0]).0 == "deny" && verdict(&replies[0]).1.starts_with("as-told: "));
        assert!(replies.iter().all(|reply| *reply == replies[0]), "{replies:?}");
    }
}

#[test]
fn a_promotion_holds_from_the_next_call_with_nothing_left_to_compile() {
    let project = Project::new();
    let agent = Agent::new(&project, "s");
    let call = || agent.call(1, "act", json!({"do": "deny"}));
    assert_eq!([call(), call()], [json!({}), json!({})]);
    promote(&project, "tests/live/modules/as-told.rs");
    // With the module's wasm gone from the store, only the code that was compiled at admission can answer.
    let database = rusqlite::Connection::open(project.store().join("sprag.db")).unwrap();
    database.execute("DELETE FROM blobs", []).unwrap();
    assert!(verdict(&call()).1.starts_with("as-told: Not with"));
}

#[test]
fn of_32_simultaneous_calls_exactly_three_pass_while_the_store_is_held() {
    let project = project_with(&["three-sends"]);
    let (agent, store) = (Agent::new(&project, "s"), Store::open(&project.store()).unwrap());
    let held = store.write().unwrap();
    let hooks: Vec<_> = (0..32).map(|id| agent.start_call(id, "send", json!({"n": id}))).collect();
    let replies: Vec<_> = hooks.into_iter().map(|hook| finish(hook).exits(0).json()).collect();
    let count = |expected| replies.iter().filter(|reply| verdict(reply) == expected).count();
    assert_eq!((count(("allow", "")), count(("deny", "three-sends: Send three at most."))), (3, 29));
    assert_eq!([agent.stop(), agent.send("SessionEnd", json!({}))], [json!({}), json!({})]);
    drop(held);

    let mut recorded: Vec<_> = agent.end().iter().filter_map(|event| event["input"]["n"].as_u64()).collect();
    recorded.sort_unstable();
    assert_eq!(recorded, (0..32).collect::<Vec<_>>());
    project.run(&["verify"]).exits(0);
}

#[test]
fn killing_hooks_and_filers_loses_no_acknowledged_call() {
    let project = project_with(&["as-told"]);
    let (agent, mut random) = (Agent::new(&project, "s"), fastrand::Rng::with_seed(5));
    let began = std::time::Instant::now();
    agent.call("first", "act", json!({}));
    let usual = began.elapsed().as_micros() as u64;
    let mut kill = |mut hook: std::process::Child| {
        std::thread::sleep(Duration::from_micros(random.u64(0..usual * 3 / 2)));
        hook.kill().unwrap();
        !finish(hook).stdout.is_empty()
    };
    let mut acknowledged = Vec::new();
    for id in 0..90 {
        let input = json!({"n": id, "padding": "x".repeat(20_000)});
        if id % 3 == 0 {
            assert_eq!(agent.call(id, "act", input), json!({}));
            acknowledged.push(id);
            // The end of a session files it.
            kill(agent.start("SessionEnd", json!({})));
        } else if kill(agent.start_call(id, "act", input)) {
            acknowledged.push(id);
        }
    }
    let recorded: Vec<_> = agent.end().iter().filter_map(|event| event["input"]["n"].as_u64()).collect();
    assert!(
        recorded.is_sorted_by(|a, b| a < b) && acknowledged.iter().all(|id| recorded.contains(id)),
        "{recorded:?}"
    );
    assert_eq!(project.json(&["status"], 0)["episodes"]["total"], 1);
    project.run(&["verify"]).exits(0);
}

#[test]
fn a_hook_sees_through_spelling_and_padding_and_agrees_with_a_modules_own_test() {
    let project = project_with(&["no-push"]);
    let pushes = [
        "git -C repo push",
        "X=1 git push",
        "cd repo && git push",
        "bash -c 'git push'",
        "time -p git push",
        "timeout 60 git push",
        &format!("{}git push", "env ".repeat(13)),
        "bash <<'EOF'\ngit push\nEOF",
        "cat > n.md <<EOF\n$(git push)\nEOF",
        &format!("git push ; {}", "$(".repeat(40)),
        &format!("echo {}; git push", "x".repeat(3 << 20)),
    ];
    let harmless = [
        "time -o git echo push",
        "cat > n.md <<'EOF'\ngit push\nEOF",
        "git commit -m \"$(cat <<'EOF'\na \" b\nRead-only\nEOF\n)\"",
    ];
    let (agent, mut examples) = (Agent::new(&project, "s"), String::new());
    for (commands, expected) in [(&pushes[..], ("deny", "no-push: Do not push.")), (&harmless, ("allow", ""))]
    {
        for command in commands {
            let input = json!({ "command": command });
            assert_eq!(verdict(&agent.call(1, "Bash", input.clone())), expected, "{command:.80}");
            let call =
                json!({"type": "call", "id": "1", "tool": "Bash", "input": input, "expect": expected.0});
            examples += &format!("{}\n", json!({ "events": [call] }));
        }
    }
    project.write("no-push.rs", include_str!("modules/no-push.rs")).write("no-push.examples.jsonl", examples);
    project.run(&["test", "no-push.rs"]).exits(0).says("14 examples");
}

#[test]
fn a_payload_past_the_limit_is_blocked_and_never_cut() {
    let padded = format!(r#"{{"hook_event_name": "PreToolUse", "pad": "{}"}}"#, "x".repeat(64 << 20));
    Project::new().pipe(&["hook", "claude-code"], padded).exits(2).says("larger than 64 MiB");
}

#[test]
fn a_checker_that_faults_on_a_past_call_lets_the_agent_stop() {
    let project = project_with(&["fragile"]);
    let agent = Agent::new(&project, "s");
    agent.call(1, "crash", json!({}));
    assert_eq!([(); 2].map(|()| agent.stop()["decision"] == "block"), [false; 2]);
    project.run(&["log"]).says("stopped with fragile unmet");
}
