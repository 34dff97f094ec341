//! Two sessions, a person, git and kills, in a seeded random order, against a model that knows who wrote each line.
//!
//! Every line is unique. `SPRAG_TEST_SEEDS=N` or `FROM..TO` runs other seeds.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use serde_json::json;

use super::*;
use crate::live::agent::verdict;

const STEPS: usize = 60;
type Lines = BTreeSet<String>;

#[derive(Clone)]
enum Change {
    Add(String),
    Remove(String),
    Nothing,
}

/// A call that the hook has let through.
struct Open {
    change: Change,
    asked: bool,
    has_run: bool,
    /// A file tool fails if the text that it is to replace has gone meanwhile.
    has_failed: bool,
    /// Its input does not say what it will write, so a person's edit meanwhile cannot be told from its own.
    is_opaque: bool,
}

struct Slot<'a> {
    session: Session<'a>,
    open: Option<Open>,
}

struct World<'a> {
    project: &'a Project,
    random: Rng,
    slots: Vec<Slot<'a>>,
    serial: u32,
    /// A killed session has left an opaque call open.
    is_haunted: bool,
    /// What the open calls of killed sessions were to do.
    left_open: Vec<Change>,
    /// People's lines, and the lines that they removed, where no opaque call spanned the change.
    theirs: Lines,
    removed: Lines,
    /// Agents' lines on which nobody has decided.
    undecided: Lines,
    /// The lines that Sprag took off the disk.
    taken: Lines,
    story: Vec<String>,
}

impl<'a> World<'a> {
    fn disk(&self) -> Lines {
        read(self.project, NOTES).lines().map(str::to_owned).collect()
    }

    fn fresh(&mut self, author: &str) -> String {
        self.serial += 1;
        format!("{author}-{}.", self.serial)
    }

    fn some_change(&mut self, author: &str) -> Change {
        let removable = self.disk().into_iter().filter(|line| line != "title").collect::<Vec<_>>();
        match self.random.choice(removable).filter(|_| self.random.u8(..3) == 0) {
            Some(line) => Change::Remove(line),
            None => Change::Add(self.fresh(author)),
        }
    }

    /// Lines are added below the title, as the agent's file tool says it will.
    fn apply(&mut self, change: &Change) {
        let (old, new) = replacement(change);
        self.story.push(format!("  {old:?} becomes {new:?}"));
        self.project.write(NOTES, read(self.project, NOTES).replacen(&old, &new, 1));
    }

    /// Runs something of Sprag's, and checks what it did to the file.
    fn sprag<T>(&mut self, what: &str, action: impl FnOnce(&Self) -> T) -> T {
        self.story.push(what.to_owned());
        let (before, result) = (self.disk(), action(self));
        let (gone, back) = (&before - &self.disk(), &self.disk() - &before);
        self.check(gone.is_disjoint(&self.theirs), "a person's line was put back");
        self.check(back.is_disjoint(&self.removed), "a line that a person removed is back");
        self.taken.extend(gone);
        result
    }

    #[track_caller]
    fn check(&self, holds: bool, otherwise: &str) {
        assert!(holds, "{otherwise}\n{}\n{}", self.story.join("\n"), read(self.project, NOTES));
    }

    fn is_clear(&self) -> bool {
        !self.is_haunted
            && self.slots.iter().all(|slot| slot.open.as_ref().is_none_or(|open| !open.is_opaque))
    }

    fn person_edits(&mut self) {
        let change = self.some_change("person");
        // Doing by hand just what an open call is about to do is that call's doing, for all that anyone can see.
        // And if its line is gone before it reports, it seems to have written whatever else is new.
        let is_meant = |line: &String| {
            let open = self.slots.iter().flat_map(|slot| &slot.open).map(|open| &open.change);
            open.chain(&self.left_open)
                .any(|it| matches!(it, Change::Remove(its) | Change::Add(its) if its == line))
        };
        self.story.push("the person edits".into());
        match &change {
            Change::Remove(line) if is_meant(line) => return,
            Change::Remove(line) => {
                self.theirs.remove(line);
                self.removed.extend(self.is_clear().then(|| line.clone()));
            }
            Change::Add(line) => self.theirs.extend(self.is_clear().then(|| line.clone())),
            Change::Nothing => {}
        }
        self.apply(&change);
    }

