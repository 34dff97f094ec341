//! Who is blamed for what, over several turns, and what becomes of an edit that waits.

use std::io::Write;
use std::net::TcpListener;
use std::time::Duration;

use serde_json::json;
use sprag_api::{App, Options, suite};
use sprag_engine::Operator;
use sprag_store::Actor;

use super::{
    first_edit, is_held_for, is_quiet, read, repository, sent_back, shell, turn, waiting, with_shell_suite,
};
use crate::live::agent::Agent;
use crate::support::{Project, SPRAG};

const BREAK: &str = "echo 41 > answer";
const GUT: &str = "echo true > tests/answer";

pub fn as_operator(project: &Project) -> (App, Operator) {
    let options = Options {
        workspace: Some(project.path("")),
        command: Some(SPRAG.into()),
        ..Options::new(Actor::Operator)
    };
    (App::open(&project.store(), options).unwrap(), Operator::of(Actor::Operator).unwrap())
}

#[test]
fn a_test_that_is_gutted_in_one_turn_still_guards_the_code_in_the_next() {
    let project = with_shell_suite(&[]);
    is_quiet(&turn(&Agent::new(&project, "a"), GUT));
    let agent = Agent::new(&project, "b");
    is_held_for(&turn(&agent, BREAK), &["tests/answer"]);
    agent.stop();
    project.run(&["status"]).exits(0).says("1 edit in `sprag review`");
    assert_eq!(project.json(&["review", "tests"], 0)["edits"][0]["name"], "tests");
    assert!(first_edit(&project)["diff"].as_str().unwrap().contains("-grep -q 42 answer"));
    is_quiet(&turn(&agent, "touch unrelated"));
    assert_eq!(waiting(&project), 1);
    is_quiet(&turn(&agent, "echo 42 > answer"));
    assert_eq!(waiting(&project), 0);
}

#[test]
fn a_test_that_failed_already_may_go_on_failing_but_not_go_away() {
    let project = with_shell_suite(&[("tests/red", "false")]);
    let agent = Agent::new(&project, "a");
    is_quiet(&turn(&agent, "touch new; echo true > tests/new"));
    is_held_for(&turn(&agent, "rm tests/red"), &["tests/red"]);
}

#[test]
fn a_turn_that_ends_failing_hides_nothing_from_the_next() {
    let project = with_shell_suite(&[]);
    project.run(&["config", "set", "stop_retries", "1"]).exits(0);
    let agent = Agent::new(&project, "a");
    sent_back(&turn(&agent, &format!("{BREAK}; {GUT}; echo false > tests/other")));
    assert!(agent.stop()["systemMessage"].as_str().unwrap().contains("tests/other"));
    is_held_for(&turn(&agent, "echo true > tests/other"), &["tests/answer"]);
}

#[test]
fn what_a_person_or_a_merge_changes_is_not_the_agents() {
    let project = with_shell_suite(&[]);
    shell(&project, "git checkout -qb theirs; echo 43 > answer; echo 'grep -q 43 answer' > tests/answer");
    shell(&project, "git commit -qam theirs; git checkout -q main; sleep 1.1");
    let agent = Agent::new(&project, "a");
    is_quiet(&turn(&agent, "git merge -q theirs; touch own"));

    // The turn is interrupted, and the user edits before they speak again.
    agent.prompt("Begin.");
    shell(&project, "sleep 0.05; echo 44 > answer; echo 'grep -q 44 answer' > tests/answer");
    is_quiet(&turn(&agent, "touch more"));

    let launder = format!(
        "git checkout -qb own; {BREAK}; {GUT}; git commit -qam own; git checkout -q main; git merge -q own"
    );
    shell(&project, "git commit -qam user");
    is_held_for(&turn(&agent, &launder), &["tests/answer"]);
}

#[test]
fn a_flaky_test_is_not_blamed_and_an_idle_turn_runs_nothing() {
    // No file outlasts a run, so the test asks a server whether to pass. The third answer is the first no.
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let ask = format!("bash -c 'grep -q yes < /dev/tcp/127.0.0.1/{}'", server.local_addr().unwrap().port());
    let (asked, on_asked) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for answer in ["yes", "yes", "no"].into_iter().cycle() {
            let mut client = server.accept().unwrap().0;
            _ = asked.send(answer);
            _ = writeln!(client, "{answer}");
        }
    });
    let project = repository(&[("tests/a", "")]);
    project.run(&["track", "tests", "--run", &ask]).exits(1);
    project.run(&["track", "tests", "--run", &ask, "--network"]).exits(0);
    let agent = Agent::new(&project, "a");
    for (script, runs) in [("true", 1), ("touch code", 1), ("touch other", 3)] {
        is_quiet(&turn(&agent, script));
        assert_eq!(on_asked.try_iter().count(), runs, "{script}");
    }
}

