//! Tells Sprag's story by running the real commands, as child processes, in a store of their own.

mod coder;
mod publisher;
mod session;
mod story;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, ensure};
use include_dir::{Dir, include_dir};
use serde_json::{Value, json};
use shlex::Shlex;

use self::story::{ACTS, Deed, Step};
use crate::context::Context;
use crate::page::{Page, Tone};
use crate::ui::Exit;

pub static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/host/cli/demo");

#[derive(clap::Args)]
pub struct Args {
    /// Work in this new folder and keep it, to try more commands there
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Go on to labelled runs, graders and healing
    #[arg(long)]
    all: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let scratch = tempfile::tempdir()?;
    let folder = args.keep.as_deref().unwrap_or(scratch.path());
    if args.keep.is_some() {
        std::fs::create_dir(folder)
            .with_context(|| format!("cannot make the new folder `{}`", folder.display()))?;
    }
    FILES.extract(folder)?;
    let acts = if args.all { ACTS } else { &ACTS[..1] };
    for act in acts {
        let folder = folder.join(act.folder);
        sprag(&folder, &["init", "--json"], Exit::Done)?;
        for [key, value] in act.settings {
            sprag(&folder, &["config", "set", key, value], Exit::Done)?;
        }
    }
    let steps = acts.iter().flat_map(|act| act.steps.iter().map(|step| (folder.join(act.folder), step)));
    let (mut results, mut shown) = (Vec::new(), HashSet::new());
    for (number, (folder, Step { story, deed })) in (1..).zip(steps) {
        let tell = |write: &mut dyn FnMut(&mut Page) -> Result<()>| {
            if context.ui.json { Ok(()) } else { context.ui.print(&(), write) }
        };
        tell(&mut |page| {
            if number > 1 {
                page.end();
            }
            page.put(Tone::Strong, format!("── {number}. {story}")).end().end();
            Ok(())
        })?;
        match deed {
            Deed::Session(cues) => {
                let lines = coder::play(&folder, &format!("session-{number}"), cues)?;
                tell(&mut |page| {
                    coder::write(page, &lines);
                    Ok(())
                })?;
                results.push(json!({ "story": story, "result": lines }));
            }
            Deed::Sessions(sessions) => {
                let shift = publisher::work(&folder, sessions.clone())?;
                tell(&mut |page| {
                    shift.write(page);
                    Ok(())
                })?;
                results.push(json!({ "story": story, "result": shift }));
            }
            Deed::Command(command, ends) if context.ui.json => {
                let words: Vec<_> = Shlex::new(command).chain(["--json".to_owned()]).collect();
                let result: Value = serde_json::from_str(&sprag(&folder, &words, *ends)?)?;
                results
                    .push(json!({ "story": story, "command": format!("sprag {command}"), "result": result }));
            }
            Deed::Command(command, ends) => {
                let words: Vec<_> = Shlex::new(command).collect();
                let source = words
                    .get(1)
                    .filter(|word| words[0] != "track" && (word.ends_with(".rs") || word.ends_with(".py")));
                let source = source.map(|file| folder.join(file)).filter(|file| shown.insert(file.clone()));
                tell(&mut |page| introduce(page, command, source.as_deref()))?;
                let output = sprag(&folder, &words, *ends)?;
                // The commands that it suggests would be for a store that is about to go.
                let advice = console::style("Next").bold().to_string();
                let result = output.split(&format!("\n{advice}\n")).next().unwrap_or_default();
                context.ui.stream(|out| Ok(std::io::Write::write_all(out, result.as_bytes())?))?;
            }
        }
    }
    context.ui.print(&json!({ "steps": results }), |page| {
        page.next(
            &[
                ("sprag setup".into(), "in your own project"),
                ("sprag demo --all".into(), "see labelled runs, graders and healing too"),
            ][..if args.all { 1 } else { 2 }],
        );
        Ok(())
    })?;
    Ok(Exit::Done)
}

fn introduce(page: &mut Page, command: &str, source: Option<&Path>) -> Result<()> {
    if let Some(file) = source {
        let source = std::fs::read_to_string(file)?;
        page.block(
            4,
            Tone::Faint,
            source.split_once("\n\n").map_or(&source, |(_imports, rest)| rest.trim_start()),
            usize::MAX,
        )
        .end();
    }
    page.put(Tone::Command, format!("$ sprag {command}")).end();
    Ok(())
}

fn command(folder: &Path) -> Result<Command> {
    in_store(Command::new(std::env::current_exe()?), folder)
}

/// With the store of the act in `folder`, and nothing of an agent that may be running the demo.
fn in_store(mut command: Command, folder: &Path) -> Result<Command> {
    let store = std::path::absolute(folder.join(".store"))?;
    for variable in ["SPRAG_ROLE", "SPRAG_SOCKET", "SPRAG_ARM", "CLAUDE_PROJECT_DIR"] {
        sprag_hosts::environment::remove(&mut command, variable);
    }
    command.current_dir(folder).env("XDG_DATA_HOME", store.with_file_name(".data")).env("SPRAG_STORE", store);
    Ok(command)
}

fn sprag(folder: &Path, arguments: &[impl AsRef<str>], ends: Exit) -> Result<String> {
    let (mut command, arguments) = (command(folder)?, Vec::from_iter(arguments.iter().map(AsRef::as_ref)));
    command.args(&arguments).stderr(Stdio::inherit());
    let output = command.env("CLICOLOR_FORCE", if console::colors_enabled() { "1" } else { "0" }).output()?;
    let printed = String::from_utf8(output.stdout)?;
    ensure!(
        output.status.code() == Some(ends as i32),
        "`sprag {}` did not end as the story has it\n{printed}",
        arguments.join(" ")
    );
    Ok(printed)
}
