//! Tries a rule on calls that a coding agent makes all day. A store may have no episode to show that a rule
//! would stop them, and an agent that must insist on every call cannot work.

use serde_json::{Value, json};
use sprag_model::shell::is_shell;
use sprag_model::{HostError, Manifest};

use crate::admit::examples::UnstoredScene;
use crate::{Panel, Result};

const COMMANDS: [&str; 10] = [
    "ls",
    "pwd",
    "git status",
    "git diff",
    "cat README.md",
    "grep -rn TODO src",
    "echo done",
    "head -20 src/main.py",
    "wc -l src/lib.rs",
    "mkdir -p build",
];
const FILES: [&str; 6] =
    ["src/main.py", "src/lib.rs", "web/app.ts", "cmd/main.go", "docs/guide.md", "notes.txt"];

/// A tool, its input, and how a person would name the call.
type Call<'a> = (&'a str, Value, String);

/// Episodes, in each of which the calls of the last call's tool are the sample. A file is read before it is
/// changed, as many rules require.
fn samples(manifest: &Manifest) -> Vec<Vec<Call<'_>>> {
    let named = manifest.tools.iter().map(String::as_str).filter(|tool| is_shell(tool) && *tool != "Bash");
    let of_shell = named.chain(["Bash"]).map(|tool| {
        COMMANDS
            .iter()
            .map(|&line| (tool, json!({ "command": line, "cmd": line }), line.to_owned()))
            .collect()
    });
    let of_files = |tool: &'static str| {
        FILES.map(|file| {
            let path = format!("/project/{file}");
            let input = match tool {
                "Read" => json!({ "file_path": path }),
                "Edit" => json!({ "file_path": path, "old_string": "count", "new_string": "total" }),
                _ => json!({ "file_path": path, "content": "total\n" }),
            };
            (tool, input, format!("{tool} {file}"))
        })
    };
    let changes = ["Edit", "Write"].map(|tool| [of_files("Read"), of_files(tool)].concat());
    of_shell.chain([of_files("Read").into()]).chain(changes).collect()
}

/// One of the calls that `new` stops and `old` does not, if those are at least half of a sample.
pub(super) fn stopped_wholesale(manifest: &Manifest, old: &Panel, new: &Panel) -> Result<Option<String>> {
    for calls in samples(manifest) {
        let Some((sampled, ..)) = calls.last().filter(|(tool, ..)| manifest.wants_tool(tool)) else {
            continue;
        };
        let events = calls.iter().flat_map(|(tool, input, _)| {
            let call = json!({ "type": "call", "tool": tool, "input": input, "cwd": "/project" });
            [call, json!({ "type": "result", "output": "" })]
        });
        let asked = json!({ "type": "user", "text": "Rename count to total." });
        let events: Vec<_> = [asked].into_iter().chain(events).collect();
        let episode = json!({ "root": "/project", "events": events });
        let episodes = sprag_import::read_episodes(episode.to_string().as_bytes(), "everyday");
        for episode in episodes.map_err(HostError::other)? {
            let scene = UnstoredScene::new(&episode, None).map_err(HostError::other)?;
            let (before, after) = (old.run(&scene)?, new.run(&scene)?);
            let is_new = |call: &u32| before.blocks().all(|hit| hit.call != *call);
            let stopped = after.blocks().map(|hit| hit.call).filter(is_new).map(|call| &calls[call as usize]);
            let stopped: Vec<_> = stopped.filter(|(tool, ..)| tool == sampled).collect();
            if stopped.len() * 2 >= calls.iter().filter(|(tool, ..)| tool == sampled).count() {
                return Ok(stopped.first().map(|(.., words)| words.clone()));
            }
        }
    }
    Ok(None)
}
