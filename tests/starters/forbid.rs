//! `sprag forbid`. Every command in these tests is text to be judged. None is run.

use serde_json::{Value, json};
use sprag_model::Artifact;

use crate::support::{Finished, Project, episode, repository};

/// Runs `sprag forbid` with no program on the path, so with neither Rust nor Python.
fn forbid(project: &Project, role: &str, arguments: &[&str]) -> Finished {
    let mut command = project.command(&[&["--json", "forbid"], arguments].concat());
    command.env("PATH", "").env("SPRAG_ROLE", role).output().unwrap().into()
}

fn bash(command: &str) -> (&'static str, Value) {
    ("Bash", json!({ "command": command }))
}

fn file(tool: &'static str, path: &str) -> (&'static str, Value) {
    (tool, json!({ "file_path": path }))
}

/// Records each call as an episode, and expects the rule to match exactly the `stopped` ones.
#[track_caller]
fn assert_stops(arguments: &[&str], stopped: &[(&str, Value)], others: &[(&str, Value)]) {
    let (project, calls) = (Project::new(), [stopped, others].concat());
    project.import(calls.iter().enumerate().map(|(number, call)| {
        let mut episode = episode(&number.to_string(), None, std::slice::from_ref(call));
        episode["root"] = "/home/dev/app".into();
        episode
    }));
    let shown = forbid(&project, "operator", arguments).exits(4).json();
    let call = |hit: &Value| &calls[hit["episode"].as_str().unwrap().parse::<usize>().unwrap()];
    let matched: Vec<_> = shown["matches"].as_array().unwrap().iter().map(call).collect();
    assert_eq!(matched, Vec::from_iter(stopped));
    assert!(project.active().is_empty());
}

#[test]
fn a_command_is_matched_as_it_is_parsed() {
    let stopped = [
        "cd a && sudo pip3 -q install x",
        "python -m pip install x",
        "sh -c 'pip --proxy p install x'",
        "mise x -- pip install x",
    ];
    let others = [
        "uv pip install x",
        "pipx install x",
        "pip show install",
        "git commit -m 'pip install'",
        "echo pip install",
    ];
    let hidden = ("PowerShell", json!({"command": "pip install x"}));
    assert_stops(&["pip", "install"], &[&stopped.map(bash)[..], &[hidden]].concat(), &others.map(bash));
    assert_stops(
        &["git push --force"],
        &["git -C a push -uf origin", "git push origin --force"].map(bash),
        &["git push", "git push --force-with-lease", "git checkout -f"].map(bash),
    );
    assert_stops(&["curl | sh"], &[bash("curl -s a | tee b | sudo sh")], &[bash("curl -O a; sh b")]);
    assert_stops(
        &["kubectl delete -n 'prod*'"],
        &[bash("kubectl --namespace=prod-eu delete pod a")],
        &[bash("kubectl -n test delete pod prod")],
    );
}

#[test]
fn a_path_is_matched_however_it_is_reached() {
    let commands = ["cd gen && echo > a", "sed -i s/a/b/ */a.ts", "rm -r .", "cp a src/../gen/"];
    assert_stops(
        &["--write", "gen/**"],
        &[&commands.map(bash)[..], &[file("Edit", "/home/dev/app/gen/a/b.ts")]].concat(),
        &["cat gen/a > b", "touch src/gen/a gen2/a /tmp/gen/a", "find . -name '*.pyc' -delete"].map(bash),
    );
    assert_stops(
        &["--read", ".env", "--write", "~/.ssh", "--tool", "mcp__db__drop*"],
        &[file("Read", "web/.env"), bash("echo >> $HOME/.ssh/config"), ("mcp__db__drop_table", json!({}))],
        &[bash("cat * .env.example; ls .env"), file("Write", ".ssh/a"), ("mcp__db__query", json!({}))],
    );
}

