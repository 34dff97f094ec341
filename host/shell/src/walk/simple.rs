//! One simple command: its assignments, its redirections and its program.

use std::rc::Rc;

use super::{Output, Step, Walker};
use crate::budget::{MAX_COMMANDS, MAX_VARIABLES, within};
use crate::effects::Access;
use crate::options::Options;
use crate::programs::{self, Kind};
use crate::syntax::{Part, Phrase, Stream, is_name, is_name_byte};
use crate::word::Word;
use crate::{Command, Opacity, Path};

/// The name that a written word assigns to, if it is an assignment.
fn assigned(parts: &[Part]) -> Option<&str> {
    let [Part::Bare(text), ..] = parts else { return None };
    let (name, rest) = text.split_at(text.bytes().position(|byte| !is_name_byte(byte))?);
    let closes =
        |part: &Part| matches!(part, Part::Bare(text) if text.contains("]=") || text.contains("]+="));
    let assigns = rest.starts_with('=')
        || rest.starts_with("+=")
        || (rest.starts_with('[') && parts.iter().any(closes));
    (is_name(name) && assigns).then_some(name)
}

impl Walker {
    pub(super) fn simple(&mut self, phrase: &Phrase) -> Step<Output> {
        let count = phrase.words.iter().take_while(|parts| assigned(parts).is_some()).count();
        let (assignments, written) = phrase.words.split_at(count);
        let declares = matches!(written.first().map(Vec::as_slice), Some([Part::Bare(program)])
            if matches!(program.as_str(), "export" | "local" | "readonly" | "declare" | "typeset"));
        let mut words = Vec::new();
        if declares {
            for parts in written {
                match assigned(parts) {
                    Some(name) => words.push(self.assignment(name, parts)?),
                    None => words.extend(self.words(std::slice::from_ref(parts))?),
                }
            }
        } else {
            words = self.words(written)?;
        }
        let before = self.state.clone();
        for parts in assignments {
            self.assignment(assigned(parts).unwrap_or_default(), parts)?;
        }
        let output = self.redirected(phrase, |walker| walker.run(&words))?;
        // An assignment before a program lasts only while it runs.
        for name in assignments.iter().filter(|_| !words.is_empty()).filter_map(|parts| assigned(parts)) {
            self.state.restore(name, &before);
        }
        Ok(output)
    }

    /// Gives the assignment as one word.
    fn assignment(&mut self, name: &str, parts: &[Part]) -> Step<Word> {
        let plain = matches!(&parts[0], Part::Bare(text) if text[name.len()..].starts_with('='));
        if let (true, [_, Part::Array(elements)]) = (plain, parts) {
            let values = self.words(elements)?;
            self.assign(name, values)?;
            return Ok(Word::new(name).with_suffix("=(…)"));
        }
        let word = self.whole(parts)?;
        let value = if plain { word.with(&word.text[name.len() + 1..]) } else { Word::variable(name) };
        self.assign(name, vec![Word { from: word.from.clone(), ..value }])?;
        Ok(word)
    }

    pub(super) fn assign(&mut self, name: &str, values: Vec<Word>) -> Step {
        // These make another program run commands that its arguments do not show.
        let aliases =
            name.starts_with("GIT_CONFIG_") && values.iter().any(|value| value.text.contains("alias."));
        // A value of several lines is a text or a script, and no name.
        let runs = values.iter().any(|value| !value.text.contains('\n') && value.has_code_in_subscript());
        if aliases || runs || matches!(name, "BASH_ENV" | "PROMPT_COMMAND" | "CDPATH") {
            self.effects.hide(Opacity::Hidden);
        }
        self.budget.spend(self.state.count() + values.iter().map(Word::weight).sum::<usize>())?;
        self.state.set(name, values);
        within(self.state.count() <= MAX_VARIABLES)
    }