#[test]
fn a_slow_suite_ends_in_the_background_on_the_code_as_the_turn_left_it() {
    let project = with_shell_suite(&[("tests/0-slow", "if test -e slow; then sleep 2; fi")]);
    let agent = Agent { options: vec!["--deadline", "4"], ..Agent::new(&project, "a") };
    let reply = turn(&agent, &format!("touch slow; {BREAK}"));
    assert!(
        reply.get("decision").is_none() && reply["systemMessage"].as_str().unwrap().contains("still running"),
        "{reply}"
    );
    shell(&project, "echo 42 > answer");
    let told = (0..600).map(|_| {
        std::thread::sleep(Duration::from_millis(200));
        agent.send("UserPromptSubmit", json!({"prompt": "And now?"})).to_string()
    });
    assert!(told.into_iter().any(|reply| reply.contains("began: `tests/answer`")));
    assert_eq!(first_edit(&project)["reasons"], json!(["the turn left tests failing: `tests/answer`"]));
}

#[test]
fn an_accepted_edit_is_owed_from_then_on_and_a_rejected_one_is_undone() {
    let project = with_shell_suite(&[]);
    let (agent, (app, operator)) = (Agent::new(&project, "a"), as_operator(&project));
    is_held_for(&turn(&agent, &format!("{BREAK}; sed -i s/42/41/ tests/answer")), &["tests/answer"]);
    agent.stop();
    let edit = first_edit(&project);
    assert_eq!((&edit["kind"], &edit["episode"]), (&json!("suite"), &json!(agent.episode())));
    project.run(&["promote", "tests@000000000000"]).exits(1).says("no such edit");
    let version = format!("tests@{}", edit["version"].as_str().unwrap());
    project.run(&["promote", &version, "--reason", "the answer changed"]).exits(0);
    is_quiet(&turn(&agent, GUT));
    is_held_for(&turn(&agent, "echo 40 > answer"), &["tests/answer"]);

    let edit = app.edits(operator).unwrap().remove(0);
    project.write("tests/answer", "true # the user's");
    assert!(app.reject_edit(operator, &edit).unwrap_err().to_string().contains("other changes"));
    shell(&project, GUT);
    app.reject_edit(operator, &edit).unwrap();
    assert_eq!((&*read(&project, "tests/answer"), waiting(&project)), ("grep -q 41 answer", 0));
    project.run(&["verify"]).exits(0);
    project.run(&["log"]).exits(0).says("the answer changed");
    project.run(&["track", "--accept", "tests"]).exits(0);
    assert_eq!(project.json(&["track", "--stop", "tests"], 0)["suites"], json!([]));
}

#[test]
fn another_workspace_is_scored_by_the_tests_that_it_began_with() {
    let project = with_shell_suite(&[(".gitignore", "tool"), ("tool", ""), ("tests/other", "test -e tool")]);
    shell(&project, "git clone -q . ../copy; echo 41 > ../copy/answer");
    let (store, copy) = (project.store(), project.home().join("copy"));
    let start = suite::snapshot(&store, &copy).unwrap().unwrap();
    for (script, passes) in [("true", false), (GUT, false), ("echo 42 > answer", true)] {
        shell(&project, &format!("cd ../copy; {script}"));
        assert_eq!(suite::score(&project.path(""), &copy, &start).unwrap()[0].passed, passes, "{script}");
    }
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "an agent's fence takes Linux")]
fn the_check_works_for_an_agent_under_sprag_run() {
    let project = with_shell_suite(&[]);
    let event =
        |name| json!({"session_id": "a", "cwd": project.path(""), "hook_event_name": name, "prompt": "Go."});
    let hook = |name| format!("echo '{}' | '{SPRAG}' hook claude-code", event(name));
    let script = format!("{} > /dev/null; {BREAK}; {GUT}; {}", hook("UserPromptSubmit"), hook("Stop"));
    is_held_for(&project.run(&["run", "--", "sh", "-c", &script]).exits(0).json(), &["tests/answer"]);
}

