//! Each host's shell and file tools, and where their inputs keep the command or the path.

use serde_json::Value;

use crate::budget::{Budget, MAX_TEXT};
use crate::effects::Access;
use crate::place::{Locator, portable};
use crate::programs::{self, Kind};
use crate::walk::{self, Source};
use crate::word::Word;
use crate::{Effects, Opacity, Place, patch};

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Shell,
    /// Types into a terminal.
    Keys,
    PowerShell,
    /// Codex's code mode, whose input is JavaScript. Other hosts give the name to a shell.
    Exec,
    Patch,
    /// Views or edits, as its `command` says.
    Editor,
    Read,
    List,
    Search,
    Write,
    Edit,
    Delete,
    Move,
}

const COMMAND_KEYS: &[&str] =
    &["command", "cmd", "commands", "keystrokes", "chars", "input", "patch", "patchText"];
const DIRECTORY_KEYS: &[&str] = &["workdir", "working_directory", "dir_path", "directory", "cwd"];
const PATH_KEYS: &[&str] = &[
    "file_path",
    "path",
    "paths",
    "filePath",
    "absolute_path",
    "notebook_path",
    "target_file",
    "target_directory",
    "dir_path",
    "dirPath",
];

fn named(name: &str) -> Option<Tool> {
    Some(match name {
        "bash"
        | "shell"
        | "terminal"
        | "monitor"
        | "run_shell_command"
        | "exec_command"
        | "shell_command"
        | "local_shell"
        | "container.exec"
        | "execute_bash"
        | "execute_command"
        | "run_command"
        | "run_in_terminal"
        | "create_and_run_task"
        | "run_terminal_cmd"
        | "run_terminal_command" => Tool::Shell,
        "bash_command" | "bash_session" | "write_stdin" | "write_bash" | "send_to_terminal" => Tool::Keys,
        "powershell" | "write_powershell" => Tool::PowerShell,
        "exec" => Tool::Exec,
        "apply_patch" | "applypatch" | "patch" => Tool::Patch,
        "str_replace_editor" | "str_replace_based_edit_tool" | "text_editor" | "file_editor" => Tool::Editor,
        "read"
        | "notebookread"
        | "read_file"
        | "read_text_file"
        | "read_media_file"
        | "read_multiple_files"
        | "read_many_files"
        | "get_file_info"
        | "view"
        | "view_image" => Tool::Read,
        "ls"
        | "glob"
        | "list"
        | "file_search"
        | "list_dir"
        | "list_directory"
        | "list_directory_with_sizes"
        | "directory_tree"
        | "search_files" => Tool::List,
        "grep" | "rg" | "grep_files" | "grep_search" | "search_file_content" => Tool::Search,
        "write" | "write_file" | "create" | "create_file" | "create_directory" => Tool::Write,
        "edit"
        | "multiedit"
        | "notebookedit"
        | "edit_file"
        | "replace"
        | "strreplace"
        | "search_replace"
        | "replace_string_in_file"
        | "multi_replace_string_in_file"
        | "insert_edit_into_file"
        | "edit_notebook_file" => Tool::Edit,
        "delete" | "delete_file" => Tool::Delete,
        "move_file" => Tool::Move,
        _ => return None,
    })
}

/// An MCP tool is known by its own name, without the server's.
fn recognise(tool: &str) -> Option<Tool> {
    let tool = tool.to_ascii_lowercase();
    // A server's `delete` or `read` need not be about files.
    let telling = |own: &&str| own.contains('_') || matches!(*own, "bash" | "shell" | "powershell");
    if let Some((_, own)) = tool.rsplit_once("__").or_else(|| tool.split_once(':')) {
        return Some(own).filter(telling).and_then(named);
    }
    // In `mcp_<server>_<tool>` both may hold `_`.
    let Some(rest) = tool.strip_prefix("mcp_") else { return named(&tool) };
    rest.match_indices('_').map(|(at, _)| &rest[at + 1..]).filter(telling).find_map(named)
}

