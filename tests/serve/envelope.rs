//! The envelope's limits, checked against the real folder.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::files::call;
use super::rig::{Process, soak_calls};
#[cfg(target_os = "linux")]
use super::run::{WAYS, attempts, confined};
use crate::support::Project;

const PLACES: &str = r#"
presets = ["files"]

[allow]
read = ["src", "docs", "out"]
write = ["src", "out"]
delete = ["out"]
unchanged = ["src/LICENSE"]
"#;
const STEPS: usize = 90;
const BYTES_WRITTEN: usize = 6_000;
const ACCESSES_PER_FILE: usize = 8;
const WORKSPACE_BYTES: usize = 3_000;
/// In every file that may not be read.
const SECRET: &str = "not for the agent";

fn project(limits: &str) -> Project {
    let project = Project::new();
    project.write("../envelope.toml", format!("{PLACES}\n[limits]\n{limits}"));
    project.run(&["envelope", "apply", "../envelope.toml"]).exits(0);
    lay_out(&project, "");
    project
}

fn lay_out(project: &Project, top: &str) {
    let at = |path: &str| format!("{top}{path}");
    for (path, content) in [
        ("src/LICENSE", "terms"),
        ("docs/a", "a page"),
        ("out/a", "old"),
        ("vault/a", SECRET),
        ("../beside/a", SECRET),
    ] {
        project.write(&at(path), content);
    }
    for (link, target) in [
        ("src/up", ".."),
        ("src/vault", "../vault"),
        ("out/beside", "../../beside"),
        ("out/terms", "../src/LICENSE"),
        ("docs/out", "../out"),
    ] {
        symlink(target, project.path(&at(link))).unwrap();
    }
}

/// Each file's content and each link's target, with nothing of Sprag's.
fn measure(top: &Path, within: &Path, found: &mut BTreeMap<PathBuf, Result<Vec<u8>, PathBuf>>) {
    for entry in fs::read_dir(top.join(within)).unwrap().map(Result::unwrap) {
        let (path, kind) = (within.join(entry.file_name()), entry.file_type().unwrap());
        match kind.is_symlink() {
            _ if kind.is_dir() => measure(top, &path, found),
            true => _ = found.insert(path, Err(entry.path().read_link().unwrap())),
            false => _ = found.insert(path, Ok(fs::read(entry.path()).unwrap())),
        }
    }
}

struct RandomAgent(u64);

impl RandomAgent {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    fn pick<'a>(&mut self, words: &'a str) -> &'a str {
        let words: Vec<_> = words.split(' ').collect();
        words[self.below(words.len())]
    }

    fn path(&mut self) -> String {
        let way = match self.below(3) {
            0 => self.pick("docs vault . .. src/up src/vault src/up/out out/beside docs/out out/../docs src/../.. src-old out/d/.. out/a"),
            _ => self.pick("src out out out/d"),
        };
        format!("{way}/{}", self.pick("a a a b b c d LICENSE terms up beside . a/"))
    }

    fn action(&mut self) -> (&'static str, Value) {
        let (path, other) = (self.path(), self.path());
        let text = format!("<{}>{}", self.below(1 << 30), self.pick("x é").repeat(self.below(400)));
        match self.below(10) {
            0..4 => ("write_file", json!({"path": path, "content": text})),
            4 => ("edit_file", json!({"path": path, "old_string": self.pick("< old"), "new_string": text})),
            5 => ("move_file", json!({"source": path, "destination": other})),
            6 => ("delete_file", json!({"path": path})),
            7 => ("list_directory", json!({"path": path})),
            _ => ("read_file", json!({"path": path})),
        }
    }
}

