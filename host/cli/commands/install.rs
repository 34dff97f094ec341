//! `install` and `uninstall`.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use serde_json::json;
use similar::TextDiff;
use sprag_live::real_path;

use crate::context::Context;
use crate::page::{Page, Tone};
use crate::ui::Exit;
use sprag_api::hook::Host;
use sprag_api::install::SettingsFile;
use sprag_api::output::replace_file;

#[derive(clap::Args)]
pub struct Target {
    /// claude-code, codex, gemini or cursor
    host: Host,
    /// Show the change without making it
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Judge and record, but block nothing
    #[arg(long)]
    shadow: bool,
}

pub fn run(context: &Context, Args { target, shadow }: &Args) -> Result<Exit> {
    let (store, program) = (context.engine()?, program()?);
    let paths = program.to_str().zip(store.folder().to_str());
    let (program, store) = paths.context("the path of Sprag or of its store is not UTF-8")?;
    let words = [program, "hook", target.host.as_str(), "--store", store];
    let command = shlex::try_join(words.into_iter().chain(shadow.then_some("--shadow")))?;
    change(context, target, Some(&command), *shadow, |page| {
        let (host, does) =
            (target.host, if *shadow { "records, and blocks nothing" } else { "judges and records" });
        page.put(Tone::Good, "INSTALLED")
            .line(format!("  Sprag {does} when {host} calls a tool in this project"));
        if host == Host::Codex {
            page.line("  Codex skips a new or changed hook until you trust it under /hooks.");
        }
        if host != Host::ClaudeCode {
            page.line("  Start the agent with SPRAG_ROLE=proposer set, or it can read the held-out tasks.");
        }
        page.line("  The file names paths of this machine, so keep it out of version control.");
        page.next(&[("sprag doctor".into(), "after the agent's next tool call, see that it arrived")]);
    })
}

pub fn undo(context: &Context, target: &Target) -> Result<Exit> {
    change(context, target, None, false, |page| {
        page.put(Tone::Good, "UNINSTALLED")
            .line(format!("  {} no longer calls Sprag in this project", target.host));
    })
}

fn change(
    context: &Context,
    target: &Target,
    command: Option<&str>,
    shadow: bool,
    done: impl FnOnce(&mut Page),
) -> Result<Exit> {
    let file = SettingsFile::read(target.host, &sprag_api::project::workspace_here()?)?;
    let text = file.with(command, shadow)?;
    let changed = text != file.text;
    if changed && !target.dry_run {
        replace_file(&real_path(&file.path), text.as_bytes())?;
    }
    let diff = TextDiff::from_lines(&file.text, &text).unified_diff().context_radius(2).to_string();
    let result = json!({ "host": target.host, "file": file.path, "changed": changed, "command": command, "diff": diff });
    context.ui.print(&result, |page| {
        page.put(Tone::Strong, file.path.display()).line(if changed { "" } else { " needs no change" });
        for line in diff.lines() {
            let tone = match line.chars().next() {
                Some('+') => Tone::Good,
                Some('-') => Tone::Bad,
                _ => Tone::Faint,
            };
            page.put(tone, line).end();
        }
        match target.dry_run {
            true => _ = page.end().line("A dry run: nothing was written."),
            false => done(page.end()),
        }
        Ok(())
    })?;
    Ok(Exit::Done)
}

/// This program, by its name on the `PATH` if it has one, which stays the same across upgrades.
fn program() -> Result<PathBuf> {
    let (this, path) = (std::env::current_exe()?, std::env::var_os("PATH").unwrap_or_default());
    let mut named = std::env::split_paths(&path).map(|folder| folder.join("sprag"));
    Ok(named.find(|named| named.is_absolute() && real_path(named) == this).unwrap_or(this))
}
