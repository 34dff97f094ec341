//! `mcp gate`: the proposer's commands as MCP tools.
//!
//! Each tool runs the command itself, in this process and in the proposer's role, so the two cannot differ in what they show.
//! A module arrives as text and never as a path, so no tool reads a file for an agent that could not.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use sprag_model::{Package, check_name};
use sprag_serve::mcp::{Tool, Tools};

use crate::explain;
use crate::heal::SKILL;
use crate::output::replace_file;

pub struct Gate<'a> {
    /// The manual's pages on writing modules.
    pub pages: &'a [&'a str],
    /// Runs a command line as the proposer. Gives whether it came to a decision or an answer, and what it printed.
    pub execute: &'a dyn Fn(Vec<String>) -> (bool, String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    name: Option<String>,
    #[serde(default)]
    files: BTreeMap<String, String>,
    #[serde(default)]
    fixes: Vec<String>,
    label: Option<String>,
}

impl Tools for Gate<'_> {
    fn list(&self) -> Vec<Tool> {
        let text = |description: &str| json!({ "type": "string", "description": description });
        let files = json!({
            "type": "object", "additionalProperties": { "type": "string" },
            "description": "Contents by file name, such as rule.py, rule.rs or SKILL.md, and examples.jsonl",
        });
        let module = json!({ "name": text("It replaces the active module of this name"), "files": files });
        let mut weighed = module.clone();
        weighed["fixes"] = json!({ "type": "array", "items": text("An episode that it must improve") });
        let label = json!({ "type": "string", "enum": ["pass", "fail"] });
        let tool = |name, description, properties: &Value, required: &[&str]| Tool {
            name,
            description,
            schema: json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false }),
            read_only: name != "propose",
        };
        vec![
            tool(
                "guide",
                "How to write a module and get it through the gate. Read this first.",
                &json!({}),
                &[],
            ),
            tool("status", "The active modules and the size of the corpus.", &json!({}), &[]),
            tool(
                "notices",
                "What has been going wrong, by cause.",
                &json!({ "name": text("One notice, in full") }),
                &[],
            ),
            tool(
                "episodes",
                "List recorded runs.",
                &json!({ "name": text("A pattern, with * for any text"), "label": label }),
                &[],
            ),
            tool(
                "show",
                "Read a recorded run, or a module with its source.",
                &json!({ "name": text("An episode or a module") }),
                &["name"],
            ),
            tool(
                "why",
                "Explain the active set's verdicts on a run.",
                &json!({ "name": text("An episode") }),
                &["name"],
            ),
            tool("test", "Run a module on its own examples.", &module, &["name", "files"]),
            tool(
                "replay",
                "The gate's decision on a module, with nothing put in force.",
                &weighed,
                &["name", "files"],
            ),
            tool(
                "propose",
                "Put a module to the gate. If it is admitted, it comes into force.",
                &weighed,
                &["name", "files"],
            ),
        ]
    }

    fn call(&mut self, name: &str, arguments: Value) -> Result<String, String> {
        match name {
            "guide" => Ok([&[SKILL], self.pages].concat().join("\n")),
            command => self.run(command, arguments).map_err(|error| explain(&error)),
        }
    }
}

impl Gate<'_> {
    fn run(&self, command: &str, arguments: Value) -> Result<String> {
        let Arguments { mut name, files, fixes, label } = serde_json::from_value(arguments)?;
        let scratch = tempfile::tempdir()?;
        if ["test", "replay", "propose"].contains(&command) {
            name = Some(lay_out(scratch.path(), &name.unwrap_or_default(), files)?.to_string_lossy().into());
        }
        let options = fixes
            .iter()
            .map(|episode| format!("--fixes={episode}"))
            .chain(label.map(|label| format!("--label={label}")));
        let line = [command.to_owned()].into_iter().chain(options).chain(["--".to_owned()]).chain(name);
        let (is_answer, printed) = (self.execute)(line.collect());
        let printed = printed.replace(&format!("{}/", scratch.path().display()), "");
        ensure!(is_answer, "{printed}");
        Ok(printed)
    }
}

/// Writes the module so that it has its `name`: one file with its examples beside it, or else a folder.
fn lay_out(scratch: &Path, name: &str, mut files: BTreeMap<String, String>) -> Result<PathBuf> {
    check_name(name)?;
    for file in files.keys() {
        ensure!(sprag_serve::is_plain(Path::new(file)), "`{file}` is not a plain relative file name");
    }
    let examples = files.keys().find(|file| file.ends_with(Package::EXAMPLES)).cloned();
    let examples = examples.and_then(|file| files.remove(&file));
    ensure!(!files.is_empty(), "`files` holds no module");
    let only = files.iter().next().filter(|(file, _)| files.len() == 1 && *file != "SKILL.md");
    let (module, beside) =
        match only.and_then(|(file, content)| Some((Path::new(file).extension()?, content))) {
            Some((extension, content)) => {
                let module = scratch.join(name).with_added_extension(extension);
                replace_file(&module, content.as_bytes())?;
                (module.clone(), module.with_extension(Package::EXAMPLES))
            }
            None => {
                let module = scratch.join(name);
                files
                    .iter()
                    .try_for_each(|(file, content)| replace_file(&module.join(file), content.as_bytes()))?;
                (module.clone(), module.join(Package::EXAMPLES))
            }
        };
    examples.map_or(Ok(()), |examples| replace_file(&beside, examples.as_bytes())).map(|()| module)
}
