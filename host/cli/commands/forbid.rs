use anyhow::Result;
use serde_json::json;
use sprag_api::forbid::{Draft, Request};
use sprag_api::starters::Hit;
use sprag_api::{App, Options};
use sprag_model::text::count;
use sprag_store::Actor;

use crate::context::Context;
use crate::page::{Page, Tone, excerpt};
use crate::ui::Exit;
use crate::view;

/// How many past calls are listed, unless all are asked for.
const MOST_MATCHES: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// The words that a command must have, in quotes: 'git push --force'
    #[arg(value_name = "COMMAND")]
    command: Vec<String>,
    /// Forbid writing or deleting these paths
    #[arg(long, value_name = "GLOB")]
    write: Vec<String>,
    /// Forbid reading these paths
    #[arg(long, value_name = "GLOB")]
    read: Vec<String>,
    /// Forbid calling this tool; `*` stands for any text
    #[arg(long, value_name = "NAME")]
    tool: Vec<String>,
    /// Allow it once this command has run without failing
    #[arg(long, value_name = "COMMAND")]
    unless_after: Option<String>,
    /// What the agent should do instead
    #[arg(long, value_name = "TEXT")]
    say: Option<String>,
    /// Let a person approve each matching call
    #[arg(long)]
    ask: bool,
    /// The rule's name [default: made from what it forbids]
    #[arg(long)]
    name: Option<String>,
    /// Put it in force without asking
    #[arg(short, long)]
    yes: bool,
    /// Put it to the gate as an agent's rule, whatever the role
    #[arg(long)]
    propose: bool,
    /// List every past call that matches
    #[arg(long)]
    all: bool,
}

pub fn run(context: &Context, args: Args) -> Result<Exit> {
    let request = Request {
        command: (!args.command.is_empty()).then(|| args.command.join(" ")),
        writes: args.write,
        reads: args.read,
        tools: args.tool,
        unless_after: args.unless_after,
        ask: args.ask,
        say: args.say,
        name: args.name,
    };
    let actor = if args.propose { Actor::Proposer } else { context.actor()? };
    let app = App::open(&context.known_store_folder()?, Options { actor, ..context.options()? })?;
    let draft = app.draft(&request)?;
    let name = &draft.candidate.module.name;
    if draft.is_in_force {
        context.ui.print(&json!({ "name": name, "in_force": true }), |page| {
            page.put(Tone::Strong, name).line(format!(" is in force already. {}", draft.summary));
            Ok(())
        })?;
        return Ok(Exit::Done);
    }
    if actor == Actor::Proposer {
        return propose(context, &app, &draft, args.all);
    }

    let matches = app.past_matches(context.operator()?, &draft)?;
    if !context.ui.json {
        let calls = app.engine.corpus()?.totals()?.calls;
        context.ui.print(&(), |page| {
            preview(page, &draft, &matches, calls, args.all);
            Ok(())
        })?;
    }
    // Only a terminal is asked. Whatever feeds a pipe may be an agent, whose rules go through the gate.
    let asks = !args.yes && context.ui.can_ask();
    let agreed = args.yes || (asks && context.ui.confirm("Put it in force?")?);
    let report = agreed.then(|| app.forbid(context.operator()?, &draft)).transpose()?;
    let mut shown = report.map_or_else(|| json!({ "name": name }), |report| json!(report));
    (shown["in_force"], shown["matches"]) = (json!(agreed), json!(matches));
    context.ui.print(&shown, |page| {
        page.end();
        if agreed {
            page.put(Tone::Good, "IN FORCE").line(format!("  {name} is a firm rule."));
            page.next(&[
                (format!("sprag show {name}"), "read its source"),
                ("sprag rollback".into(), "undo this"),
            ]);
        } else {
            page.line("Nothing was changed.");
        }
        if !agreed && !asks {
            let again = |option| format!("{} {option}", request.command_line());
            page.next(&[(again("--yes"), "put it in force"), (again("--propose"), "if you are an agent")]);
        }
        Ok(())
    })?;
    Ok(if agreed { Exit::Done } else { Exit::Pending })
}

fn propose(context: &Context, app: &App, draft: &Draft, all: bool) -> Result<Exit> {
    let proposed = app.propose(&draft.candidate, &[])?;
    context.ui.print(&proposed, |page| {
        view::decision::headline(page, &proposed.report, true);
        page.line(format!("  {}", draft.summary));
        view::decision::details(page, &app.engine, &proposed.report, all)
    })?;
    Ok(proposed.report.decision.into())
}

fn preview(page: &mut Page, draft: &Draft, matches: &[Hit], calls: u64, all: bool) {
    page.put(Tone::Strong, &draft.candidate.module.name).line(format!(": {}", draft.summary)).end();
    page.line(match (matches.len(), calls) {
        (_, 0) => "No calls are recorded yet to try it on.".to_owned(),
        (0, _) => format!("It would have stopped none of {}.", count(calls, "recorded call")),
        (stopped, _) => format!("It would have stopped {stopped} of {}:", count(calls, "recorded call")),
    });
    let listed = if all { matches.len() } else { matches.len().min(MOST_MATCHES) };
    for hit in matches.iter().rev().take(listed) {
        page.line(format!("  {}", excerpt(hit.input.as_deref().unwrap_or_default(), 100)));
        page.put(Tone::Faint, format!("    {}, call {}", hit.episode, hit.call.unwrap_or_default())).end();
    }
    page.more(2, matches.len() - listed, "with --all");
}