    /// Walks `body` under the phrase's redirections, and then each `>(…)` that it feeds.
    pub(super) fn redirected(
        &mut self,
        phrase: &Phrase,
        body: impl FnOnce(&mut Self) -> Step<Output>,
    ) -> Step<Output> {
        let outer = self.input.clone();
        let (mut reads, mut writes, mut sink) = (Vec::new(), Vec::new(), None);
        for redirect in &phrase.redirects {
            if redirect.kind == Stream::Text {
                let text = Rc::new(self.whole(&redirect.target)?);
                self.input = if redirect.standard { Some(text) } else { self.input.take() };
                continue;
            }
            for target in self.words(std::slice::from_ref(&redirect.target))? {
                let is_descriptor = target.text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
                match redirect.kind {
                    Stream::Duplicate if is_descriptor => {}
                    Stream::Borrow if redirect.standard => self.input = Some(Rc::new(Word::hidden())),
                    Stream::Borrow => {}
                    Stream::Read => {
                        if redirect.standard {
                            self.input = self.content(&target);
                        }
                        if self.read(&target, false)?.is_some() {
                            reads.push(self.effects.reads.len() - 1);
                        }
                    }
                    _ => {
                        let access =
                            if redirect.kind == Stream::Append { Access::Amend } else { Access::Write };
                        let earlier = self.content(&target).filter(|_| access == Access::Amend);
                        let path = self.touch(&target, access, false)?.map(|path| path.full.clone());
                        writes.extend(path.as_ref().map(|_| self.effects.writes.len() - 1));
                        if redirect.standard {
                            sink = Some((path, earlier));
                        }
                    }
                }
            }
        }
        let first = self.effects.commands.len() as u32;
        let mut output = body(self)?;
        let end = self.effects.commands.len() as u32;
        // A bare `exec` makes its redirections last.
        if !matches!(&self.effects.commands[first as usize..], [only] if only.program == "exec") {
            self.input = outer;
        }
        let user = (end > first).then(|| end - 1);
        reads.into_iter().for_each(|index| self.effects.reads[index].command = user);
        writes.into_iter().for_each(|index| self.effects.writes[index].command = user);
        if let Some((path, earlier)) = sink
            && let Some((path, text)) = path.zip(output.take())
        {
            let text = earlier.map_or(text.clone(), |earlier| Word::joined(&[(*earlier).clone(), text], ""));
            self.budget.spend(text.text.len())?;
            self.contents.insert(path, Rc::new(text));
        }
        let targets = phrase.redirects.iter().map(|redirect| &redirect.target);
        for part in phrase.words.iter().chain(targets).flatten() {
            if let Part::Process { script, consumes: true } = part {
                self.apart(|walker| {
                    walker.input = Some(Rc::new(Word { from: (first..end).collect(), ..Word::hidden() }));
                    walker.script(script)
                })?;
            }
        }
        Ok(output)
    }

    /// What is in a file, if the call itself says: it wrote the file, or the file is a stream.
    pub(super) fn content(&self, file: &Word) -> Option<Rc<Word>> {
        match file.text.as_str() {
            "-" | "/dev/stdin" | "/dev/fd/0" | "/proc/self/fd/0" => self.input.clone(),
            text if text.starts_with("/dev/fd/") => {
                Some(Rc::new(Word { from: file.from.clone(), ..Word::hidden() }))
            }
            _ if self.contents.is_empty() => None,
            _ => self
                .contents
                .get(&self.effects.locator.locate(&self.state.directory.join(file), true).full)
                .cloned(),
        }
    }

