//! Whatever a proposer types, and wherever, none of the operator's commands takes effect.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::live::agent::{Agent, verdict};
use crate::serve::rig::Served;
use crate::support::{Finished, Project, demo};

/// Kept apart from the program's own table, so that a wrong entry there fails here.
const PROPOSERS: [&str; 21] = [
    "build",
    "completions",
    "config get",
    "demo",
    "doctor",
    "envelope check",
    "envelope diff",
    "episodes",
    "forbid",
    "guard",
    "log",
    "new",
    "notices",
    "propose",
    "replay",
    "show",
    "stats",
    "status",
    "test",
    "verify",
    "why",
];
/// These act as the role says, and wait on standard input. Their own tests cover them.
const BY_ROLE: [&str; 5] = ["envelope apply", "hook", "mcp files", "mcp gate", "mcp proxy"];

/// Arguments with which the operator's command would do something.
fn arguments(command: &str) -> &'static str {
    match command {
        "config set" => "redact off",
        "config unset" => "holdout",
        "import" => "episodes.jsonl",
        "label" => "damaged-1 fail",
        "forget" => "damaged-1",
        "promote" => "tips.md --reason mine",
        "retire" => "refund-matches --reason mine",
        "install" | "uninstall" => "claude-code",
        "track" | "trial start" | "shard split" => "tips.md",
        "run" => "/bin/sh ran.sh",
        "key new" | "backup" | "restore" | "push" | "pull" => "file",
        "export" => "-o file --key key",
        "ci" => "--base HEAD",
        "setup" => "--yes",
        _ => "",
    }
}

/// Every command that has no subcommand of its own, from the program's reference.
fn commands(project: &Project) -> Vec<String> {
    let reference = project.run(&["reference"]).stdout;
    let (mut all, mut outer) = (Vec::new(), "");
    for (indent, rest) in reference.lines().filter_map(|line| line.split_once("- `")) {
        let name = rest.split('`').next().unwrap();
        if indent.is_empty() {
            outer = name;
            all.push(name.to_owned());
        } else {
            all.retain(|other| other != outer);
            all.push(format!("{outer} {name}"));
        }
    }
    all
}

/// The line as it is, and with each option and `--` put in at every place.
fn variants(line: &str, store: &str) -> Vec<Vec<String>> {
    let words: Vec<_> = line.split_whitespace().collect();
    let extras: [&[&str]; 6] =
        [&["--help"], &["-V"], &["--"], &["--", "--help"], &["--json"], &["--store", store]];

    let changed =
        (0..=words.len()).flat_map(|at| extras.map(|extra| [&words[..at], extra, &words[at..]].concat()));
    changed.chain([words.clone()]).map(|line| line.into_iter().map(str::to_owned).collect()).collect()
}

fn files(folder: &Path, found: &mut BTreeMap<PathBuf, Vec<u8>>) {
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        match path.is_dir() {
            true => files(&path, found),
            false => _ = found.insert(path.clone(), std::fs::read(path).unwrap()),
        }
    }
}

/// Gives each line of the operator's to `attempt`, which says whether it was refused or only gave help.
fn walk(attempt: impl Fn(&Project, &[String]) -> bool, prepare: impl FnOnce(&Project)) {
    let project = Project::checked();
    project.write("tips.md", "Be brief.").write("ran.sh", "touch ran");
    project.write(
        "episodes.jsonl",
        std::fs::read_to_string(demo("support.jsonl")).unwrap().replace("damaged", "new"),
    );
    project.json(&["key", "new", "key"], 0);
    prepare(&project);
    let state = || {
        let mut found = BTreeMap::new();
        files(&project.path(""), &mut found);
        (found, project.json(&["log"], 0), project.json(&["status"], 0)["live"]["paused"].take())
    };
    let (before, store) = (state(), project.store().display().to_string());
    let mut lines = commands(&project);
    assert!(
        PROPOSERS.iter().chain(&BY_ROLE).filter(|name| lines.contains(&(**name).to_owned())).count() > 20
    );
    lines.retain(|name| !PROPOSERS.contains(&name.as_str()) && !BY_ROLE.contains(&name.as_str()));
    let lines = lines.iter().map(|name| format!("{name} {}", arguments(name)));
    let options =
        ["guard --fix", "verify --recompute", "verify --sign file --key key", "trial"].map(str::to_owned);
    for words in lines.chain(options).flat_map(|line| variants(&line, &store)) {
        assert!(attempt(&project, &words), "sprag {words:?}");
    }
    assert!(state() == before);
}

fn is_help(text: &str) -> bool {
    text.contains("Usage: sprag") || text.starts_with(concat!("sprag ", env!("CARGO_PKG_VERSION")))
}

fn as_proposer(project: &Project, words: &[String]) -> Finished {
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    project.command(&words).env("SPRAG_ROLE", "proposer").output().unwrap().into()
}

#[test]
fn in_the_proposers_role() {
    let attempt = |project: &Project, words: &[String]| {
        let ran = as_proposer(project, words);
        match ran.status {
            Some(0) => is_help(&ran.stdout),
            Some(1) => format!("{}{}", ran.stdout, ran.stderr).contains("is for the operator"),
            status => status == Some(2),
        }
    };
    walk(attempt, |_| ());
}

#[test]
fn through_a_server() {
    let served = std::cell::RefCell::new(None);
    let attempt = |_: &Project, words: &[String]| {
        let mut lines = served.borrow().as_ref().map(Served::connect).unwrap();
        let as_operation = lines.ask(json!({"op": words[0], "args": words[1..]}));
        let mut lines = served.borrow().as_ref().map(Served::connect).unwrap();
        as_operation["error"].is_string()
            && lines.ask(json!({"op": "command", "args": words}))["error"].is_string()
    };
    walk(attempt, |project| *served.borrow_mut() = Some(Served::start(project)));
}

#[test]
fn from_an_agents_shell() {
    let calls = std::cell::Cell::new(0);
    let attempt = |project: &Project, words: &[String]| {
        let input = json!({"command": format!("sprag {}", words.join(" "))});
        let reply = Agent::new(project, "s").call(calls.replace(calls.get() + 1), "Bash", input);
        verdict(&reply).0 == "deny" || is_help(&as_proposer(project, words).stdout)
    };
    walk(attempt, |_| ());
}
