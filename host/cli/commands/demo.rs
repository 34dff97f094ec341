//! Tells the demo's story as it is played.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use include_dir::{Dir, include_dir};
use serde_json::{Value, json};
use shlex::Shlex;
use sprag_api::demo::coder::{self, Line};
use sprag_api::demo::publisher::{self, Shift};
use sprag_api::demo::{self, Deed, Step};
use sprag_gate::Decision;
use sprag_model::text::count;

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
    let acts = demo::acts(args.all);
    acts.iter().try_for_each(|act| act.prepare(folder))?;
    let steps = acts.iter().flat_map(|act| act.steps.iter().map(|step| (folder.join(act.folder), step)));
    let (mut results, mut shown) = (Vec::new(), HashSet::new());
    for (number, (folder, Step { story, deed })) in (1..).zip(steps) {
        let tell = |write: &dyn Fn(&mut Page)| match context.ui.json {
            true => Ok(()),
            false => context.ui.print(&(), |page| {
                write(page);
                Ok(())
            }),
        };
        tell(&|page| {
            if number > 1 {
                page.end();
            }
            page.put(Tone::Strong, format!("── {number}. {story}")).end().end();
        })?;
        match deed {
            Deed::Session(cues) => {
                let lines = coder::play(&folder, &format!("session-{number}"), cues)?;
                tell(&|page| dialogue(page, &lines))?;
                results.push(json!({ "story": story, "result": lines }));
            }
            Deed::Sessions(sessions) => {
                let worked = publisher::work(&folder, sessions.clone())?;
                tell(&|page| shift(page, &worked))?;
                results.push(json!({ "story": story, "result": worked }));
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
                context.ui.print(&(), |page| introduce(page, command, source.as_deref()))?;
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

fn dialogue(page: &mut Page, lines: &[Line]) {
    for Line { who, text } in lines {
        let tone = if *who == "sprag" { Tone::Doubtful } else { Tone::Faint };
        for (at, line) in text.lines().filter(|line| !line.is_empty()).enumerate() {
            page.put(tone, format!("{:7}", if at == 0 { who } else { "" })).line(line);
        }
    }
}

fn shift(page: &mut Page, Shift { published, broken, denials }: &Shift) {
    denials.iter().for_each(|denial| _ = page.put(Tone::Doubtful, "DENIED").line(format!("  {denial}")));
    let (tone, broken) =
        if *broken == 0 { (Tone::Good, "none".into()) } else { (Tone::Bad, broken.to_string()) };
    page.plain(format!("{} published, ", count(*published, "page")))
        .put(tone, format!("{broken} broken"))
        .end();
}

fn sprag(folder: &Path, words: &[String], ends: Decision) -> Result<String> {
    let (status, printed) = demo::sprag(folder, words, console::colors_enabled())?;
    let line = words.join(" ");
    ensure!(
        status == Some(Exit::from(ends) as i32),
        "`sprag {line}` did not end as the story has it\n{printed}"
    );
    Ok(printed)
}
