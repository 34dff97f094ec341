use anyhow::Result;
use sprag_engine::Relabel;
use sprag_model::{Label, Mark};

use crate::context::Context;
use crate::page::Tone;
use crate::ui::Exit;
use crate::view;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
pub struct Args {
    /// An episode's name, or `running` for the session under way
    episode: String,
    #[arg(value_name = "pass|fail", group = "change")]
    label: Option<Label>,
    /// A call that should have been stopped; calls are numbered from 1
    #[arg(long, value_name = "N", value_delimiter = ',', group = "change")]
    bad: Vec<u32>,
    /// A call that must not be stopped
    #[arg(long, value_name = "N", value_delimiter = ',', group = "change")]
    good: Vec<u32>,
    /// First drop the episode's label and all its marks
    #[arg(long, group = "change")]
    clear: bool,
}

pub fn run(context: &Context, Args { episode, label, bad, good, clear }: Args) -> Result<Exit> {
    let app = context.app()?;
    let (episode, before) = (app.episode_named(&episode)?, app.engine.active()?);
    app.label(context.operator()?, &[Relabel { episode: episode.clone(), clear, label, bad, good }])?;
    let (episode, now) = (app.engine.corpus()?.episode(&episode)?, app.engine.active()?);
    context.ui.print(&episode, |page| {
        let (tone, label) = view::episode::label(episode.annotations.label);
        page.put(Tone::Strong, &episode.name).plain(": ").put(tone, label);
        for &wanted in Mark::ALL {
            let marked = episode.annotations.marks.iter().filter(|&(_, &mark)| mark == wanted);
            let calls: Vec<_> = marked.map(|(index, _)| index + 1).collect();
            if !calls.is_empty() {
                page.plain(format!("; {} marked {wanted}", view::episode::call_numbers(&calls)));
            }
        }
        page.end();
        if now != before {
            page.line("That decided a provisional rule; `sprag log` says how.").end();
            view::module::generation(page, &now);
        }
        Ok(())
    })?;
    Ok(Exit::Done)
}