/// Whether a call of `tool` can have any effects.
pub fn is_known(tool: &str) -> bool {
    recognise(tool).is_some()
}

/// Whether a call of `tool` can run commands.
pub fn is_shell(tool: &str) -> bool {
    matches!(recognise(tool), Some(Tool::Shell | Tool::Keys | Tool::PowerShell | Tool::Exec))
}

/// What a call runs, reads and writes. A tool that is not known has no effects.
pub fn analyse(tool: &str, input: &Value, place: Place) -> Effects {
    let mut effects = Effects { locator: Locator::new(place), ..Effects::default() };
    // A service's own tool may have one of these names, and then its input names no file.
    let is_service = ["create", "patch", "view"].iter().any(|name| tool.eq_ignore_ascii_case(name))
        && PATH_KEYS.iter().chain(&["patchText"]).all(|&key| input[key].is_null());
    let Some(tool) = recognise(tool).filter(|_| !is_service) else { return effects };
    let directory = effects.locator.directory(place.cwd);
    // The Responses API nests a shell call's fields, and so does VS Code for a task.
    let input = ["action", "task"].iter().map(|&key| &input[key]).find(|it| it.is_object()).unwrap_or(input);
    let (windows, budget) = (place.root.map(|root| portable(root) != root), Budget::for_input(MAX_TEXT));
    let mut files = Files { effects: &mut effects, directory: &directory, input, windows, budget };
    match tool {
        Tool::Shell | Tool::Keys => return shell(effects, tool, input, &directory),
        Tool::Exec if input["command"].is_string() => return shell(effects, tool, input, &directory),
        Tool::PowerShell | Tool::Exec => effects.hide(Opacity::Hidden),
        Tool::Patch => files.patch(),
        Tool::Editor if input["command"] == "view" => files.required(PATH_KEYS, Access::Read, false),
        Tool::Read if input["include"].is_array() => files.required(&["include"], Access::Read, true),
        Tool::Read => files.required(PATH_KEYS, Access::Read, false),
        Tool::List | Tool::Search => {
            if !files.given(PATH_KEYS, Access::Read, tool == Tool::Search) {
                files.note(&Word::new("."), Access::Read, tool == Tool::Search);
            }
        }
        Tool::Editor if input["command"] == "create" => files.required(PATH_KEYS, Access::Write, false),
        Tool::Write => files.required(PATH_KEYS, Access::Write, false),
        Tool::Edit if let Some(edits @ [_, ..]) = input["replacements"].as_array().map(Vec::as_slice) => {
            for edit in edits {
                files.input = edit;
                files.required(PATH_KEYS, Access::Amend, false);
            }
        }
        Tool::Edit | Tool::Editor => files.required(PATH_KEYS, Access::Amend, false),
        Tool::Delete => files.required(PATH_KEYS, Access::Delete, false),
        Tool::Move => {
            files.required(&["source"], Access::Read, true);
            files.required(&["source"], Access::Delete, true);
            files.required(&["destination"], Access::Replace, true);
        }
    }
    effects
}

/// The values that may hold a command or a patch, each with its key. The input itself may be one.
fn scripts(input: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let fields = COMMAND_KEYS.iter().map(|&key| (key, &input[key]));
    fields.chain([("", input)]).filter(|(_, value)| !value.is_null() && !value.is_object())
}