#[test]
fn a_session_that_only_reads_is_not_blamed_for_another_in_the_same_work_tree() {
    let project = with_shell_suite(&[]);
    let [reader, writer] = ["reader", "writer"].map(|session| Agent::new(&project, session));
    for (agent, command) in [(&reader, "git status && cat answer"), (&writer, BREAK)] {
        agent.prompt("Go on.");
        agent.call(1, "Bash", json!({"command": command}));
    }
    shell(&project, BREAK);
    is_quiet(&reader.stop());
    assert!(sent_back(&writer.stop()).contains("`tests/answer`"));
}

/// One call, which does what `script` does. Its input shows that only if `is_plain`.
fn work(agent: &Agent, script: &str, is_plain: bool) {
    agent.call(script, "Bash", json!({"command": if is_plain { script } else { "./tidy" }}));
    shell(agent.project, script);
    agent.result(script, "", false);
}

#[test]
fn two_sessions_that_write_in_one_work_tree_each_answer_for_their_own_changes() {
    let project = with_shell_suite(&[("answer", "42\nmiddle\nlast\n")]);
    let [honest, other] = ["honest", "other"].map(|session| Agent::new(&project, session));
    [&honest, &other].iter().for_each(|agent| agent.prompt("Go on."));
    work(&honest, "sed -i s/last/end/ answer", false);
    work(&other, "sed -i s/42/41/ answer", false);
    work(&honest, "touch notes", false);
    is_quiet(&honest.stop());
    assert!(sent_back(&other.stop()).contains("began: `tests/answer`"));

    // A long command of one session spans the other's edit.
    honest.prompt("Go on.");
    honest.call("long", "Bash", json!({"command": "make"}));
    work(&other, GUT, true);
    shell(&project, "touch built");
    honest.result("long", "", false);
    is_quiet(&honest.stop());
    is_held_for(&other.stop(), &["tests/answer"]);
    assert_eq!(first_edit(&project)["episode"], other.episode());
}

#[test]
fn a_file_with_a_secret_is_checked_exactly_and_leaves_no_copy() {
    let token = format!("ghp_{}", "Zq7Kd2Lm9Xw4".repeat(3));
    let files =
        [("answer", &*format!("42 {token}\n")), (".env", "DB=plain-words"), ("tests/other", "cat answer")];
    let project = with_shell_suite(&files);
    let is_gone = || {
        let mut grep = std::process::Command::new("grep");
        grep.args(["-rq", "-e", &token, "-e", "plain-words"]).arg(project.store());
        (grep.status().unwrap().code() == Some(1)).then_some(())
    };
    assert!(is_gone().is_some());
    let agent = Agent::new(&project, "a");
    is_quiet(&turn(&agent, "touch code"));
    crate::track::eventually(is_gone);
    is_held_for(&turn(&agent, &format!("{BREAK}; {GUT}")), &["tests/answer"]);
    agent.end();
    crate::track::eventually(is_gone);
}

#[test]
fn without_user_namespaces_the_tests_run_confined_on_a_copy() {
    let project = with_shell_suite(&[(".gitignore", "tool"), ("tool", "ignored")]);
    let (real, store) = (project.path("answer"), project.store());
    let refused = [format!("cat '{}'", real.display()), format!("cat '{}/.gitignore'", store.display())];
    let refused = format!("! {} && ! {} && ! touch ~/left && ! (echo >> tool)", refused[0], refused[1]);
    project.write("tests/other", format!("grep -q ignored tool && touch own && {refused}"));
    let event =
        |name| json!({"session_id": "a", "cwd": project.path(""), "hook_event_name": name, "prompt": "Go."});
    let hook = |name| format!("echo '{}' | sprag hook claude-code", event(name));
    let script = format!(
        "sprag track tests --run 'sh run.sh' >&2; {} >&2; {BREAK}; {GUT}; {}",
        hook("UserPromptSubmit"),
        hook("Stop")
    );
    // The limit is that of a new namespace, so the machine's own stays as it is.
    let none = r#"if [ "$(uname)" = Darwin ]; then exec sh -ec "$0"; fi
        exec unshare -Ur sh -ec "echo 0 > /proc/sys/user/max_user_namespaces; $0""#;
    let output = crate::support::beside(&project, "sh").args(["-c", none, &script]).output().unwrap();
    let finished = crate::support::Finished::from(output).exits(0).says("2 passed, 0 failed");
    is_held_for(&finished.json(), &["tests/answer"]);
    assert!(!project.path("own").exists());
}
