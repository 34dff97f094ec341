//! Kills, races, full disks and damage.

mod mishaps;
mod stage;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use self::stage::Stage;
use crate::support::{Finished, Project, demo};

fn await_waiting(command: &mut Child) {
    let lines = BufReader::new(command.stderr.as_mut().unwrap()).lines();
    assert!(lines.map_while(Result::ok).any(|line| line.contains("waiting")));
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
    racers.iter_mut().for_each(await_waiting);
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
fn racing_commands_all_succeed_and_no_update_is_lost() {
    const LANES: [&str; 8] = [
        r#"echo '{"name": "raced-'$n'", "events": []}' | sprag import -"#,
        "echo $n > text-$n.md; sprag promote text-$n.md --reason test",
        "sprag propose refund-once.rs --name rule-$n || [ $? = 3 ]",
        "for event in call-1 call-2 end; do sed s/'\"s\"'/'\"'s$n'\"'/ $event | sprag hook claude-code; done",
        "sprag label e$n pass",
        "sprag forget e1$n; sprag gc",
        "sprag verify; sprag backup copy; sprag episodes --jsonl",
        "sprag export -o b --key k; sprag pull b --trust k.pub 2> said || grep -q older said || cat said >&2",
    ];
    let (stage, rounds) = (Stage::new(), 3);
    stage.run("sprag import more.jsonl; sprag replay refund-once.rs").exits(0);
    let start = |lane| stage.shell(&format!("for n in $(seq {rounds}); do {lane}; done")).spawn().unwrap();
    // Each has a thread, as one whose output is not read would hold the others up.
    let lanes = LANES.map(start).map(|lane| std::thread::spawn(|| lane.wait_with_output().unwrap()));
    for lane in lanes {
        let ended = Finished::from(lane.join().unwrap()).exits(0);
        assert!(!ended.stderr.contains("error") && !ended.stdout.contains("deny"), "{ended:?}");
    }
    let json = |command: &str| stage.run(&format!("sprag --json {command}")).exits(0).json();
    let status = json("status");
    // The checker, the texts and one of the equal rules.
    assert_eq!(status["active"].as_array().unwrap().len(), 2 + rounds);
    assert_eq!(status["episodes"]["total"], 59 + rounds);
    for n in 1..=rounds {
        assert_eq!(json(&format!("episodes claude-code/s{n}"))[0]["calls"], 2);
        assert_eq!(json(&format!("episodes e{n}"))[0]["label"], "pass");
    }
}

#[test]
fn of_racers_for_one_withdrawal_acceptance_or_setup_one_does_it_and_the_rest_do_no_harm() {
    let stage = Stage::new();
    let races = [
        ("insisted_on", "label claude-code/s pass"),
        ("edited_by dontAsk; sprag hook claude-code < result", "hook claude-code < stop"),
        ("edited_by dontAsk; stopped", "promote notes@$(cat version)"),
        ("to_set_up", "setup --yes --host codex --run true"),
        ("to_set_up; sprag setup --yes --host codex --run true", "setup --undo"),
    ];
    for (prepare, arguments) in races {
        stage.put_back("start");
        stage.run(prepare).exits(0);
        stage.keep("before");
        let state_after = |racers: usize| {
            stage.put_back("before");
            let said = stage.run(&format!("for n in $(seq {racers}); do sprag {arguments} & done; wait"));
            assert!(!said.stderr.contains("panicked") && !said.stderr.contains("locked"), "{said:?}");
            let mut state = stage.state().unwrap();
            // A racer may log that it found nothing new, but a rule is withdrawn once.
            state["log"] =
                state["log"].as_array().unwrap().iter().filter(|it| it[0] == "withdraw").count().into();
            state
        };
        let alone = state_after(1);
        for raced in (0..mishaps::rounds()).map(|_| state_after(3)) {
            for (part, wanted) in alone.as_object().unwrap() {
                assert_eq!(raced[part], *wanted, "`{part}` after `{arguments}`");
            }
        }
    }
}

#[test]
fn a_decision_is_bound_to_the_store_as_it_was_at_its_commit() {
    let stage = Stage::new();
    let imports = r#"n=0; while [ ! -e over ]; do n=$((n + 1))
        sed "s/\"name\": \"/&$n-/; 3q" support.jsonl | sprag import - > /dev/null
        sprag label $n-damaged-1 fail > /dev/null
    done"#;
    let importing = stage.shell(imports).spawn().unwrap();
    let proposed = stage.run("for n in 1 2 3 4; do sprag propose refund-once.rs --name rule-$n || :; done");
    stage.run("touch over");
    Finished::from(importing.wait_with_output().unwrap()).exits(0);
    assert!(!proposed.stderr.contains("error"), "{proposed:?}");
    stage.run("sprag verify --recompute").exits(0).says("Reproduced 5 of 5");
}

#[test]
fn a_store_that_cannot_be_written_says_so() {
    let stage = Stage::new();
    let read_only = r#"unshare -rm sh -ec 'mount -o bind,ro "$HOME" "$HOME"; cd "$PWD"; "$@"' sh"#;
    if stage.run(&format!("{read_only} true")).status == Some(0) {
        stage.run(&format!("{read_only} sprag verify")).exits(1).says("work on a copy");
    } else {
        _ = writeln!(std::io::stderr(), "skipped: a read-only mount cannot be made here");
    }
}

#[test]
fn a_damaged_cache_is_named_and_cleared() {
    let (project, rule) = (Project::checked(), demo("refund-once.rs"));
    std::fs::write(project.store().join("verdicts.db"), [7; 8192]).unwrap();
    project.run(&["replay", &rule]).exits(1).says("`sprag gc` clears it");
    project.json(&["gc"], 0);
    project.json(&["replay", &rule], 0);
}

#[test]
fn forgetting_waits_for_a_reader_and_holds_up_no_writer() {
    let project = Project::with_refunds();
    let store = sprag_store::Store::open(&project.store()).unwrap();
    let read = || {
        store.totals()?;
        let mut forget = project.command(&["forget", "damaged-1"]);
        let mut forget = forget.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        await_waiting(&mut forget);
        project.json(&["label", "damaged-2", "fail"], 0);
        Ok::<_, sprag_store::Error>(forget)
    };
    assert!(store.snapshot(read).unwrap().wait().unwrap().success());
    assert_eq!(project.store().join("sprag.db-wal").metadata().unwrap().len(), 0);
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
