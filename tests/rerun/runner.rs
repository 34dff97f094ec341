use super::*;
use crate::support::{Finished, SPRAG};

#[test]
fn a_crash_is_an_error_and_the_next_attempt_resumes() {
    let project = project(10);
    project
        .write("hook.sh", "[ $(wc -l < runs.log) = 20 ] && { echo 'no credit' >&2; exit 7; }")
        .write("tips.md", "fix a\n");
    let log = project.json(&["log"], 0);
    project.run(&["propose", "tips.md", "--fixes", "a", "-j1"]).exits(1).says("exit status: 7 (no credit)");
    assert_eq!((project.json(&["log"], 0), runs(&project).len()), (log, 20));
    let report = project.write("hook.sh", "").json(&["propose", "tips.md", "--fixes", "a"], 0);
    assert_eq!(
        (&report["runs"], &report["reruns"]["resumed"], runs(&project).len()),
        (&json!(52), &json!(19), 33)
    );
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "it reads `/proc`")]
fn a_killed_proposal_takes_its_runner_with_it_and_resumes() {
    let project = project(10);
    let hang = r#"[ $(wc -l < runs.log) = 5 ] && { sleep 600 & echo "$! $SPRAG_OUT" > hanging; wait; }"#;
    project.write("hook.sh", hang).write("tips.md", "fix a\n");
    let mut proposal = project.command(&["propose", "tips.md", "--fixes", "a", "-j1"]).spawn().unwrap();
    let read = |path| std::fs::read_to_string(project.path(path)).unwrap_or_default();
    let comes = |state: &dyn Fn() -> bool| {
        (0..6000).any(|_| {
            state() || {
                std::thread::sleep(std::time::Duration::from_millis(10));
                false
            }
        })
    };
    let hangs = comes(&|| read("hanging").ends_with('\n'));
    proposal.kill().and_then(|()| proposal.wait()).unwrap();
    assert!(hangs);
    let hanging = read("hanging");
    let (sleeper, out) = hanging.trim().split_once(' ').unwrap();
    let stat = format!("/proc/{sleeper}/stat");
    assert!(comes(&|| std::fs::read_to_string(&stat).map_or(true, |stat| stat.contains(") Z"))));
    assert!(!std::path::Path::new(out).exists());
    assert_eq!(project.json(&["propose", "tips.md", "--fixes", "a"], 0)["reruns"]["resumed"], 4);
}

#[test]
fn running_out_is_pending_and_wastes_nothing() {
    let project = project(10);
    set(&project, "max_runs", "21");
    assert_eq!(propose(&project, "tips.md", "fix a\n", &["--fixes", "a"], 4)["runs"], 20);
    set(&project, "max_runs", "200");
    project.json(&["propose", "tips.md", "--fixes", "a"], 0);
    assert_eq!(runs(&project).len(), 52);
}

#[test]
fn what_a_runner_does_wrong_is_named() {
    let project = project(10);
    project.write("tips.md", "fix a\n");
    for (hook, message) in [
        ("exit 0", "left no transcript"),
        ("label=", "has no label"),
        (r#"cp "$SPRAG_CASE" "$SPRAG_OUT""#, "left 2 episodes"),
    ] {
        project.write("hook.sh", hook).run(&["propose", "tips.md"]).exits(1).says(message);
    }
    set(&project, "run_seconds", "1");
    project.write("hook.sh", "sleep 600").run(&["propose", "tips.md"]).exits(1).says("`run_seconds`");
}

#[test]
fn the_runner_starts_where_the_operator_set_it() {
    let project = project(10);
    project.write("below/agent.sh", "exit 9").write("below/tips.md", "anything\n");
    let mut command = project.command(&["propose", "tips.md", "--fixes", "a"]);
    Finished::from(command.current_dir(project.path("below")).output().unwrap()).exits(3);
}

#[test]
fn the_store_stays_open_and_a_task_that_arrives_meanwhile_is_screened_too() {
    let project = project(10);
    project.write("late.jsonl", episode("ok-late", Some("pass"), &[("work", json!({}))]).to_string());
    project.write(
        "hook.sh",
        format!(
            "[ $SPRAG_TASK = ok5 ] && '{SPRAG}' --store '{}' import late.jsonl",
            project.store().display()
        ),
    );
    let report = propose(&project, "tips.md", "fix a\nbreak ok-late\n", &["--fixes", "a"], 3);
    assert_eq!(crate::support::with_outcome(&report, "regressed"), ["ok-late"]);
    assert_eq!(report["runs"], runs(&project).len());
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "an agent's fence takes Linux")]
fn a_confined_runner_is_left_to_finish() {
    let project = project(1);
    set(&project, "holdout", "0");
    project.write("hook.sh", "sleep 0.1").write("tips.md", "nothing");
    let propose = ["run", "--", crate::support::SPRAG, "propose", "tips.md", "--fixes", "a"];
    project.run(&propose).exits(3).says("10 fresh runs");
}
