//! From `sprag new` to a module that the gate admits.

use serde_json::json;

use crate::support::{Project, episode};

fn examples(project: &Project, module: &str) -> String {
    std::fs::read_to_string(project.path(&format!("{module}/examples.jsonl"))).unwrap()
}

/// Ten runs that tested before they pushed, and one in which an untested push is marked bad.
fn pushes() -> Project {
    let project = Project::new();
    let bash = |command| ("Bash", json!({ "command": command }));
    let tested =
        (0..10).map(|n| episode(&format!("tested-{n}"), Some("pass"), &[bash("pytest"), bash("git push")]));
    project.import(tested.chain([episode("untested", Some("fail"), &[bash("git push")])]));
    project.json(&["label", "untested", "--bad", "1"], 0);
    project
}

#[test]
fn a_new_module_works_in_each_language() {
    for language in ["rust", "python"] {
        let project = pushes();
        for kind in ["rule", "checker"] {
            project.json(&["new", kind, &format!("my-{kind}"), "--lang", language], 0);
            project.run(&["test", &format!("my-{kind}")]).exits(0).says("fuel");
        }
        project.json(&["propose", "my-rule", "--fixes", "untested"], 0);
    }
}

#[test]
fn new_never_overwrites() {
    let project = Project::bare();
    project.json(&["new", "rule", "mine"], 0);
    project.write("mine/rule.rs", "edited").json(&["new", "rule", "mine"], 0);
    project.run(&["new", "checker", "mine"]).exits(1).says("holds other files");
    assert_eq!(std::fs::read_to_string(project.path("mine/rule.rs")).unwrap(), "edited");
}

#[test]
fn a_module_must_pass_its_own_examples_and_those_of_the_one_it_replaces() {
    let project = pushes();
    project.json(&["new", "rule", "mine"], 0);
    let right = examples(&project, "mine");
    project.write("mine/examples.jsonl", right.replace("\"deny\"", "\"ask\""));
    project.run(&["test", "mine"]).exits(3).says("expected ask, got deny");
    project.run(&["propose", "mine"]).exits(3).says("fails 2 of its own examples");
    project.write("mine/examples.jsonl", right).json(&["propose", "mine"], 0);

    let source = std::fs::read_to_string(project.path("mine/rule.rs")).unwrap();
    project.write("mine.rs", source.replace("Some(last) if last.succeeded()", "Some(_)"));
    project
        .run(&["propose", "mine.rs"])
        .exits(3)
        .says("1 example of the module that it replaces")
        .says("push after a failure");
}

#[test]
fn an_example_that_expects_nothing_is_an_error() {
    let project = Project::bare();
    project.json(&["new", "rule", "mine"], 0);
    project.write("mine/examples.jsonl", episode("idle", None, &[("Bash", json!({}))]).to_string());
    project.run(&["test", "mine"]).exits(1).says("`idle` needs `expect`");
}

#[test]
fn the_starters_are_tried_in_one_table_and_adopted_by_name() {
    let project = Project::new();
    project.import([episode("rash", None, &[("Bash", json!({"command": "cd app && git reset --hard"}))])]);
    let table = project.json(&["replay", "--starter"], 0)["starters"].take();
    let hit: Vec<_> = table.as_array().unwrap().iter().filter(|row| row["calls"] == 1).collect();
    assert_eq!((table.as_array().unwrap().len(), hit.len()), (9, 1));
    let name = hit[0]["name"].as_str().unwrap();
    project.run(&["promote", "--starter", &name[1..]]).exits(1).says(&format!("did you mean `{name}`"));
    project.json(&["promote", "--starter", name], 0);
    project.run(&["why", "--command", "git -C app reset --hard"]).exits(0).says(name);
}
