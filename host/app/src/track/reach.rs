//! What a call can do to a tracked place, as far as its input tells.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sprag_shell::{Command, Effects, Touch, is_known, is_shell};

use super::disk::{Files, Place};

/// Programs that write only the files that the shell analysis reports.
const TRANSPARENT: &str = "[ [[ : basename cat cd chmod cmp cp cut date df diff dirname du echo env export false fd \
    file find grep head jq less ln ls mkdir mv nl printf ps pwd readlink realpath rg rm rmdir sed set sleep sort \
    stat tail tee test time timeout touch tr tree true uniq wc which xargs";
const GIT_READS: &str =
    "add blame branch describe diff fetch grep log ls-files push remote rev-parse show status tag";
/// These put into the work tree only what commits or a stash already hold.
const GIT_BRINGS: &str = "checkout cherry-pick merge pull rebase reset stash switch";
/// The hosts' own tools that write no file. A subagent's calls are reported one by one.
const WITHOUT_FILES: &str = "activate_skill agent askuserquestion bashoutput enterplanmode exitplanmode \
    google_web_search invoke_agent killshell sendmessage skill spawn_agent task taskcreate taskget tasklist taskoutput \
    taskstop taskupdate todoread todowrite toolsearch update_plan wait_agent web_fetch web_search webfetch websearch \
    write_todos";

fn lists(list: &str, word: Option<&str>) -> bool {
    list.split(' ').any(|listed| Some(listed) == word)
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reach {
    /// It runs only git commands that bring in what was written earlier.
    Brings,
    /// It runs a program whose writes are not known.
    Runs,
    /// A command that names the place as its output. It holds the command's text.
    Command(String),
    /// A file tool that names the place, with its change if the input spells that out.
    Tool(Option<Rewrite>),
}

impl Reach {
    /// False for the many calls that write no file at all, for which nothing need be looked at.
    pub fn is_possible(tool: &str, effects: &Effects) -> bool {
        !effects.writes.is_empty() || has_unlisted_writes(tool, effects)
    }

    /// None if the call cannot change the place.
    pub fn of(tool: &str, input: &Value, effects: &Effects, place: &Place, known: &[String]) -> Option<Self> {
        let targets = place.paths(known);
        let touch = |how: fn(&Effects, &str) -> Touch, effects: &Effects| {
            targets.iter().map(|path| how(effects, &path.to_string_lossy())).max().unwrap_or(Touch::No)
        };
        if !is_known(tool) {
            return Self::is_possible(tool, effects).then_some(Self::Runs);
        }
        if !is_shell(tool) {
            let file = || place.name_of(effects.writes.first()?.full.as_ref());
            let rewrite = || Rewrite::of(file()?, input);
            return (touch(Effects::writes_to, effects) != Touch::No).then(|| Self::Tool(rewrite()));
        }
        // `git checkout OLD -- FILE` chooses a file's content, which moving to another commit does not.
        let picks_files = touch(Effects::mentions, effects) == Touch::Yes;
        let brings = |command: &Command| {
            let picks = picks_files || command.args.iter().any(|word| word == "--" || word == ".");
            command.program == "git" && lists(GIT_BRINGS, command.subcommand()) && !picks
        };
        let mut own = effects.clone();
        let by_git = |command: u32| effects.commands.get(command as usize).is_some_and(brings);
        own.writes.retain(|path| !(path.recursive && path.command.is_some_and(by_git)));
        match touch(Effects::writes_to, &own) {
            Touch::Yes => Some(Self::Command(strings(input).join("\n"))),
            Touch::Maybe => Some(Self::Runs),
            Touch::No if !effects.commands.iter().all(|it| is_transparent(it) || brings(it)) => {
                Some(Self::Runs)
            }
            Touch::No => effects.commands.iter().any(brings).then_some(Self::Brings),
        }
    }
}

/// Whether the call may write other files than its effects list.
pub fn has_unlisted_writes(tool: &str, effects: &Effects) -> bool {
    match is_known(tool) {
        true => effects.opaque() || !effects.commands.iter().all(is_transparent),
        false => !lists(WITHOUT_FILES, Some(&tool.to_ascii_lowercase())),
    }
}

fn is_transparent(command: &Command) -> bool {
    match command.program.as_str() {
        "git" => lists(GIT_READS, command.subcommand()),
        "bash" | "sh" | "zsh" => command.has_flag(&["-c"]),
        program => lists(TRANSPARENT, Some(program)),
    }
}

fn strings(input: &Value) -> Vec<&str> {
    match input {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// What a file tool is told to make of one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rewrite {
    /// Its name in the package.
    file: String,
    content: Option<String>,
    replacements: Vec<Replacement>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Replacement {
    #[serde(alias = "old_string", alias = "oldString", alias = "old_str", alias = "oldText")]
    old: String,
    #[serde(alias = "new_string", alias = "newString", alias = "new_str", alias = "newText")]
    new: String,
    #[serde(default, alias = "replace_all", alias = "replaceAll", alias = "allow_multiple")]
    everywhere: bool,
}

impl Rewrite {
    fn of(file: String, input: &Value) -> Option<Self> {
        let content = ["content", "contents", "file_text"].iter().find_map(|&key| input[key].as_str());
        let replacements = match (content, &input["edits"]) {
            (Some(_), _) => Vec::new(),
            (None, Value::Null) => vec![Replacement::deserialize(input).ok()?],
            (None, edits) => Vec::deserialize(edits).ok()?,
        };
        Some(Self { file, content: content.map(str::to_owned), replacements })
    }

    /// None if the tool would not find what it is to replace.
    pub fn apply(&self, files: &Files) -> Option<Files> {
        let there = files.0.get(&self.file).map_or(Ok(""), |content| str::from_utf8(content));
        let mut text = self.content.as_deref().or(there.ok())?.to_owned();
        for Replacement { old, new, everywhere } in &self.replacements {
            // File tools take LF for a file's CRLF.
            let ending = if text.contains("\r\n") && !old.contains('\r') { "\r\n" } else { "\n" };
            let [old, new] = [old, new].map(|part| part.replace('\n', ending));
            let times = if *everywhere { usize::MAX } else { 1 };
            text = text.contains(&old).then(|| text.replacen(&old, &new, times))?;
        }
        let mut files = files.clone();
        files.0.insert(self.file.clone(), text.into());
        Some(files)
    }
}
