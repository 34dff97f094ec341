//! Importing, through the command. All transcripts here are synthetic, except in `recorded`.

mod again;
mod agents;
mod codex;
mod losses;
mod recorded;
mod traces;

use serde_json::Value;

use crate::support::Project;

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// Imports `records` as the file `name`, and returns the summary.
fn import(project: &Project, name: &str, records: &[Value], options: &[&str]) -> Value {
    project.write(name, lines(records)).json(&[&["import", name], options].concat(), 0)
}

fn episodes(project: &Project) -> Vec<Value> {
    let export = project.run(&["episodes", "--jsonl"]).exits(0).stdout;
    export.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn names(project: &Project) -> Vec<String> {
    let mut names: Vec<_> =
        episodes(project).iter().map(|episode| text(&episode["name"]).to_owned()).collect();
    names.sort();
    names
}

fn episode(project: &Project, name: &str) -> Value {
    episodes(project).into_iter().find(|episode| episode["name"] == name).expect(name)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// One short line for each event.
fn outline(episode: &Value) -> Vec<String> {
    let line = |event: &Value| {
        let line = match text(&event["type"]) {
            "call" => {
                let input = &event["input"];
                let command = ["cmd", "command"].iter().find_map(|key| input[key].as_str());
                let input = command.map_or_else(|| input.to_string(), str::to_owned);
                format!("{} {} {input} {}", text(&event["id"]), text(&event["tool"]), text(&event["mark"]))
            }
            "result" => {
                let outcome =
                    ["failed", "unknown"].into_iter().find(|key| event[key] == true).unwrap_or("ok");
                format!("{} {outcome} {}", text(&event["id"]), text(&event["hint"]))
            }
            role => format!("{role}: {} {}", text(&event["text"]), text(&event["hint"])),
        };
        line.trim_end().to_owned()
    };
    episode["events"].as_array().unwrap().iter().map(line).collect()
}

/// The outline of the only episode in `records`, which are read without a loss.
#[track_caller]
fn read(records: &[Value]) -> Vec<String> {
    let project = Project::new();
    let summary = import(&project, "run.jsonl", records, &[]);
    assert_eq!((&summary["added"], &summary["skipped"]), (&1.into(), &Value::Array(Vec::new())));
    outline(&episodes(&project)[0])
}