    /// Runs a program, and the one that it wraps, and so on.
    pub(super) fn run(&mut self, mut words: &[Word]) -> Step<Output> {
        while let Some((program, args)) = words.split_first() {
            let name = program.program();
            // `git-push` is another name of `git push`.
            if let Some(subcommand) = name.strip_prefix("git-")
                && !(program.unknown
                    || program.glob
                    || name.contains('.')
                    || self.functions.contains_key(name))
            {
                let words = [&[Word::new("git"), Word::new(subcommand)], args].concat();
                return self.run(&words);
            }
            let (kind, spec) = programs::lookup(name);
            if program.unknown || program.glob || kind == Kind::ForeignShell {
                self.effects.hide(Opacity::Hidden);
            }
            let wrapped = match kind {
                Kind::Wrapper(_) | Kind::Runner(_) => self.wrapper(program, args, kind, spec)?,
                Kind::Interpreter(code) => return self.interpreter(program, args, code, spec).map(|()| None),
                Kind::Shell => return self.shell(program, args, spec).map(|()| None),
                Kind::Find => return self.find(program, args),
                Kind::Git => return self.git(program, args, spec).map(|()| None),
                _ => {
                    let options = Options::of(args, spec);
                    self.record(program, args, &options)?;
                    self.files(name, kind, args, &options)?;
                    if program.text.contains('/') {
                        self.script_file(program, args, true)?;
                    }
                    if kind == Kind::Other && !self.functions.contains_key(name) {
                        self.possible_wrapper(name, args)?;
                    }
                    return self.builtin(name, args, &options);
                }
            };
            words = &args[wrapped..];
        }
        Ok(None)
    }

    /// Notes a command and the files that its options name.
    pub(super) fn record(&mut self, program: &Word, args: &[Word], options: &Options) -> Step {
        within(self.effects.commands.len() < MAX_COMMANDS)?;
        let mut command = Command {
            program: program.program().to_owned(),
            directory: self.directory_text(),
            unknown: program.unknown,
            fed_by: self
                .input
                .iter()
                .map(|input| &input.from)
                .chain([&program.from])
                .flatten()
                .copied()
                .collect(),
            runs_input: !program.from.is_empty() && program.unknown,
            ..Command::default()
        };
        options.describe(args, &mut command);
        // Flags are looked up again for each operand.
        let lookups = command.flags.len() * (16 + command.operands.len() / 4);
        self.budget.spend(command.directory.len() + command.fed_by.len() * 4 + lookups)?;
        // A loop that is walked again leaves indexes behind that no longer point back.
        command.fed_by.retain(|&index| (index as usize) < self.effects.commands.len());
        command.fed_by.sort_unstable();
        command.fed_by.dedup();
        self.effects.commands.push(command);
        for flag in &options.flags {
            match (flag.mark, &flag.value) {
                (Some('<'), Some(file)) => _ = self.read(file, false)?,
                (Some('>'), Some(file)) => _ = self.write(file)?,
                _ => {}
            }
        }
        if self.functions.contains_key(&program.text) {
            self.call(&program.text, Some(args))?;
        }
        Ok(())
    }

    fn directory_text(&self) -> String {
        match self.effects.locator.locate(&self.state.directory, true).text {
            root if root == "." => String::new(),
            text => text,
        }
    }

    pub(super) fn read(&mut self, file: &Word, recursive: bool) -> Step<Option<&mut Path>> {
        self.touch(file, Access::Read, recursive)
    }

    pub(super) fn write(&mut self, file: &Word) -> Step<Option<&mut Path>> {
        self.touch(file, Access::Write, false)
    }

    /// Notes a path that the newest command uses. `-` is a stream.
    pub(super) fn touch(&mut self, file: &Word, access: Access, recursive: bool) -> Step<Option<&mut Path>> {
        if file.text.is_empty() || (file.text == "-" && access != Access::Delete) {
            return Ok(None);
        }
        let path = self.state.directory.join(file);
        self.budget.spend(path.text.len() * 2)?;
        let command = (self.effects.commands.len() as u32).checked_sub(1);
        let keeps_content = self.effects.commands.last().is_some_and(|last| last.program == "chmod")
            && access == Access::Amend;
        let mut noted = self.effects.note(&path, access, recursive);
        if let Some(noted) = &mut noted {
            noted.command = command;
            if access != Access::Read && !keeps_content {
                self.contents.remove(&noted.full);
            }
        }
        Ok(noted)
    }
}
