use std::path::PathBuf;

use anyhow::Result;
use sprag_api::why::{Answer, Explanation, Question};

use crate::context::Context;
use crate::page::{Page, Tone, excerpt};
use crate::ui::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// [default: the newest with a blocked call]
    episode: Option<String>,
    /// One call, numbered from 1 [default: all that are blocked, and the checkers]
    call: Option<u32>,
    /// Judge this shell command instead. It is never run
    #[arg(long, conflicts_with = "episode", allow_hyphen_values = true)]
    command: Option<String>,
    /// Add this module to the active set, for this answer only
    #[arg(long, value_name = "PATH")]
    with: Option<PathBuf>,
    /// That module's name [default: the file's stem]
    #[arg(long, requires = "with")]
    name: Option<String>,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let app = context.app()?;
    let with = args
        .with
        .as_ref()
        .map(|path| anyhow::Ok(app.workshop.candidate(path, args.name.as_deref())?.working()?));
    let question = match (&args.command, &args.episode) {
        (Some(command), _) => Question::Command(command),
        (None, Some(name)) => Question::Episode(name, args.call),
        (None, None) => Question::LatestBlock,
    };
    let explanation = app.why(question, with.transpose()?)?;
    context.ui.print(&explanation, |page| {
        write(page, &explanation);
        Ok(())
    })?;
    Ok(Exit::Done)
}

fn write(page: &mut Page, Explanation { episode, generation, calls, checkers }: &Explanation) {
    let answers = |page: &mut Page, answers: &[Answer]| {
        for Answer { name, digest, answer, reason, logs, fuel, .. } in answers {
            page.plain("  ").put(Tone::Strong, name).plain(format!(": {answer}"));
            page.put(Tone::Faint, format!("  version {}, {fuel} fuel", digest.short())).end();
            page.block(4, Tone::Command, reason, 40).block(4, Tone::Faint, logs, 40);
        }
    };
    page.put(Tone::Strong, episode.as_deref().unwrap_or("The command"))
        .line(format!(" under generation {generation}"));
    if calls.is_empty() {
        page.line("No call is blocked.");
    }
    for call in calls {
        let tone = match call.verdict {
            "allow" => Tone::Good,
            "unknown" => Tone::Doubtful,
            _ => Tone::Bad,
        };
        page.end()
            .put(tone, call.verdict.to_uppercase())
            .plain(format!("  call {}  {} ", call.call, call.tool));
        page.line(excerpt(&sprag_api::words::gist(&call.input.to_string()), 300));
        if !call.programs.is_empty() || call.opaque {
            let unknown = if call.opaque { "; what else it runs cannot be told" } else { "" };
            page.put(Tone::Faint, format!("  runs {}{unknown}", excerpt(&call.programs.join(", "), 100)))
                .end();
        }
        if let Some(block) = &call.enforced {
            page.line(format!("  when it was made: {}, {}", block.verdict, block.message()));
        }
        if call.rules.is_empty() {
            page.line("  It wakes no rule.");
        }
        answers(page, &call.rules);
    }
    if !checkers.is_empty() {
        answers(page.heading("Checkers"), checkers);
    }
}