    /// Opens a call, runs it or reports it: whichever is next for the session.
    fn call_goes_on(&mut self, at: usize) {
        match self.slots[at].open.take() {
            None => {
                let change = self.some_change("agent");
                let (old, new) = replacement(&change);
                let edit =
                    json!({"file_path": self.project.path(NOTES), "old_string": old, "new_string": new});
                // A person may refuse any call, so only the unattended session's script is known to have run.
                let (tool, input, change, is_opaque) = match self.random.u8(..5) {
                    0 => ("Bash", json!({"command": "grep -c . CLAUDE.md"}), Change::Nothing, false),
                    1 if at == 1 => ("Bash", json!({"command": "python3 tidy.py"}), change, true),
                    _ => ("Edit", edit, change, false),
                };
                let reply =
                    self.sprag(&format!("{at} opens {input}"), |it| it.slots[at].session.open(tool, input));
                self.slots[at].open = Some(Open {
                    change,
                    asked: verdict(&reply).0 == "ask",
                    has_run: false,
                    has_failed: false,
                    is_opaque,
                });
            }
            Some(open) if open.asked && !open.has_run && self.random.u8(..4) == 0 => {
                self.sprag(&format!("{at} is refused"), |it| it.slots[at].session.prompt());
            }
            Some(open) if !open.has_run => {
                self.story.push(format!("{at} runs"));
                let has_failed =
                    !open.is_opaque && !read(self.project, NOTES).contains(&replacement(&open.change).0);
                self.apply(&open.change);
                if let Change::Add(line) = &open.change {
                    self.undecided.insert(line.clone());
                }
                self.slots[at].open = Some(Open { has_run: true, has_failed, ..open });
            }
            Some(open) if open.has_failed => {
                _ = self.sprag(&format!("{at} fails"), |it| it.slots[at].session.fail())
            }
            Some(open) => {
                match open.change {
                    Change::Add(line) if open.asked => _ = self.undecided.remove(&line),
                    Change::Remove(line) if open.asked => _ = self.theirs.remove(&line),
                    _ => {}
                }
                self.sprag(&format!("{at} reports"), |it| it.slots[at].session.finish());
            }
        }
    }

    fn stop(&mut self, at: usize) {
        while self.slots[at].open.is_some() {
            self.call_goes_on(at);
        }
        self.sprag(&format!("{at} stops"), |it| it.slots[at].session.stop());
    }

    /// The host dies, perhaps with its stop hook at work, and another session takes its place.
    fn kill(&mut self, at: usize) {
        let (open, delay) = (self.slots[at].open.take(), Duration::from_micros(self.random.u64(..40_000)));
        self.is_haunted |= open.as_ref().is_some_and(|open| open.is_opaque);
        self.left_open.extend(open.as_ref().map(|open| open.change.clone()));
        if open.is_none() {
            self.sprag(&format!("{at}'s stop is killed after {delay:?}"), |it| {
                let mut hook = it.slots[at].session.agent.start("Stop", json!({}));
                std::thread::sleep(delay);
                hook.kill().and_then(|()| hook.wait()).unwrap();
            });
        }
        let (name, project) = (self.fresh("session"), self.project);
        self.slots[at].session = self.sprag(&format!("{at} is replaced"), |_| session(project, at, &name));
    }

    /// The unattended agent runs git, on a tree that the person has committed.
    fn git(&mut self) {
        while self.slots[1].open.is_some() {
            self.call_goes_on(1);
        }
        let (line, branch) = (self.fresh("git"), self.fresh("branch").replace('.', ""));
        let commit = format!("echo {line} >> CLAUDE.md && git commit -am {line}");
        let (kind, before) = (self.random.u8(..3), self.disk());
        if kind > 0 {
            sh(self.project, "git commit -qam work --allow-empty");
        }
        let commands = match kind {
            0 => vec!["git stash".to_owned(), "git stash pop || true".to_owned()],
            1 => {
                sh(
                    self.project,
                    &format!("git worktree add -qb {branch} ../{branch}; cd ../{branch}; {commit}"),
                );
                self.theirs.insert(line);
                vec![format!("git cherry-pick {branch}")]
            }
            _ => {
                self.undecided.insert(line);
                vec![
                    format!("git checkout -b {branch} && {commit} && git checkout main"),
                    format!("git merge {branch}"),
                ]
            }
        };
        for command in commands {
            self.sprag(&command, |it| it.slots[1].session.open("Bash", json!({"command": command})));
            sh(self.project, &command);
            self.sprag("1 reports", |it| it.slots[1].session.finish());
        }
        self.check(before.is_subset(&self.disk()), "git lost a line");
    }

