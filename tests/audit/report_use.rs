//! Finding things in the report, and landing on them.

use serde_json::json;

use super::browser::Browser;
use super::report::{crawl, report};
use super::stats::{NO_PIP, at, play, shell};
use crate::live::agent::Agent;
use crate::support::Project;

impl Browser {
    fn resize(&mut self, width: u32) {
        let screen = json!({"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", screen);
    }

    fn search(&mut self, words: &str) -> &mut Self {
        self.eval("document.querySelector('input').select()");
        self.call("Input.insertText", json!({ "text": words }));
        self
    }

    /// Whether nothing covers the first and the last line of the element, and both are on the screen.
    fn has_in_view(&mut self, selector: &str) -> bool {
        let script =
            "(it => { const boxes = [...it.getClientRects()], [first, last] = [boxes[0], boxes.at(-1)];
            return [[first.left + 8, first.top + 4], [last.left + 8, last.bottom - 4]]
                .every(point => it.contains(document.elementFromPoint(...point))); })";
        self.eval(&format!("{script}(document.querySelector({}))", json!(selector))) == true
    }
}

fn with_no_pip() -> Project {
    let project = Project::new();
    project.write("no-pip.py", NO_PIP).run(&["promote", "no-pip.py", "--reason", "mine"]).exits(0);
    project
}

#[test]
fn a_session_is_found_by_a_word_of_its_prompt_or_commands_and_back_returns_to_it() {
    let project = Project::new();
    let prompted = |name, prompt, command| {
        let mut episode = shell(name, None, &["ls", command]);
        episode["events"].as_array_mut().unwrap().insert(0, json!({"type": "user", "text": prompt}));
        at("2025-02-03T04:05:00Z", episode)
    };
    let script = format!("{}alembic upgrade head", "echo filler\n".repeat(200));
    project
        .import([prompted("one", "Mend the Invoice page", "npm test"), prompted("two", "Migrate", &script)]);
    let Some(mut browser) = report(&project, &["--no-starters"]) else { return };
    browser
        .go("#/episodes")
        .search("invoice NPM")
        .shows("tbody", "2025-02-03 04:05 UTConeMend the Invoice page");
    assert_eq!(browser.count("tbody tr"), 1);
    browser.search("nowhere").shows("main", "Nothing matches");
    browser.search("alembic").shows("tbody", "twoMigratecall 2").shows("mark", "alembic");
    browser.click("tbody a").shows("h1", "two").follow(|browser| _ = browser.eval("history.back()"));
    assert_eq!(browser.eval("document.activeElement.hash"), "#/episodes/two");
    browser.is_quiet();
}

#[test]
fn every_link_to_a_hit_lands_on_the_call_its_offending_part_and_the_reason() {
    let project = with_no_pip();
    let filler = "echo a line of a long script\n".repeat(400);
    let long = format!("{filler}cd app && pip install left-pad\n{filler}");
    project.import([shell("many", None, &["pip install x"; 150]), shell("long", None, &["ls", &long, "ls"])]);
    for options in [&["--no-starters"][..], &["--no-starters", "--transcripts", "0"]] {
        let Some(mut browser) = report(&project, options) else { return };
        browser.go("#/modules/no-pip").shows(".snippet", "long script\ncd app && pip install left-pad\necho");
        for width in [1200, 360] {
            browser.resize(width);
            browser
                .go("#/log")
                .go("#/episodes/long?call=2")
                .shows("[data-target] mark", "pip install left-pad");
            for part in ["> :first-child", ".callout", "mark"] {
                assert!(browser.has_in_view(&format!("[data-target] {part}")), "{options:?} {width} {part}");
            }
            for call in [1, 75, 150] {
                browser.go(&format!("#/episodes/many?call={call}")).shows("[data-target]", "pip install x");
                assert!(browser.has_in_view("[data-target] .callout"), "{options:?} {width} {call}");
            }
        }
        browser.is_quiet();
    }
}

#[test]
fn the_offending_command_is_found_within_a_branch() {
    let project = Project::new();
    project.import([shell("a", None, &["ls\nif true; then\n  git reset --hard\n  echo done\nfi\nls"])]);
    let Some(mut browser) = report(&project, &[]) else { return };
    assert_eq!(browser.eval("document.querySelector('mark').textContent"), "git reset --hard");
}