#[test]
fn a_command_may_have_to_follow_another() {
    let arguments = ["git commit", "--unless-after", "pytest"];
    let stopped = ["git commit", "git commit; pytest", "pytest --version; git commit"];
    assert_stops(&arguments, &stopped.map(bash), &[bash("uv run pytest -q && git commit")]);

    let project = Project::new();
    let mut broken = episode("broken", None, &["pytest", "pytest", "git commit"].map(bash));
    broken["events"][3]["failed"] = true.into();
    project.import([broken, episode("tested", None, &["python -m pytest", "ls", "git commit"].map(bash))]);
    let matches = forbid(&project, "operator", &arguments).json()["matches"].take();
    assert_eq!((matches.as_array().unwrap().len(), &matches[0]["episode"]), (1, &json!("broken")));
}

#[test]
fn the_operators_rule_is_firm_and_stops_a_live_call() {
    let (project, arguments) = (Project::new(), ["pip install", "--say", "Use uv.", "--yes"]);
    assert_eq!(forbid(&project, "operator", &arguments).exits(0).json()["name"], "no-pip-install");
    let before = project.json(&["status"], 0);
    assert_ne!(before["active"][0]["authority"], "provisional");
    forbid(&project, "operator", &arguments).exits(0);
    assert_eq!(project.json(&["status"], 0)["generation"], before["generation"]);
    project
        .run(&["show", "no-pip-install", "--full"])
        .says("//! Forbids running `pip install`.")
        .says("a mention is let through");

    let payload = json!({
        "hook_event_name": "PreToolUse", "session_id": "s", "cwd": project.path(""), "tool_use_id": "1",
        "tool_name": "Bash", "tool_input": {"command": "pip install a"},
    });
    for _attempt in 0..2 {
        project
            .pipe(&["hook", "claude-code"], payload.to_string())
            .says("deny")
            .says("is forbidden here. Use uv.");
    }
}

#[test]
fn a_rule_never_takes_the_place_of_a_different_one() {
    let project = Project::new();
    for glob in ["gen/**", "gen/*.*"] {
        forbid(&project, "operator", &["--write", glob, "--yes"]).exits(0);
    }
    forbid(&project, "operator", &["--write", "gen/**", "--say", "Regenerate.", "--yes"]).exits(0);
    forbid(&project, "operator", &["ls", "--name", "no-writing-gen", "--yes"])
        .exits(1)
        .says("another module");
    assert_eq!(project.active(), ["no-writing-gen", "no-writing-gen-2"]);
}

#[test]
fn an_agents_rule_is_a_proposal() {
    let project = Project::new();
    for (role, arguments) in
        [("proposer", ["pip install", "--yes"]), ("operator", ["npm install", "--propose"])]
    {
        let decided = forbid(&project, role, &arguments).json();
        assert!(decided["decision"].is_string() && decided["authority"] != "firm", "{decided}");
    }
    let active = project.json(&["status"], 0)["active"].take();
    assert!(active.as_array().unwrap().iter().all(|rule| rule["authority"] == "provisional"), "{active}");
    // An agent's shell may lack the proposer's role, so the hooks keep `--yes` from it.
    assert_eq!(project.run(&["whose", "--", "forbid", "ls", "-y"]).stdout, "forbid --yes");
    assert_eq!(project.run(&["whose", "--", "forbid", "ls"]).stdout, "");
}

#[test]
fn a_pattern_that_cannot_work_is_refused_with_its_cause() {
    let project = Project::new();
    for (arguments, cause) in [
        (&[][..], "nothing is named"),
        (&[" "], "is empty"),
        (&["git 'push"], "plain shell"),
        (&["echo > a"], "redirection"),
        (&["--write", "*.{js,ts}"], "braces"),
        (&["--write", "../a"], "`..`"),
        (&["make", "--unless-after", "make"], "another command"),
    ] {
        forbid(&project, "operator", arguments).exits(1).says(cause);
    }
}

#[test]
fn the_built_rule_carries_the_source_that_is_in_the_repository() {
    let folder = repository("host/app/src/forbid/module");
    let built = Artifact::parse(std::fs::read(format!("{folder}.wasm")).unwrap().into()).unwrap();
    let source = sprag_toolchain::Source::read(folder.as_ref()).unwrap();
    assert!(*built.package() == source.package, "run host/app/src/forbid/build.sh");
}
