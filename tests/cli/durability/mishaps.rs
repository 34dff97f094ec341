//! Kills each writing command, and fills its disk. `SPRAG_TEST_ROUNDS` says how often; the default is once.
//! `SPRAG_TEST_COMMANDS` picks those whose preparation or arguments hold one of its comma-separated words.

use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::Value;
use sprag_model::Digest;

use super::stage::{IDLE, Stage, WRITES};
use crate::support::Finished;

/// The system calls that change a file, as a pattern for strace.
const CHANGES: &str = "/^(p?write|f(data)?sync|ftruncate|rename|unlink|mkdir|link|fchmod|copy_file_range)";

/// One command, with what it does when nothing disturbs it.
struct Trial<'a> {
    stage: &'a Stage,
    arguments: &'a str,
    head: Option<Digest>,
    after: Value,
    took: Duration,
}

impl<'a> Trial<'a> {
    fn new(stage: &'a Stage, (prepare, arguments): (&str, &'a str)) -> Self {
        stage.put_back("start");
        stage.run(prepare).exits(0);
        stage.keep("before");
        let head = stage.head();
        // The first time may have to build something.
        let took = [(); 2].map(|()| {
            stage.put_back("before");
            let started = Instant::now();
            stage.run(&format!("sprag {arguments}")).exits(0);
            started.elapsed()
        });
        Self { stage, arguments, head, after: stage.state().unwrap(), took: took[1] }
    }

    fn killed_after(&self, time: Duration) -> Finished {
        let mut child = self.stage.shell(&format!("exec sprag {}", self.arguments)).spawn().unwrap();
        std::thread::sleep(time);
        child.kill().unwrap();
        child.wait_with_output().unwrap().into()
    }

    /// Each call with which it changes a file, as strace would name it. None without strace.
    fn changes(&self) -> Vec<String> {
        let trace = format!(r#"strace -o "$COPIES/trace" -e 'trace={CHANGES}' sprag {}"#, self.arguments);
        self.stage.put_back("before");
        let trace = self.stage.run(&format!(r#"{trace} > /dev/null; cat "$COPIES/trace""#)).stdout;
        let calls: Vec<_> = trace.lines().filter_map(|line| Some(line.split_once('(')?.0)).collect();
        let nth = |at: usize| calls[..=at].iter().filter(|call| **call == calls[at]).count();
        (0..calls.len()).map(|at| format!("{}:when={}", calls[at], nth(at))).collect()
    }

    fn killed_at(&self, change: &str) -> Finished {
        let strace = format!("strace -o /dev/null -e inject={change}:signal=KILL");
        self.stage.run(&format!("exec {strace} sprag {}", self.arguments))
    }

    /// On a disk of its own. Where that cannot be had, a limit on the size of files stands in.
    fn with_room_for(&self, kilobytes: u32) -> Finished {
        let Self { stage, arguments, .. } = self;
        if stage.run(r#"unshare -rm mount -t tmpfs tmpfs "$HOME""#).status != Some(0) {
            return stage.run(&format!("trap '' XFSZ; ulimit -f {kilobytes}; sprag {arguments}"));
        }
        let finished = stage.run(&format!(
            r#"unshare -rm sh -ec '
               mount -t tmpfs tmpfs "$HOME"; cp -a "$COPIES/before/." "$HOME"; cd "$HOME/project"
               mount -o remount,size=$(($(df -k --output=used . | tail -1) + {kilobytes}))k "$HOME"
               keep() {{ {IDLE}; rm -rf "$COPIES/full"; cp -a "$HOME" "$COPIES/full"; }}; trap keep EXIT
               sprag {arguments}'"#
        ));
        stage.put_back("full");
        finished
    }

    /// The store is intact, what was acknowledged is there, and running the command again does the rest.
    fn recover(&self, ended: &Finished) -> Result<(), String> {
        let mut state = self.stage.state()?;
        if self.head.is_some_and(|head| state.is_null() || !self.stage.holds(head)) {
            return Err("earlier work is lost".into());
        }
        // A hook that fails says so in its reply.
        let acknowledged = ended.status == Some(0) && !speaks_of_space(ended);
        if state != self.after && !acknowledged {
            let again = self.stage.run(&format!("sprag {}", self.arguments));
            if again.status != Some(0) && !again.stderr.contains("is active already") {
                return Err(format!("it cannot be run again: {}", again.stderr));
            }
            state = self.stage.state()?;
        }
        let mut parts = self.after.as_object().unwrap().iter();
        match parts.find(|(part, wanted)| state[part] != **wanted) {
            Some((part, wanted)) => Err(format!("`{part}` is {}, and not {wanted}", state[part])),
            None => Ok(()),
        }
    }
}

fn speaks_of_space(ended: &Finished) -> bool {
    let said = format!("{}{}", ended.stdout, ended.stderr);
    ["disk is full", "No space left", "File too large"].iter().any(|words| said.contains(words))
}

pub fn rounds() -> usize {
    std::env::var("SPRAG_TEST_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

/// From nothing to a megabyte, with every order of size as likely.
fn some_kilobytes(random: &mut Rng) -> u32 {
    4 * (256_f64.powf(random.f64()) as u32 - 1)
}

/// Has `disturb` deal with every command, and fails with all that it finds.
fn with_every_command(mut disturb: impl FnMut(&Trial, usize, &mut Rng) -> Vec<String>) {
    let (stage, mut random, mut faults) = (Stage::new(), Rng::with_seed(7), Vec::new());
    let picked = std::env::var("SPRAG_TEST_COMMANDS").unwrap_or_default();
    let is_picked =
        |write: &&(&str, &str)| picked.split(',').any(|word| [write.0, write.1].concat().contains(word));
    for &write in WRITES.iter().filter(is_picked) {
        let found = disturb(&Trial::new(&stage, write), rounds(), &mut random);
        faults.extend(found.iter().map(|fault| format!("`{}`, {}", write.1, fault.trim())));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// A round kills once after a random time and, where strace works, twice at a random change to a file.
#[test]
fn a_command_that_is_killed_loses_nothing_and_can_be_run_again() {
    let (mut tried, mut landed) = (0, 0);
    with_every_command(|trial, rounds, random| {
        let changes = random.choose_multiple(trial.changes(), 2 * rounds);
        let mut faults = Vec::new();
        let mut deal = |when: String, kill: &dyn Fn() -> Finished| {
            trial.stage.put_back("before");
            let ended = kill();
            (tried, landed) = (tried + 1, landed + u32::from(ended.status.is_none()));
            faults.extend(trial.recover(&ended).err().map(|fault| format!("killed {when}: {fault}")));
        };
        for time in (0..rounds).map(|_| trial.took.mul_f64(random.f64())) {
            deal(format!("after {time:?}"), &|| trial.killed_after(time));
        }
        changes.iter().for_each(|change| deal(format!("at {change}"), &|| trial.killed_at(change)));
        faults
    });
    println!("{landed} of {tried} kills came before the command had ended");
    assert!(landed > 0);
}

#[test]
fn a_full_disk_is_named_and_loses_nothing() {
    let (mut tried, mut refused) = (0, 0);
    with_every_command(|trial, rounds, random| {
        let fill = |kilobytes| {
            trial.stage.put_back("before");
            let ended = trial.with_room_for(kilobytes);
            (tried, refused) = (tried + 1, refused + u32::from(speaks_of_space(&ended)));
            let is_clear = ended.status == Some(0) || (ended.status == Some(1) && speaks_of_space(&ended));
            let checked = if is_clear { trial.recover(&ended) } else { Err(format!("{ended:?}")) };
            checked.err().map(|fault| format!("with {kilobytes} kB free: {fault}"))
        };
        (0..2 * rounds).map(|_| some_kilobytes(random)).filter_map(fill).collect()
    });
    println!("{refused} of {tried} commands ran out of space");
    assert!(refused > 0);
}

/// Two recorded sessions, of which an edit to `notes.md` mends one. Its fresh runs are due and have not begun.
const RUNS_DUE: &str = r#"
    rm -r sprag.toml ../.local; sprag init; mkdir checks; echo 'cmp -s said wanted' > checks/check.sh; echo no > notes.md
    git init -q --template=; git add .; git -c user.name=test -c user.email=test@example.org commit -qm first
    sprag config set native_checkers on; sprag config set min_protected 1; sprag track notes.md checks/check.sh
    echo 'grep -x "$(cat wanted)" notes.md > said; true' > ../agent
    send() { event sent $1 "$2"; sed "s/\"s\"/\"$word\"/" sent | sprag hook claude-code; }
    for word in no yes; do
        echo $word > wanted; send UserPromptSubmit ', "prompt": "Go."'; sh ../agent; send Stop; send SessionEnd
    done
    sprag config set agent "$(cat ../agent)"
    call write PreToolUse 1 Bash '{"command": "echo yes >> notes.md"}' ', "permission_mode": "dontAsk"'
    call result PostToolUse 1 Bash {}; event stop Stop
    sprag hook claude-code < write; echo yes >> notes.md; sprag hook claude-code < result
    flock "$(echo ../.local/share/sprag/stores/*)/tracking/runs.lock" sprag hook claude-code < stop
"#;

/// A run that a kill or a full disk spoils must not count against the edit.
#[test]
#[cfg_attr(target_os = "macos", ignore = "fresh runs take Linux")]
fn background_runs_that_are_killed_or_fill_the_disk_reach_the_same_decision() {
    let (stage, mut random, mut faults) = (Stage::new(), Rng::with_seed(7), Vec::new());
    stage.run(RUNS_DUE).exits(0);
    stage.keep("before");
    let started = Instant::now();
    stage.run("sprag background; grep yes notes.md").exits(0);
    let trial = Trial {
        stage: &stage,
        arguments: "background",
        head: None,
        after: Value::Null,
        took: started.elapsed(),
    };
    let mut check = |mishap: String, disturb: &dyn Fn() -> Finished| {
        stage.put_back("before");
        disturb();
        let is_done =
            || stage.run("sprag status --json").json()["background"]["edits"] == serde_json::json!([]);
        crate::track::eventually(|| {
            stage.run(
                r#"sprag status | grep -q 'starts them again' && sprag config set agent "$(cat ../agent)""#,
            );
            is_done().then_some(())
        });
        let left = stage.run("sprag verify; sprag hook claude-code < call-1; cat notes.md; sprag log");
        let is_admitted = left.status == Some(0) && left.stdout.contains("no\nyes\n");
        let waiting = stage.run("sprag status --json").json()["waiting"].take();
        faults.extend((!is_admitted || waiting != 0).then(|| format!("{mishap}: {left:?}")));
    };
    let changes = if rounds() > 1 { random.choose_multiple(trial.changes(), rounds()) } else { Vec::new() };
    changes.iter().for_each(|change| check(format!("killed at {change}"), &|| trial.killed_at(change)));
    for _ in 0..rounds() {
        let (time, room) = (trial.took.mul_f64(random.f64()), some_kilobytes(&mut random));
        check(format!("killed after {time:?}"), &|| trial.killed_after(time));
        check(format!("with {room} kB free"), &|| trial.with_room_for(room));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