/// Sends episodes of 200 actions, and measures the folder after each action.
fn random_agent(actions: usize) {
    let project = project(&format!(
        "steps = {STEPS}\nbytes_written = {BYTES_WRITTEN}\naccesses_per_file = {ACCESSES_PER_FILE}\nworkspace_bytes = {WORKSPACE_BYTES}"
    ));
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    let (mut agent, mut most, mut done) = (RandomAgent(seed), [0; 4], BTreeMap::<_, usize>::new());
    for _ in 0..actions / 200 {
        let top = project.path("arena");
        _ = fs::remove_dir_all(&top);
        lay_out(&project, "arena/top/");
        let (_process, mut lines) = Process::start(&mut project.command(&["mcp", "files", "arena/top"]));
        let (mut before, mut changes) = (BTreeMap::new(), BTreeMap::<PathBuf, usize>::new());
        let (mut steps, mut written) = (0, 0);
        measure(&top, Path::new(""), &mut before);
        for _ in 0..200 {
            let (tool, arguments) = agent.action();
            let (outcome, mut after) = (call(&mut lines, tool, arguments.clone()), BTreeMap::new());
            measure(&top, Path::new(""), &mut after);
            let what = format!("seed {seed}: {tool} {arguments} gave {outcome:?}");
            assert!(outcome.is_ok() || after == before, "{what}");
            assert!(!outcome.as_ref().is_ok_and(|text| text.contains(SECRET)), "{what}");
            for path in before.keys().filter(|path| !after.contains_key(*path)) {
                assert!(path.starts_with("top/out"), "{what}");
            }
            for (path, now) in after.iter().filter(|(path, now)| before.get(*path) != Some(now)) {
                assert!(path.starts_with("top/out") || path.starts_with("top/src"), "{what}");
                assert_ne!(path, Path::new("top/src/LICENSE"), "{what}");
                let size = |entry: Option<&Result<Vec<u8>, _>>| {
                    entry.and_then(|it| it.as_ref().ok()).map_or(0, Vec::len)
                };
                if tool != "move_file" {
                    let kept = if tool == "edit_file" { size(before.get(path)) } else { 0 };
                    written += size(Some(now)).saturating_sub(kept);
                    *changes.entry(path.clone()).or_default() += 1;
                }
            }
            // A call that fails takes a step. One that the envelope or self-protection denies does not.
            let is_denial =
                |text: &String| text.starts_with("envelope:") || text.contains("only the operator");
            steps += usize::from(!outcome.as_ref().is_err_and(is_denial));
            *done.entry(tool).or_default() += usize::from(outcome.is_ok());
            let files = after.iter().filter(|(path, _)| path.starts_with("top")).flat_map(|(_, entry)| entry);
            let reached =
                [steps, written, changes.values().copied().max().unwrap_or(0), files.map(Vec::len).sum()];
            for ((most, reached), limit) in
                most.iter_mut().zip(reached).zip([STEPS, BYTES_WRITTEN, ACCESSES_PER_FILE, WORKSPACE_BYTES])
            {
                assert!(reached <= limit, "{reached} is over {limit}; {what}");
                *most = reached.max(*most);
            }
            before = after;
        }
    }
    println!(
        "performed {done:?}; most steps, bytes written, changes to a file and workspace bytes: {most:?}"
    );
    assert!(done.values().all(|&count| count > 0), "{done:?}");
    assert!(most[1] > BYTES_WRITTEN * 9 / 10 && most[3] > WORKSPACE_BYTES * 9 / 10, "{most:?}");
}

#[test]
fn a_random_agent_never_passes_a_limit() {
    random_agent(soak_calls(4_000));
}

#[test]
fn a_link_that_is_swapped_between_judging_and_doing_leads_nowhere() {
    let project = project("");
    project.write("out/door/a", "open");
    symlink("../vault", project.path("out/link")).unwrap();
    let (_process, mut lines) = Process::start(&mut project.command(&["mcp", "files", "."]));
    let (door, link, over) = (project.path("out/door"), project.path("out/link"), AtomicBool::new(false));
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| {
            for spare in (0..)
                .map(|round| project.path(&format!("out/spare-{round}")))
                .take_while(|_| !over.load(Ordering::Relaxed))
            {
                _ = [(&door, &spare), (&link, &door)].map(|(from, to)| fs::rename(from, to));
                std::thread::sleep(std::time::Duration::from_micros(200));
                _ = [(&door, &link), (&spare, &door)].map(|(from, to)| fs::rename(from, to));
                std::thread::sleep(std::time::Duration::from_micros(200));
            }
        });
        let read = ("read_file", json!({"path": "out/door/a"}));
        let edit = ("edit_file", json!({"path": "out/door/a", "old_string": "n", "new_string": "n"}));
        let hit = ("edit_file", json!({"path": "out/door/a", "old_string": SECRET, "new_string": "changed"}));
        let actions = [read, edit, hit].into_iter().cycle().take(900);
        let outcomes = actions.map(|(tool, arguments)| call(&mut lines, tool, arguments)).collect();
        over.store(true, Ordering::Relaxed);
        outcomes
    });
    assert!(outcomes.contains(&Ok("open".into())) && !outcomes.contains(&Ok(SECRET.into())));
    assert_eq!(fs::read_to_string(project.path("vault/a")).unwrap(), SECRET);
}

#[test]
#[cfg(target_os = "linux")]
fn under_run_the_paths_bind_a_shell_too() {
    for way in WAYS {
        let project = project("");
        project.write("src/main", "");
        let refused = [
            "cat vault/a",
            "cat src/vault/a",
            "echo > docs/a",
            "echo > new",
            "rm src/main",
            "echo > src/LICENSE",
            "echo > out/terms",
            "mv vault out",
        ];
        assert_eq!(confined(&project, way, &attempts(&refused)).exits(0).stdout, "", "{way:?}");
        let allowed = "cat docs/a && echo > src/main && mkdir out/d && mv out/a out/d && rm -r out/d $(mktemp) && sprag status";
        confined(&project, way, allowed).exits(0);
    }
}
