use anyhow::Result;
use serde_json::{Value, json};
use sprag_engine::{SETTINGS, Settings};

use crate::context::Context;
use crate::page::{Tone, excerpt};
use crate::ui::Exit;
use crate::view;

/// `config get KEY` prints a longer value whole.
const VALUE_CHARS: usize = 24;
/// The settings that can let fresh runs or trials start.
const OF_RUNS: [&str; 7] =
    ["agent", "runner", "runner_folder", "max_runs", "run_seconds", "trials", "trial_share"];

#[derive(clap::Subcommand)]
pub enum Action {
    /// Print one setting, or all with their meanings
    Get { key: Option<String> },
    /// Change a setting
    Set {
        key: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Restore a setting's default
    Unset { key: String },
}

pub fn run(context: &Context, action: &Action) -> Result<Exit> {
    let app = context.app()?;
    let engine = &app.engine;
    let (key, value) = match action {
        Action::Get { key: None } => return list(context, &engine.settings()?),
        Action::Get { key: Some(key) } => (key, engine.settings()?.values()[Settings::key(key)?].clone()),
        Action::Set { key, value } => (key, engine.configure(context.operator()?, key, Some(value))?),
        Action::Unset { key } => (key, engine.configure(context.operator()?, key, None)?),
    };
    let key = Settings::key(key)?;
    let starts_work = !matches!(action, Action::Get { .. }) && OF_RUNS.contains(&key);
    let background = if starts_work { app.retry_runs(context.operator()?)? } else { Default::default() };
    context.ui.print(&json!({ key: value }), |page| {
        if !matches!(action, Action::Get { .. }) {
            page.plain(format!("{key} is now "));
        }
        page.line(typed(&value));
        view::tracked::background(page, &background);
        Ok(())
    })?;
    Ok(Exit::Done)
}

fn list(context: &Context, settings: &Settings) -> Result<Exit> {
    let values = settings.values();
    context.ui.print(&values, |page| {
        let row = |&(key, meaning): &(&str, &str)| {
            vec![
                (Tone::Plain, key.to_owned()),
                (Tone::Strong, excerpt(&typed(&values[key]), VALUE_CHARS)),
                (Tone::Faint, meaning.to_owned()),
            ]
        };
        page.table(&SETTINGS.iter().map(row).collect::<Vec<_>>());
        Ok(())
    })?;
    Ok(Exit::Done)
}

/// A value as `config set` takes it.
fn typed(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
