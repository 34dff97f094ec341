//! One session of a scripted coding agent, told line by line.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::session::Session;

pub enum Cue {
    User(&'static str),
    /// What the agent does, in words, and the command that does it.
    Edits(&'static str, &'static str),
    Runs(&'static str),
    /// The agent asks to run a command, which the demo never does.
    Tries(&'static str),
    Stops,
}

#[derive(Serialize)]
pub struct Line {
    pub who: &'static str,
    pub text: String,
}

pub fn play(folder: &Path, name: &str, cues: &[Cue]) -> Result<Vec<Line>> {
    let (folder, mut lines) = (folder.canonicalize()?, Vec::new());
    let mut session = Session::new(&folder, name.to_owned());
    let mut say = |who, text: &str| lines.push(Line { who, text: text.trim().to_owned() });
    for cue in cues {
        match *cue {
            Cue::User(prompt) => {
                session.tell("UserPromptSubmit", json!({ "prompt": prompt }))?;
                say("user", prompt);
            }
            Cue::Edits(words, command) => {
                say("agent", words);
                session.bash(command)?.iter().for_each(|denial| say("sprag", denial));
            }
            Cue::Runs(command) | Cue::Tries(command) => {
                say("agent", &format!("$ {command}"));
                match session.ask(command)? {
                    Some(denial) => say("sprag", &denial),
                    None if matches!(cue, Cue::Tries(_)) => {}
                    None => say("sprag", session.run(command)?.split("\n\n").next().unwrap_or_default()),
                }
            }
            Cue::Stops => {
                let reply = session.tell("Stop", json!({}))?;
                say("agent", "stops");
                say(
                    "sprag",
                    reply["reason"].as_str().or(reply["systemMessage"].as_str()).unwrap_or("(says nothing)"),
                );
            }
        }
    }
    session.tell("SessionEnd", json!({}))?;
    Ok(lines)
}