fn shell(mut effects: Effects, tool: Tool, input: &Value, directory: &Word) -> Effects {
    let directory =
        match DIRECTORY_KEYS.iter().find_map(|&key| input[key].as_str().filter(|dir| !dir.is_empty())) {
            Some(own) => directory.join(&Word::new(portable(own))),
            None => directory.clone(),
        };
    // A task of VS Code lists its arguments apart, and runs them as one line of shell.
    let line = input["command"].as_str().zip(input["args"].as_array()).map(|(command, args)| {
        args.iter().filter_map(Value::as_str).fold(command.to_owned(), |line, arg| line + " " + arg)
    });
    let mut sources = Vec::from_iter(line.as_deref().map(Source::Text));
    for (key, value) in scripts(input).filter(|(key, _)| line.is_none() || *key != "command") {
        let words: Option<Vec<_>> =
            value.as_array().and_then(|words| words.iter().map(Value::as_str).collect());
        match (value.as_str(), words) {
            (Some(text), _) => sources.push(Source::Text(text)),
            (_, Some(texts)) if key == "commands" => sources.extend(texts.into_iter().map(Source::Text)),
            (_, Some(words)) => sources.push(Source::Words(words)),
            _ => effects.hide(Opacity::Syntax),
        }
    }
    // Keys such as backspace and tab change the line before the shell reads it.
    let edits = |c: char| c.is_control() && !matches!(c, '\n' | '\u{3}' | '\u{4}');
    let edited = |source: &Source| matches!(source, Source::Text(keys) if keys.contains(edits));
    let foreign =
        |shell: &str| programs::lookup(Word::new(portable(shell)).program()).0 == Kind::ForeignShell;
    if (tool == Tool::Keys && sources.iter().any(edited)) || input["shell"].as_str().is_some_and(foreign) {
        effects.hide(Opacity::Hidden);
    }
    if sources.is_empty() && tool == Tool::Shell && input["restart"] != true {
        effects.hide(Opacity::Syntax);
    }
    walk::run(effects, directory, &sources)
}

struct Files<'a> {
    effects: &'a mut Effects,
    directory: &'a Word,
    input: &'a Value,
    /// Whether the root is a Windows path, if there is one.
    windows: Option<bool>,
    budget: Budget,
}

impl Files<'_> {
    fn note(&mut self, path: &Word, access: Access, recursive: bool) {
        if let Err(cause) = self.budget.spend(2 * (self.directory.text.len() + path.text.len())) {
            // One unknown path stands for all that are left.
            if self.effects.opacity.replace(cause).is_none() {
                self.effects.note(&Word::hidden(), access, recursive);
            }
            return;
        }
        let text = match self.windows {
            Some(true) => portable(&path.text).replace('\\', "/"),
            // Here `C:` is a name like any other.
            Some(false) => path.text.clone(),
            None => portable(&path.text),
        };
        self.effects.note(&self.directory.join(&path.with(text)), access, recursive);
    }

    /// Notes the paths under `keys`, and says whether there were any.
    fn given(&mut self, keys: &[&str], access: Access, recursive: bool) -> bool {
        let mut any = false;
        for &key in keys {
            let value = &self.input[key];
            let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            for text in values.iter().filter_map(Value::as_str) {
                let glob = value.is_array() && text.contains('*');
                self.note(&Word { glob, ..Word::new(text) }, access, recursive);
                any = true;
            }
        }
        any
    }

    fn required(&mut self, keys: &[&str], access: Access, recursive: bool) {
        if !self.given(keys, access, recursive) {
            self.note(&Word::hidden(), access, recursive);
        }
    }

    fn patch(&mut self) {
        let operation = &self.input["operation"];
        let texts = scripts(self.input).filter_map(|(_, value)| value.as_str().or_else(|| value[1].as_str()));
        let mut paths: Vec<_> = texts.flat_map(patch::paths).collect();
        if let Some(path) = operation["path"].as_str() {
            paths.push((
                path,
                match operation["type"].as_str() {
                    Some("create_file") => Access::Write,
                    Some("delete_file") => Access::Delete,
                    _ => Access::Amend,
                },
            ));
        }
        if paths.is_empty() {
            self.required(PATH_KEYS, Access::Write, false);
        }
        for (path, access) in paths {
            self.note(&Word::new(path), access, false);
        }
    }
}
