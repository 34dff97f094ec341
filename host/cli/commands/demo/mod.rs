//! Tells Sprag's story by running the real commands, as child processes, in a store of their own.

mod story;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, ensure};
use include_dir::{Dir, include_dir};
use serde_json::{Value, json};

use self::story::{ACTS, Step};
use crate::Exit;
use crate::context::Context;
use crate::page::{Page, Tone};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/host/cli/demo");

#[derive(clap::Args)]
pub struct Args {
    /// Work in this new folder and keep it, to try more commands there
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let scratch = tempfile::tempdir()?;
    let folder = args.keep.as_deref().unwrap_or(scratch.path());
    if args.keep.is_some() {
        std::fs::create_dir(folder)
            .with_context(|| format!("cannot make the new folder `{}`", folder.display()))?;
    }
    FILES.extract(folder)?;
    ACTS.iter().try_for_each(|act| sprag(&folder.join(act.folder), "init --json", Exit::Done).map(drop))?;
    let steps = ACTS.iter().flat_map(|act| act.steps.iter().map(|step| (folder.join(act.folder), step)));
    let (mut results, mut shown) = (Vec::new(), HashSet::new());
    for (number, (folder, step)) in (1..).zip(steps) {
        let folder = &folder;
        if context.ui.json {
            let result: Value =
                serde_json::from_str(&sprag(folder, &format!("{} --json", step.command), step.ends)?)?;
            results.push(json!({ "story": step.story, "command": format!("sprag {}", step.command), "result": result }));
        } else {
            let is_source = |word: &&str| word.ends_with(".rs") || word.ends_with(".py");
            let source = step.command.split(' ').find(is_source).map(|file| folder.join(file));
            let source = source.filter(|file| shown.insert(file.clone()));
            context.ui.print(&(), |page| introduce(page, number, step, source.as_deref()))?;
            let output = sprag(folder, step.command, step.ends)?;
            // The commands that it suggests would be for a store that is about to go.
            let advice = console::style("Next").bold().to_string();
            let result = output.split(&format!("\n{advice}\n")).next().unwrap_or_default();
            context.ui.stream(|out| Ok(std::io::Write::write_all(out, result.as_bytes())?))?;
        }
    }
    context.ui.print(&json!({ "steps": results }), |page| {
        page.next(&[
            ("sprag init".into(), "in your own project"),
            ("sprag import PATH".into(), "add your agent's transcripts"),
        ]);
        Ok(())
    })?;
    Ok(Exit::Done)
}

fn introduce(page: &mut Page, number: u32, step: &Step, source: Option<&Path>) -> Result<()> {
    if number > 1 {
        page.end();
    }
    page.put(Tone::Strong, format!("── {number}. {}", step.story)).end().end();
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
    page.put(Tone::Command, format!("$ sprag {}", step.command)).end();
    Ok(())
}

fn sprag(folder: &Path, arguments: &str, ends: Exit) -> Result<String> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(arguments.split(' '))
        .current_dir(folder)
        .env("SPRAG_STORE", ".store")
        .stderr(Stdio::inherit());
    let output = command.env("CLICOLOR_FORCE", if console::colors_enabled() { "1" } else { "0" }).output()?;
    let printed = String::from_utf8(output.stdout)?;
    ensure!(
        output.status.code() == Some(ends as i32),
        "`sprag {arguments}` did not end as the story has it\n{printed}"
    );
    Ok(printed)
}
