//! With nobody there, fresh runs of the project's own agent decide on a skill: no labels, no runner, no task names.

use super::*;
use crate::support::repository;

const SKILL: &str = ".claude/skills/convert/SKILL.md";
const SUITE: &str = "for case in tests/*.*; do cmp $case converted/${case#tests/} || exit 1; done";

fn agent() -> String {
    format!(
        "PATH={}:$PATH sh {}",
        std::path::Path::new(crate::support::SPRAG).with_file_name("").display(),
        repository("tests/track/agent.sh")
    )
}

/// A repository in which the agent has been given each of these cases, in a session of its own. Each case
/// is still uncommitted as its session begins. The history is then rewritten, and git collects its garbage.
fn after_sessions(cases: &[&str]) -> Project {
    let project = Project::new();
    project
        .write(SKILL, "Convert csv files.\n")
        .write("tests/first.txt", "1")
        .write("converted/first.txt", "1");
    sh(&project, "git init -qb main; git add .; git commit -qm first");
    project.run(&["track", ".claude/skills"]).exits(0);
    project.run(&["track", "tests", "--run", SUITE]).exits(0);
    for case in cases {
        sh(&project, &format!("echo {case} > tests/{case}; echo {case} | {}", agent()));
        sh(&project, &format!("cmp tests/{case} converted/{case} || rm tests/{case} converted/{case}"));
        sh(&project, "git add .; git commit -q --amend -m work");
    }
    sh(&project, "git reflog expire --expire=now --all; git gc -q --prune=now");
    project
}

fn propose(project: &Project, session: &str, text: &str) -> Value {
    let session = Session::unattended(project, session);
    session.write(SKILL, text);
    let reply = session.stop();
    session.stop();
    reply
}

/// The newest decision by fresh runs, once nothing is under way.
fn decided(project: &Project) -> Value {
    eventually(|| {
        let edits = project.json(&["status"], 0)["background"]["edits"].take();
        assert!(!edits.to_string().contains("stopped") && !edits.to_string().contains("no fresh"), "{edits}");
        edits.as_array().unwrap().is_empty().then_some(())
    });
    let log = project.json(&["log"], 0);
    let entries = log.as_array().or(log["entries"].as_array()).unwrap();
    entries
        .iter()
        .filter(|entry| entry["evidence"] == "rerun")
        .max_by_key(|entry| entry["seq"].as_u64())
        .unwrap()
        .clone()
}

fn tasks(decision: &Value, shown: &str) -> Vec<String> {
    let tasks = decision["proposal"]["reruns"]["tasks"].as_array().unwrap().iter();
    tasks
        .filter(|task| task["shown"] == shown)
        .map(|task| task["task"].as_str().unwrap().replace("claude-code/", ""))
        .collect()
}

#[test]
fn a_helpful_edit_is_admitted_and_one_that_trades_a_task_is_rejected() {
    let unrelated: Vec<_> = (0..9).map(|number| format!("{number}.txt")).collect();
    let cases: Vec<_> = ["a.csv", "b.json"].into_iter().chain(unrelated.iter().map(String::as_str)).collect();
    let project = after_sessions(&cases);
    project.run(&["config", "set", "agent", &agent()]).exits(0);
    let repository = || sh(&project, "git status --porcelain; git rev-parse HEAD; git reflog");
    let before = repository();

    assert_told(
        &propose(&project, "trade", "Convert json files.\n"),
        &["back on disk", "Up to 200 fresh runs"],
    );
    let trade = decided(&project);
    assert_eq!(
        (&trade["decision"], tasks(&trade, "worse")),
        (&"rejected".into(), vec!["a.csv".into()]),
        "{trade}"
    );
    assert_eq!((read(&project, SKILL).as_str(), repository()), ("Convert csv files.\n", before));
    let news =
        Agent::new(&project, "next").send("SessionStart", serde_json::json!({}))["systemMessage"].to_string();
    assert!(news.contains("was rejected") && news.contains("reported cost of 0."), "{news}");

    propose(&project, "help", "Convert csv and json files.\n");
    let help = decided(&project);
    assert_eq!(
        (&help["decision"], tasks(&help, "better")),
        (&"admitted".into(), vec!["b.json".into()]),
        "{help}"
    );
    assert!(
        !help["proposal"]["reruns"].to_string().contains(".txt"),
        "only sessions that loaded the skill are run"
    );
    assert_eq!(read(&project, SKILL), "Convert csv and json files.\n");
    assert_eq!(project.json(&["status"], 0)["episodes"]["total"], cases.len() + 2);
}

