//! Every command in these tests is text to be analysed. None is run.

mod commands;
mod limits;
mod paths;
mod recorded;
mod tools;

use serde_json::json;

use crate::{Effects, Location, Path, Place, analyse};

const WORKSPACE: Place = Place { root: Some("/w/app"), cwd: None, resolved: None };

fn shell(command: &str) -> Effects {
    shell_at(command, WORKSPACE)
}

fn shell_at(command: &str, place: Place) -> Effects {
    analyse("Bash", &json!({ "command": command }), place)
}

/// Each command as its words.
fn lines(effects: &Effects) -> Vec<String> {
    let words = |command: &crate::Command| [std::slice::from_ref(&command.program), &command.args].concat();
    effects.commands.iter().map(|command| words(command).join(" ")).collect()
}

/// Each path, after `!` if it is outside, `?` if that cannot be told and `-` if it is deleted, and before
/// `…` if it is recursive.
fn shown(paths: &[Path]) -> String {
    let show = |path: &Path| {
        let place = match path.location {
            Location::Inside => "",
            Location::Outside => "!",
            Location::Unknown => "?",
        };
        let (deletes, recursive) =
            (if path.deletes { "-" } else { "" }, if path.recursive { "…" } else { "" });
        format!("{deletes}{place}{}{recursive}", path.text)
    };
    paths.iter().map(show).collect::<Vec<_>>().join(" ")
}

/// Reports every case that fails, and not only the first.
#[track_caller]
fn check_all<C: std::fmt::Debug>(cases: &[C], failure: impl Fn(&C) -> Option<String>) {
    let failures: Vec<_> =
        cases.iter().filter_map(|case| Some(format!("{case:?}: {}", failure(case)?))).collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}
