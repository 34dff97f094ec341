//! Kills, races, full disks and damage.

use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::json;

use crate::support::{Finished, Project, SPRAG, demo, episode};

#[test]
fn an_admission_that_is_killed_at_any_point_happens_in_full_or_not_at_all() {
    let (project, rule) = (Project::checked(), demo("refund-once.rs"));
    project.json(&["replay", &rule], 0);
    let started = Instant::now();
    project.json(&["propose", &rule], 0);
    let whole = started.elapsed();
    project.json(&["rollback"], 0);
    for step in 0..24 {
        let mut child = project.command(&["propose", &rule]).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole * step / 20);
        child.kill().unwrap();
        let acknowledged = child.wait().unwrap().success();
        project.json(&["verify"], 0);
        let is_active = project.active().len() == 2;
        assert_eq!(is_active, project.json(&["log", "-n", "1"], 0)[0]["action"] == "propose");
        assert!(is_active || !acknowledged);
        if is_active {
            project.json(&["rollback"], 0);
        }
    }
}

#[test]
fn of_two_proposals_from_one_baseline_the_second_is_weighed_again() {
    let (project, rule) = (Project::checked(), demo("refund-once.rs"));
    project.json(&["replay", &rule], 0);
    // Holding the write lock makes both evaluate against the same active set before either commits.
    let store = sprag_store::Store::open(&project.store()).unwrap();
    let held = store.write().unwrap();
    let start = |name| {
        project
            .command(&["propose", &rule, "--name", name])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let mut racers = ["one", "other"].map(start);
    for racer in &mut racers {
        let lines = std::io::BufRead::lines(std::io::BufReader::new(racer.stderr.as_mut().unwrap()));
        assert!(lines.map_while(Result::ok).any(|line| line.contains("waiting")));
    }
    drop(held);
    let mut statuses = racers.map(|racer| racer.wait_with_output().unwrap().status.code());
    statuses.sort();
    assert_eq!((statuses, project.active().len()), ([Some(0), Some(3)], 2));
    project.json(&["verify"], 0);
}

#[test]
fn only_the_source_that_was_weighed_is_admitted() {
    let project = Project::checked();
    project.run(&["config", "set", "promotion", "manual"]).exits(0);
    project.write("fix/rule.rs", std::fs::read(demo("refund-once.rs")).unwrap());
    let weighed = project.json(&["propose", "fix"], 0)["digest"].take();
    project.write("fix/rule.rs", std::fs::read(demo("no-refunds.rs")).unwrap());
    assert_eq!(project.json(&["promote", "fix", "--reason", "admitted"], 0)["digest"], weighed);
}

#[test]
fn a_disk_that_fills_up_changes_nothing() {
    let project = Project::with_refunds();
    let large = (0..200)
        .map(|n| format!("{}\n", episode(&format!("e{n}"), None, &[("t", json!("x".repeat(50_000)))])));
    project.write("large.jsonl", large.collect::<String>());
    // A limit on the size of files stands in for the disk.
    let mut limited = Command::new("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 4096; exec \"$0\" import large.jsonl", SPRAG]);
    limited.current_dir(project.path("")).env("SPRAG_STORE", project.store());
    Finished::from(limited.output().unwrap()).exits(1).says("nothing was changed");
    assert_eq!(project.json(&["verify"], 0)["episodes"], 18);
    assert_eq!(project.json(&["import", "large.jsonl"], 0)["added"], 200);
}

#[test]
fn damage_is_an_error_and_never_a_decision() {
    let damages = [
        (
            "UPDATE contents SET text = CAST(replace(CAST(text AS TEXT), 'refunded', 'shipped!') AS BLOB) WHERE id = 13",
            "asks-twice-1",
        ),
        ("DELETE FROM blobs WHERE digest IN (SELECT digest FROM proposals)", "refund-matches"),
    ];
    for (sql, named) in damages {
        let project = Project::checked();
        rusqlite::Connection::open(project.store().join("sprag.db")).unwrap().execute(sql, []).unwrap();
        project.run(&["propose", &demo("loosened/refund-matches.rs")]).exits(1).says("damaged");
        project.run(&["verify"]).exits(1).says(named);
    }
}