#[test]
fn an_edit_that_fixes_nothing_is_shown_harmless_even_if_its_runs_are_killed() {
    let project = after_sessions(&["a.csv"]);
    propose(&project, "s", "Convert csv files, please.\n");
    project.run(&["status"]).says("no agent is set");
    project.run(&["config", "set", "agent", "exit 3"]).exits(0);
    eventually(|| project.run(&["status"]).stdout.contains("it ended with exit status: 3").then_some(()));

    project.run(&["config", "set", "agent", &agent()]).exits(0);
    // The worker is the one process whose command line names this store.
    let store = project.store();
    let has_a_run =
        |file: fs::DirEntry| fs::read_to_string(file.path()).is_ok_and(|runs| runs.contains("\"run\""));
    let journals = || {
        fs::read_dir(&store)
            .unwrap()
            .flatten()
            .filter(|file| file.file_name().to_string_lossy().starts_with("runs-"))
    };
    eventually(|| journals().any(has_a_run).then_some(()));
    let line = format!("{}\0background\0", store.display());
    for process in fs::read_dir("/proc").unwrap().flatten() {
        if fs::read_to_string(process.path().join("cmdline"))
            .is_ok_and(|arguments| arguments.ends_with(&line))
        {
            sh(&project, &format!("kill -9 {} || true", process.file_name().display()));
        }
    }
    assert_eq!(decided(&project)["decision"], "pending");
    let edit = waiting(&project).remove(0);
    assert!(edit["reasons"].to_string().contains("harmless"), "{edit}");
}

#[test]
fn what_keeps_a_trial_or_a_run_from_starting_is_said() {
    let project = Project::new();
    project.run(&["config", "set", "trials", "on"]).exits(0).says("No trial can start: no checker");
    project.run(&["status"]).says("No trial can start: no checker");
    project
        .run(&["config", "set", "agent", "my-agent"])
        .exits(0)
        .says("not in a git repository")
        .says("nothing would score");
    project.run(&["review"]).says("No fresh run can start");
}

#[test]
fn a_start_keeps_no_secret_and_goes_with_its_episode() {
    let project = with_notes("one\n");
    let token = format!("ghp_{}", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8");
    project.write("token.txt", &token).write("draft.txt", "a draft");
    Session::unattended(&project, "s").agent.end();
    let kept = || {
        sh(
            &project,
            &format!(
                "cat {}/starts/* 2>/dev/null | tr -cd '[:print:]'; git for-each-ref refs/sprag",
                project.store().display()
            ),
        )
    };
    assert!(kept().contains("a draft") && kept().contains("refs/sprag/") && !kept().contains(&token));
    project.run(&["forget", "claude-code/s"]).exits(0);
    assert_eq!(kept(), "");
}

#[test]
fn a_checker_of_files_scores_an_agent_without_hooks_in_a_folder_of_a_linked_work_tree() {
    let project = Project::new();
    project.write(NOTES, "no\n").write("checks/check.sh", "cmp -s said wanted\n");
    let linked = "git init -q main; git -C main commit -qm first --allow-empty; git -C main worktree add -q ../top; \
                  mv project top/app; ln -s top/app project; cd top; git add .; git commit -qm second";
    sh(&project, &format!("cd ..; {linked}"));
    for [key, value] in [["native_checkers", "on"], ["min_protected", "1"]] {
        project.run(&["config", "set", key, value]).exits(0);
    }
    project.run(&["track", NOTES, "checks/check.sh"]).exits(0);
    let agent = "grep -x \"$(cat wanted)\" CLAUDE.md > said; touch ~/stray";
    for word in ["no", "yes"] {
        project.write("wanted", format!("{word}\n"));
        let session = Session::unattended(&project, word);
        sh(&project, &format!("set +e; {agent}; rm ~/stray"));
        session.stop();
        session.agent.end();
    }
    project.run(&["config", "set", "agent", agent]).exits(0);
    let session = Session::unattended(&project, "edit");
    session.write(NOTES, "no\nyes\n");
    session.agent.end();
    assert_eq!(decided(&project)["decision"], "admitted");
    assert_eq!((read(&project, NOTES), read(&project, "said")), ("no\nyes\n".into(), String::new()));
    assert!(!project.home().join("stray").exists());
}
