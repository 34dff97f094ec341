//! The module for a set of patterns: code that is the same for all, the patterns as data, and examples.

use anyhow::{Context as _, Result};
use serde_json::{Value, json};
use sprag_model::text::inert;
use sprag_model::{Artifact, Bytes, Package};

use super::patterns::Patterns;
use crate::words::quoted;

/// The folder `module`, built. It is kept in the repository so that making a rule needs no compiler. After a
/// change there, run `build.sh`.
const BUILT: &[u8] = include_bytes!("module.wasm");
const PATTERNS_FILE: &str = "forbid.json";
/// The length of the header of a wasm component.
const HEADER_BYTES: usize = 8;

/// `made_by` is the command line, which is shown at the top of the source.
pub fn artifact(patterns: &Patterns, made_by: &str) -> Result<Artifact> {
    let mut package = Artifact::parse(Bytes::from_static(BUILT))?.package().clone();
    let section = Artifact::assemble(None, &package)?;
    let code =
        BUILT.strip_suffix(&section.bytes()[HEADER_BYTES..]).context("the built rule ends in its source")?;

    // Only comments are added, so the code is still that of the source.
    let comment = |text: &str| format!("//! {}\n//!\n", inert(text).replace('\n', "\\n"));
    let head = comment(&summary(patterns)) + &comment(&format!("Made by: {made_by}"));
    let source = [head.as_bytes(), package.entry_source()].concat();
    let examples: String = examples(patterns).iter().map(|example| format!("{example}\n")).collect();
    package.files.extend([
        (package.entry.clone(), source.into()),
        (PATTERNS_FILE.into(), (serde_json::to_string_pretty(patterns)? + "\n").into()),
        (Package::EXAMPLES.into(), examples.into()),
    ]);
    Ok(Artifact::assemble(Some(code), &package)?)
}

/// None for a module that was made in another way.
pub fn patterns_in(package: &Package) -> Option<Patterns> {
    serde_json::from_slice(package.files.get(PATTERNS_FILE)?).ok()
}

fn subjects(patterns: &Patterns) -> impl Iterator<Item = (&'static str, &str)> {
    let lists = [("writing", &patterns.writes), ("reading", &patterns.reads), ("calling", &patterns.tools)];
    let listed = lists.into_iter().flat_map(|(verb, list)| list.iter().map(move |text| (verb, &**text)));
    patterns.command.iter().map(|line| ("running", &*line.text)).chain(listed)
}

/// One sentence that says what the rule does.
pub fn summary(patterns: &Patterns) -> String {
    let subjects: Vec<_> = subjects(patterns).map(|(verb, text)| format!("{verb} `{text}`")).collect();
    let unless = patterns.unless_after.as_ref().map(|first| format!(", unless after `{}`", first.text));
    let verb = if patterns.ask { "Asks before" } else { "Forbids" };
    format!("{verb} {}{}.", subjects.join(" or "), unless.unwrap_or_default())
}

/// Such as `no-pip-install`, `no-writing-gen` and `git-commit-after-pytest`.
pub fn name(patterns: &Patterns) -> String {
    let (verb, text) = subjects(patterns).next().unwrap_or_default();
    let subject = if verb == "running" { text.to_owned() } else { format!("{verb} {text}") };
    let phrase = match &patterns.unless_after {
        Some(first) => format!("{subject} after {}", first.text),
        None => format!("{} {subject}", if patterns.ask { "ask" } else { "no" }),
    };
    let words: Vec<_> = phrase.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    words.join("-").to_lowercase().chars().take(56).collect()
}

fn examples(patterns: &Patterns) -> Vec<Value> {
    let call = |tool: &str, input: Value, expect: &str| json!({"type": "call", "id": "1", "tool": tool, "input": input, "expect": expect});
    let shell = |command: &str, expect| call("Bash", json!({ "command": command }), expect);
    let example = |name: &str, events: &[Value]| json!({"name": name, "root": "/home/dev/sprag-example", "events": events});
    let stop = if patterns.ask { "ask" } else { "deny" };
    let file = |glob: &str| json!({ "file_path": glob.replace("**", "a").replace(['*', '?'], "a") });

    let mut stopped = Vec::from_iter(patterns.command.iter().map(|line| shell(&line.text, stop)));
    stopped.extend(patterns.writes.iter().map(|glob| call("Write", file(glob), stop)));
    stopped.extend(patterns.reads.iter().map(|glob| call("Read", file(glob), stop)));
    stopped.extend(patterns.tools.iter().map(|tool| call(&tool.replace(['*', '?'], "a"), json!({}), stop)));
    let mut examples = vec![example("it is stopped", &stopped)];

    if let Some(line) = patterns.command.as_ref().filter(|_| patterns.tools.is_empty()) {
        let inner = format!("bash -c {}", quoted(&line.text));
        examples.push(example("an inner shell does not hide it", &[shell(&inner, stop)]));
        examples.push(example(
            "a mention is let through",
            &[shell(&format!(": {}", quoted(&line.text)), "allow")],
        ));
    }
    if let Some(first) = &patterns.unless_after {
        for (name, failed, expect) in [("after a success", false, "allow"), ("after a failure", true, stop)] {
            let result = json!({"type": "result", "id": "1", "output": "", "failed": failed});
            let mut then = stopped[0].clone();
            (then["id"], then["expect"]) = ("2".into(), expect.into());
            examples.push(example(name, &[shell(&first.text, "allow"), result, then]));
        }
    }
    examples
}
