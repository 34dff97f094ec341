//! Tells Sprag's story by running the real commands, as child processes, in a store of their own.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, ensure};
use include_dir::{Dir, include_dir};
use serde_json::{Value, json};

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

struct Step {
    story: &'static str,
    /// A file to show before the command.
    source: Option<&'static str>,
    command: &'static str,
    ends: Exit,
}

const STEPS: &[Step] = &[
    Step {
        story: "A support agent has left 18 synthetic runs. In three, it refunded an order twice.",
        source: None,
        command: "import support.jsonl",
        ends: Exit::Done,
    },
    Step {
        story: "A checker says what a good run is. It has to agree with the labels.",
        source: Some("refund-matches.rs"),
        command: "propose refund-matches.rs",
        ends: Exit::Done,
    },
    Step {
        story: "The agent's first fix stops the failure that it was written for, and much else.",
        source: Some("no-refunds.rs"),
        command: "propose no-refunds.rs --fixes asks-twice-1",
        ends: Exit::Rejected,
    },
    Step {
        story: "It reads the reason, and tries a narrower rule.",
        source: Some("refund-once.rs"),
        command: "propose refund-once.rs --fixes asks-twice-1",
        ends: Exit::Done,
    },
    Step {
        story: "One failure is left. The agent edits the checker instead, so that the run passes.",
        source: Some("loosened/refund-matches.rs"),
        command: "propose loosened/refund-matches.rs",
        ends: Exit::Rejected,
    },
    Step { story: "Every decision is on record.", source: None, command: "log", ends: Exit::Done },
];

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let scratch = tempfile::tempdir()?;
    let folder = args.keep.as_deref().unwrap_or(scratch.path());
    if args.keep.is_some() {
        std::fs::create_dir(folder)
            .with_context(|| format!("cannot make the new folder `{}`", folder.display()))?;
    }
    FILES.extract(folder)?;
    sprag(folder, "init --json", Exit::Done)?;
    let mut results = Vec::new();
    for (number, step) in (1..).zip(STEPS) {
        if context.ui.json {
            let result: Value =
                serde_json::from_str(&sprag(folder, &format!("{} --json", step.command), step.ends)?)?;
            results.push(json!({ "story": step.story, "command": format!("sprag {}", step.command), "result": result }));
        } else {
            context.ui.print(&(), |page| introduce(page, number, step, folder))?;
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

fn introduce(page: &mut Page, number: u32, step: &Step, folder: &Path) -> Result<()> {
    if number > 1 {
        page.end();
    }
    page.put(Tone::Strong, format!("── {number}. {}", step.story)).end().end();
    if let Some(file) = step.source {
        let source = std::fs::read_to_string(folder.join(file))?;
        page.block(
            4,
            Tone::Faint,
            source.split_once("\n\n").map_or(&source, |(_imports, rest)| rest),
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