    fn accept_one(&mut self) {
        let edits = self.sprag("review", |it| waiting(it.project));
        let Some(edit) = self.random.choice(edits) else { return };
        for line in edit["diff"].as_str().unwrap().lines().filter(|line| line.starts_with(['+', '-'])) {
            // The person has read the diff, so whatever it says may now happen.
            self.undecided.remove(&line[1..]);
            self.theirs.remove(&line[1..]);
            self.removed.remove(&line[1..]);
        }
        let taken = self.taken.clone();
        self.sprag(&format!("accept {}", edit["diff"]), |it| accept(it.project, &edit));
        // What an accepted edit removes is removed on the person's word.
        self.taken = taken;
    }

    /// Every session stops or is found to be gone, after which the file must hold just what people have decided.
    fn come_to_rest(&mut self) {
        (0..2).for_each(|at| self.stop(at));
        self.sprag("an hour passes", |it| {
            let_an_hour_pass(it.project);
            eventually(|| {
                let edits = it.project.json(&["status"], 0)["background"]["edits"].take();
                edits.as_array().unwrap().iter().all(|edit| !edit["version"].is_null()).then_some(())
            });
        });
        self.is_haunted = false;
        self.left_open.clear();
        self.check(self.disk().is_disjoint(&self.undecided), "an agent's line is in force undecided");
        self.check(self.theirs.is_subset(&self.disk()), "an agent's removal is in force undecided");
    }
}

fn replacement(change: &Change) -> (String, String) {
    match change {
        Change::Add(line) => ("title\n".into(), format!("title\n{line}\n")),
        Change::Remove(line) => (format!("{line}\n"), String::new()),
        Change::Nothing => Default::default(),
    }
}

fn session<'a>(project: &'a Project, at: usize, name: &str) -> Session<'a> {
    if at == 0 { Session::attended(project, name) } else { Session::unattended(project, name) }
}

fn play(seed: u64) {
    let project = with_notes("title\nfirst.\nsecond.\n");
    project.run(&["config", "set", "holdout", "0"]).exits(0);
    let slot = |at: usize| Slot { session: session(&project, at, &at.to_string()), open: None };
    let mut world = World {
        project: &project,
        random: Rng::with_seed(seed),
        slots: (0..2).map(slot).collect(),
        serial: 0,
        is_haunted: false,
        left_open: Vec::new(),
        theirs: ["title", "first.", "second."].map(Into::into).into(),
        removed: Lines::new(),
        undecided: Lines::new(),
        taken: Lines::new(),
        story: vec![format!("seed {seed}")],
    };
    for _ in 0..STEPS {
        let at = world.random.usize(..2);
        match world.random.u8(..25) {
            0..4 => world.person_edits(),
            4..6 => world.stop(at),
            6 => world.kill(at),
            7..9 => world.git(),
            9 => world.accept_one(),
            10 => world.come_to_rest(),
            _ => world.call_goes_on(at),
        }
    }
    world.come_to_rest();
    project.run(&["track", "--recover", "CLAUDE"]);
    let recovered = sh(&project, "cat CLAUDE.edit-*/CLAUDE.md || true");
    let lost: Vec<_> = world
        .taken
        .iter()
        .filter(|line| !recovered.contains(*line) && !world.disk().contains(*line))
        .collect();
    world.check(lost.is_empty(), &format!("{lost:?} cannot be recovered"));
    project.run(&["verify"]).exits(0);
}

#[test]
fn nothing_is_lost_a_persons_edit_stays_and_an_agents_needs_a_decision() {
    // In seed 27, two sessions and a person add lines at one spot before any of their calls reports.
    let Ok(seeds) = std::env::var("SPRAG_TEST_SEEDS") else { return [0, 1, 27].into_iter().for_each(play) };
    let (from, to) = seeds.split_once("..").unwrap_or(("0", &seeds));
    let seeds = from.parse().unwrap()..to.parse().unwrap();
    let failed: Vec<u64> = seeds.filter(|&seed| std::panic::catch_unwind(|| play(seed)).is_err()).collect();
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}
