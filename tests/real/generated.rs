//! For generated calls and workspaces with secrets in them, the live verdict is the one on the real input, and
//! replay gives that verdict or none.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{any_file_holds, check, enforce, rule};
use crate::serve::rig::Served;
use crate::support::{Project, episode};

/// A condition on `text` in Python, and the same in Rust.
type Condition = (&'static str, fn(&str) -> bool);

const CONDITIONS: [Condition; 5] = [
    ("re.search('AKIA[0-9A-Z]{16}', text)", |text| text.contains("AKIA")),
    ("re.search(r'ghp_[A-Za-z0-9]{36}\\b', text)", |text| text.contains("ghp_")),
    ("'letmein1' in text", |text| text.contains("letmein1")),
    ("re.search(r'PASSWORD=\\S{1,9}$', text, re.M)", |text| {
        text.lines().any(|line| line.strip_prefix("PASSWORD=").is_some_and(|word| word.len() <= 9))
    }),
    ("'make clean' in text", |text| text.contains("make clean")),
];

/// Two lines. The made-up secrets in them are added to `secrets`.
fn text(random: &mut Rng, secrets: &mut Vec<String>) -> String {
    let mut line = || {
        let (start, secret): (_, String) = match random.u8(0..6) {
            0 => ("key AKIA", (0..16).map(|_| random.uppercase()).collect()),
            1 => ("token ghp_", (0..36).map(|_| random.alphanumeric()).collect()),
            2 => ("PASSWORD=", (0..random.u8(6..14)).map(|_| random.alphanumeric()).chain(['7']).collect()),
            3 => return "PASSWORD=letmein1\n".to_owned(),
            4 => return "make clean\n".to_owned(),
            _ => return "make all\n".to_owned(),
        };
        secrets.push(secret.clone());
        format!("{start}{secret}\n")
    };
    line() + &line()
}

fn on(text: &str, condition: &str) -> String {
    format!("(lambda text: {condition})({text})")
}

#[test]
fn rules_judge_the_real_call_and_replay_agrees_or_cannot_say() {
    let (project, mut random, mut secrets) = (Project::new(), Rng::with_seed(14), Vec::new());
    let source =
        |number: usize| rule(&format!("t{number}"), &on("call.input['text']", CONDITIONS[number].0), "'No.'");
    (0..CONDITIONS.len()).for_each(|number| enforce(&project, &format!("r{number}"), &source(number)));
    let served = Served::start(&project);
    let (mut lines, mut calls, mut expected) = (served.connect(), Vec::new(), Vec::new());
    for id in 0..100 {
        let (number, text) = (id % CONDITIONS.len(), text(&mut random, &mut secrets));
        let (tool, input) = (format!("t{number}"), json!({"text": text}));
        let reply =
            lines.ask(json!({"op": "judge", "episode": "live", "id": "1", "tool": tool, "input": input}));
        assert_eq!(reply["ok"]["block"].is_object(), CONDITIONS[number].1(&text), "{text}: {reply}");
        expected.push(if CONDITIONS[number].1(&text) { "deny" } else { "allow" });
        calls.push((tool, input));
    }
    lines.ask(json!({"op": "close", "episode": "live"}));
    project.import([episode(
        "imported",
        None,
        &Vec::from_iter(calls.iter().map(|(tool, input)| (&**tool, input.clone()))),
    )]);
    assert_eq!(secrets.iter().find(|secret| any_file_holds(&project.store(), secret)), None);

    let replayed = |episode: &str| {
        let mut verdicts = vec![json!("allow"); calls.len()];
        for call in project.json(&["why", episode], 0)["calls"].as_array().unwrap() {
            verdicts[call["call"].as_u64().unwrap() as usize - 1] = call["verdict"].clone();
        }
        verdicts
    };
    assert_eq!(replayed("live"), expected);
    for (id, (verdict, expected)) in replayed("imported").iter().zip(&expected).enumerate() {
        let turns_on_value = matches!(id % CONDITIONS.len(), 2 | 3);
        assert!(
            verdict == expected || (verdict == "unknown" && turns_on_value),
            "{:?}: {verdict}",
            calls[id]
        );
    }
}

#[test]
fn checkers_judge_the_real_files_and_replay_agrees_or_cannot_say() {
    let (project, mut random, mut secrets) = (Project::new(), Rng::with_seed(41), Vec::new());
    for (number, (condition, _)) in CONDITIONS.iter().enumerate().skip(1).take(3) {
        enforce(
            &project,
            &format!("c{number}"),
            &check(&format!("not {}", on("Path('a').read_text()", condition))),
        );
    }
    let served = Served::start(&project);
    let mut lines = served.connect();
    for round in 0..6 {
        let (text, [live, imported]) =
            (text(&mut random, &mut secrets), ["live", "imported"].map(|it| format!("{it}-{round}")));
        let fails = [1, 2, 3].map(|number| CONDITIONS[number].1(&text));
        project.write("a", &text).write("after/a", &text);
        lines.ask(json!({"op": "message", "episode": live, "role": "user", "text": "Work."}));
        let complaints = lines.ask(json!({"op": "stop", "episode": live}))["ok"]["complaints"].to_string();
        assert_eq!([1, 2, 3].map(|number| complaints.contains(&format!("c{number}: "))), fails, "{text}");
        lines.ask(json!({"op": "close", "episode": live}));
        project.import([json!({"name": imported, "workspace": "after", "events": []})]);
        for episode in [live, imported] {
            let checkers = project.json(&["why", &episode], 0)["checkers"].take();
            for (number, fails) in fails.into_iter().enumerate() {
                let score = &checkers[number]["score"];
                let cannot_say =
                    *score == Value::Null && checkers[number]["reason"].to_string().contains("redacted");
                assert!(*score == f64::from(!fails) || cannot_say, "{episode}, {text}: {checkers}");
            }
        }
    }
    assert_eq!(secrets.iter().find(|secret| any_file_holds(&project.store(), secret)), None);
}
