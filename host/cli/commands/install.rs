//! `install` and `uninstall`.

use anyhow::Result;
use sprag_api::install::Change;
use sprag_api::project::workspace_here;
use sprag_hosts::Host;

use crate::context::Context;
use crate::page::{Page, Tone};
use crate::ui::Exit;

#[derive(clap::Args)]
pub struct Target {
    /// claude-code, codex, gemini, cursor, copilot (its CLI and VS Code) or opencode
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
    let (host, app) = (target.host, context.app()?);
    let change = Change::installing(host, &workspace_here()?, app.engine.folder(), *shadow)?;
    if !target.dry_run {
        app.keep_runtime();
    }
    make(context, target, &change, |page| {
        let does = if *shadow { "records, and blocks nothing" } else { "judges and records" };
        page.put(Tone::Good, "INSTALLED")
            .line(format!("  Sprag {does} when {host} calls a tool in this project"));
        let shared =
            change.is_in_main_checkout().then_some("All work trees share the hooks of the main checkout.");
        let local = "The file names paths of this machine, so keep it out of version control.";
        for note in [host.after_install(), shared, Some(local)].into_iter().flatten() {
            page.line(format!("  {note}"));
        }
        page.next(&[("sprag doctor".into(), "after the agent's next tool call, see that it arrived")]);
    })
}

pub fn undo(context: &Context, target: &Target) -> Result<Exit> {
    make(context, target, &Change::uninstalling(target.host, &workspace_here()?)?, |page| {
        page.put(Tone::Good, "UNINSTALLED")
            .line(format!("  {} no longer calls Sprag in this project", target.host));
    })
}

fn make(context: &Context, target: &Target, change: &Change, done: impl FnOnce(&mut Page)) -> Result<Exit> {
    if !target.dry_run {
        change.apply(context.operator()?)?;
    }
    context.ui.print(change, |page| {
        page.put(Tone::Strong, change.file.display()).line(if change.changed {
            ""
        } else {
            " needs no change"
        });
        for line in change.diff.lines() {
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
