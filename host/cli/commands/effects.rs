use anyhow::{Context as _, Result};
use serde::Deserialize;
use sprag_model::{Call, Episode, Event, Packed, Recording};

use crate::context::Context;
use crate::ui::Exit;

#[derive(Deserialize)]
struct Question {
    root: Option<String>,
    #[serde(flatten)]
    call: Call,
}

pub fn run(context: &Context) -> Result<Exit> {
    let question = serde_json::from_reader(std::io::stdin().lock());
    let Question { root, call } = question.context("standard input must be JSON with `tool` and `input`")?;
    let recording = Recording::from(Packed::of(&Episode {
        root,
        events: vec![Event::Call(call)],
        ..Episode::default()
    })?);
    let effects = recording.call(0).effects()?;
    let (commands, paths, opaque) = (effects.commands_json(), effects.paths_json(), effects.opaque());
    context
        .ui
        .stream(|out| Ok(writeln!(out, r#"{{"commands":{commands},"paths":{paths},"opaque":{opaque}}}"#)?))?;
    Ok(Exit::Done)
}
