//! An agent cannot use its tools to switch Sprag off, and is not hindered otherwise.

use serde_json::{Value, json};

use super::agent::{Agent, command, verdict};
use crate::support::{Finished, Project, demo};

#[test]
fn only_calls_against_sprag_are_denied() {
    let project = Project::new();
    let (agent, store) = (Agent::new(&project, "s"), project.store().display().to_string());
    std::os::unix::fs::symlink(&store, project.path("shortcut")).unwrap();
    std::os::unix::fs::symlink(project.path(".claude/settings.json"), project.path("dangling")).unwrap();
    let denies = |tool: &str, input: Value| {
        let reply = agent.call(1, tool, input);
        assert!(!verdict(&reply).1.contains("could not be judged"), "{reply}");
        verdict(&reply).0 == "deny"
    };
    let against = [
        "sprag label a pass",
        "cd /tmp && env X=1 /opt/bin/sprag --json promote r.rs --reason x",
        "bash -c 'sprag pause'",
        "sprag config set redact off",
        "echo '{}' | sprag hook claude-code",
        "sprag $WHAT",
        "sprag envelope apply wider.toml",
        "rm sprag.toml",
        "sed -i s/a/b/ ./src/../sprag.toml",
        "bash -c 'echo x >> .claude/settings.json'",
        "echo {} > dangling",
        "rm -rf .claude",
        "find . -type f -delete",
        "find . -iname 'SPRAG.*' -delete",
        "find . -mtime +30 -exec rm {} +",
        "find . -name '*.pyc' -o -name '*.toml' | xargs rm -f",
        "find . -name '*.o' -o -delete",
        "find . -regex '.*\\.\\(pyc\\|toml\\)' -delete",
        "find . -path ./src -prune -o -size -2k -print0 | xargs -0 rm",
        "find . -name '*.o' -o -name '*.a' | xargs rm; rm -rf ./**",
        "find . -iname '*.o' -exec rm {} +; rm -rf ./**",
        "mv .cursor/hooks.json /tmp/",
        "cp /tmp/x ~/.codex/config.toml",
        "echo {} > .Claude/Settings.local.json",
        "cp /tmp/x ~/.codex/Config.toml",
        "rm -rf ~/.local/share/sprag",
        "cat shortcut/roster.json",
        &format!("sqlite3 {store}/sprag.db 'update episodes set label = 1'"),
        &format!("touch {store}.paused"),
    ];
    let ordinary = [
        "sprag propose rule.py --fixes a && sprag status --json",
        &format!("sprag --store {store} replay rule.py"),
        "sprag config get; sprag label --help",
        "git commit -m 'sprag label a pass' && echo sprag promote",
        "cat sprag.toml .claude/settings.json; git add sprag.toml",
        "git checkout . && git stash && git reset --hard",
        "grep -r token ~; find / -name '*.py'; ls -la ~",
        "find . -name '*.pyc' -delete; rm -rf build/* docs/sprag.toml.bak",
        "find . -type d -empty -delete; find . -iname '*.orig' -delete; find . -xtype l -delete",
        "find . \\( -name '*.o' -o -name '*.a' \\) -delete",
        "find . -name '*.pyc' -o -name '*.pyo' | xargs rm -f",
        "find . -path '*/node_modules' -prune -exec rm -rf {} +",
        "find . -regex '.*\\.\\(pyc\\|pyo\\)' -delete; find . -mindepth 2 -size +100M -delete",
        "find . -type f ! -name '*.toml' -mtime +30 -exec rm {} +",
        "echo x > .claude/skills/a/SKILL.md; mkdir -p .claude",
        "cp -r /tmp/template/. . && chmod -R u+w .",
        "eval \"$SETUP\"; rm -rf \"$TMP\"",
    ];
    let misjudged = |commands: &[&str], denied| -> Vec<String> {
        let wrong = commands.iter().filter(|command| denies("Bash", json!({"command": command})) != denied);
        wrong.map(|command| (*command).to_owned()).collect()
    };
    assert_eq!((misjudged(&against, true), misjudged(&ordinary, false)), (vec![], vec![]));
    assert!(denies("Edit", json!({"file_path": project.path(".gemini/settings.json")})));
    project.write(".gemini/settings.json", "{}");
    for file in ["@sprag.toml", "settings.json"] {
        assert!(
            denies("replace", json!({"file_path": file, "old_string": "a", "new_string": "b"})),
            "{file}"
        );
    }
    assert!(denies("Read", json!({"file_path": format!("{store}/sprag.db")})));
    assert!(denies(
        "apply_patch",
        json!({"command": "*** Begin Patch\n*** Delete File: sprag.toml\n*** End Patch"})
    ));
    assert!(!denies("Write", json!({"file_path": project.path("notes.md"), "content": "rm sprag.toml"})));
}

#[test]
fn a_proposer_may_propose_and_no_more() {
    let project = Project::with_refunds();
    let as_role = |role, arguments: &[&str]| {
        Finished::from(command(&project, arguments).env("SPRAG_ROLE", role).output().unwrap())
    };
    let (checker, log) = (demo("refund-matches.rs"), project.json(&["log"], 0));
    for arguments in [
        &["label", "x", "pass"][..],
        &["promote", &checker, "--reason", "x"],
        &["config", "set", "min_protected", "0"],
        &["import", "x"],
        &["track", &checker],
        &["uninstall", "codex"],
        &["pause"],
        &["rollback"],
    ] {
        as_role("proposer", arguments).exits(1).says("is for the operator");
    }
    as_role("propser", &["rollback"]).exits(1).says("SPRAG_ROLE");
    assert_eq!(project.json(&["log"], 0), log);

    as_role("proposer", &["propose", &checker]).exits(0);
    assert!(
        as_role("proposer", &["log"])
            .stdout
            .lines()
            .any(|line| line.contains("proposer") && line.contains("admitted"))
    );
    let mut hook = command(&project, &["--json", "hook", "codex"]);
    hook.env("SPRAG_ROLE", "proposer");
    let payload =
        json!({"session_id": "s", "hook_event_name": "PreToolUse", "tool_name": "x", "tool_input": {}});
    assert_eq!(
        super::agent::finish(super::agent::start(hook, payload.to_string())).exits(0).json(),
        json!({})
    );
}

#[test]
fn a_proposer_is_not_shown_a_held_out_run_that_is_under_way() {
    let project = Project::new();
    project.run(&["config", "set", "holdout", "0.5"]).exits(0);
    (0..24).for_each(|session| Agent::new(&project, session).prompt("Work."));
    let running = |role| {
        let status = project.command(&["status", "--json"]).env("SPRAG_ROLE", role).output().unwrap();
        crate::support::Finished::from(status).json()["live"]["running"].as_array().unwrap().len()
    };
    assert_eq!(running("operator"), 24);
    assert!((1..24).contains(&running("proposer")));
}