#[test]
fn a_proposal_shows_its_present_state_its_failed_example_and_every_call_that_it_blocks() {
    let project = Project::new();
    project.import([shell("many", Some("pass"), &["pip install x"; 40])]);
    let mut example = shell("plain-listing", None, &["ls"]);
    example["events"][0]["expect"] = json!("deny");
    project.write("no-pip.py", NO_PIP).write("no-pip.examples.jsonl", example.to_string());
    project.json(&["propose", "no-pip.py"], 3);
    project.write("other.py", NO_PIP).run(&["promote", "other.py", "--reason", "mine"]).exits(0);
    project.run(&["rollback"]).exits(0);
    let Some(mut browser) = report(&project, &["--no-starters"]) else { return };
    browser.go("#/proposals/3").shows(".callout", "example plain-listing: call 1: expected deny, got allow");
    assert_eq!(browser.click(".cells a").count(".noted"), 40);
    browser.go("#/proposals/4").shows("h1 .badge", "rolled back").is_quiet();
}

#[test]
fn long_sessions_are_all_there_in_brief_before_any_is_left_out() {
    let project = Project::new();
    let command = "true ".repeat(200);
    project.import((0..60).map(|n| shell(&format!("run-{n}"), None, &[command.as_str(); 100])));
    assert_eq!(project.json(&["report", "--no-starters", "--transcripts", "1"], 0)["transcripts"], 60);
}

#[test]
fn the_stats_are_shown_and_nothing_is_cut_off_on_a_phone() {
    let project = with_no_pip();
    project.import([shell(&"a-long-name".repeat(9), Some("fail"), &["make"])]);
    play(&Agent::new(&project, "s"), &["pip install b", "uv add b"]);
    let Some(mut browser) = report(&project, &["--no-starters"]) else { return };
    browser.go("#/stats").shows("tbody", "1 block1\u{a0}changed course").shows("ul", "a-long-name");
    browser.resize(360);
    crawl(&mut browser, Browser::fits_a_phone);
    browser.is_quiet();
}

#[test]
fn what_waits_is_shown_with_its_witness_and_a_provisional_rule_with_its_counts() {
    let project = with_no_pip();
    project.import([shell("publishes", None, &["ls", "npm publish"])]);
    let propose = |file, source: String| {
        let mut command = project.write(file, source).command(&["propose", file]);
        command.env("SPRAG_ROLE", "proposer").output().unwrap().status.code()
    };
    assert_eq!(propose("no-publish.py", NO_PIP.replace("pip install", "npm publish")), Some(0));
    assert_eq!(propose("no-pip.py", NO_PIP.replace("pip install", "pip install --user")), Some(4));
    assert_eq!(play(&Agent::new(&project, "s"), &["npm publish", "npm publish"]), ["deny", "allow"]);
    let counts = &project.json(&["stats", "no-publish"], 0)["modules"][0];
    let counts = ["objections", "insisted", "blocks", "would_have_stopped"].map(|key| counts[key].clone());
    assert_eq!(counts, [1, 1, 0, 1]);
    project.run(&["review", "--no-starters"]).says("set to `pip install`, the old version");

    let Some(mut browser) = report(&project, &["--no-starters"]) else { return };
    browser
        .shows("h2", "1 edit waits for you")
        .shows(".waiting .callout", "set to pip install, the old version");
    browser.shows("table", "no-publishobjected in 1 episode1\u{a0}insisted");
    browser.click(".waiting a").shows("h1", "pending waiting").shows("main", "newly lets through");
    browser.resize(360);
    crawl(&mut browser, Browser::fits_a_phone);
    browser.is_quiet();
}

#[test]
fn an_edit_to_a_suite_is_among_what_waits() {
    const RUN: &str =
        "echo 1..1; if sh tests/answer; then echo ok - answer; else echo not ok - answer; exit 1; fi";
    let project = Project::new();
    project.write("answer", "42").write("tests/answer", "grep -q 42 answer").write("run.sh", RUN);
    project.run(&["track", "tests", "--run", "sh run.sh"]).exits(0);
    let agent = Agent::new(&project, "s");
    agent.prompt("Go on.");
    project.write("answer", "41").write("tests/answer", "grep -q 41 answer");
    agent.stop();
    let Some(mut browser) = report(&project, &["--no-starters"]) else { return };
    browser.shows("h2", "1 edit waits for you").shows(".waiting", "fail or no longer run: answer");
    browser.is_quiet();
}
