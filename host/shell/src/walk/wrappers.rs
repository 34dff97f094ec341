//! Programs that run other programs: wrappers, shells and interpreters.

use std::rc::Rc;

use super::state::ARGUMENTS;
use super::{Step, Walker};
use crate::Opacity;
use crate::effects::Access;
use crate::options::{Options, Spec};
use crate::programs::{self, Kind};
use crate::syntax::is_name;
use crate::word::Word;

impl Walker {
    /// Gives the index in `args` of a command that is still to be run, or else their number.
    pub(super) fn wrapper(&mut self, program: &Word, args: &[Word], kind: Kind, spec: Spec) -> Step<usize> {
        let name = program.program();
        let mut options = Options::leading(args, spec);
        let wraps = match kind {
            Kind::Runner(subcommands) => {
                args.get(options.end).is_some_and(|arg| subcommands.contains(&&*arg.text))
            }
            _ => !(name == "command" && options.has(&["-v", "-V"])),
        };
        let own_operands = match kind {
            _ if !wraps => usize::MAX,
            Kind::Wrapper(_) if name == "runuser" && options.has(&["-u", "--user"]) => 0,
            Kind::Wrapper(count) => count,
            _ => 1,
        };
        options.read(args, spec, own_operands);
        let is_setting =
            |arg: &Word| arg.text == "-" || arg.text.split_once('=').is_some_and(|(name, _)| is_name(name));
        while let Some(setting) = args.get(options.end).filter(|arg| is_setting(arg)) {
            if let Some((variable, value)) = setting.text.split_once('=') {
                self.apart(|walker| walker.assign(variable, vec![setting.with(value)]))?;
            }
            options.end += 1;
            options.read(args, spec, own_operands);
        }
        self.record(program, args, &options)?;
        let rest = &args[options.end..];
        if !wraps {
            return Ok(args.len());
        }
        if options.unlisted && !rest.is_empty() {
            self.effects.hide(Opacity::Hidden);
        }
        let (code, directory): (&[&str], &[&str]) = match name {
            "su" | "runuser" | "script" | "flock" | "npx" | "npm" => (&["-c", "--command", "--call"], &[]),
            "env" => (&[], &["-C", "--chdir"]),
            "sudo" => (&[], &["-D", "--chdir"]),
            "uv" | "pnpm" | "yarn" => (&[], &["-C", "--directory", "--dir", "--cwd"]),
            _ => (&[], &[]),
        };
        let starts_shell =
            name == "su" || (name == "sudo" && options.has(&["-s", "-i", "--shell", "--login"]));
        if let Some(code) = options.value(code) {
            self.in_new_shell(None, |walker| walker.code(code))?;
        } else if let Some(line) = options.value(&["-S", "--split-string"]) {
            self.in_new_shell(Some(rest), |walker| walker.code(&line.clone().with_suffix(" \"$@\"")))?;
        } else if name == "watch" && !options.has(&["-x", "--exec"]) {
            self.in_new_shell(None, |walker| walker.code(&Word::joined(rest, " ")))?;
        } else if name == "xargs" {
            self.xargs(&options, rest)?;
        } else if starts_shell && rest.is_empty() {
            self.script_file(&Word::new("-"), &[], false)?;
        } else if let Some(directory) = options.value(directory) {
            self.apart(|walker| {
                walker.enter(directory).and_then(|()| walker.nested(|walker| walker.run(rest)))
            })?;
        } else {
            return Ok(options.end);
        }
        Ok(args.len())
    }

    fn xargs(&mut self, options: &Options, template: &[Word]) -> Step {
        let input = self.input.as_deref().cloned().unwrap_or_else(Word::hidden);
        self.budget.spend(input.split_weight())?;
        let regrouped =
            options.has(&["-a", "--arg-file", "-d", "--delimiter"]) || input.text.contains(['\'', '"', '\\']);
        let input = if regrouped { Word { from: input.from, ..Word::hidden() } } else { input };
        let names = ["-I", "-J", "-i", "--replace"];
        if options.has(&names) {
            let marker = options.value(&names).map_or("{}", |marker| &marker.text);
            return input.text.lines().try_for_each(|line| self.run_for(template, marker, &input.with(line)));
        }
        if template.is_empty() {
            return Ok(());
        }
        self.run_child(&[template, &input.fields()].concat())
    }

    /// Runs `template` with `value` in place of `marker`.
    pub(super) fn run_for(&mut self, template: &[Word], marker: &str, value: &Word) -> Step {
        let mut words = template.to_vec();
        for word in &mut words {
            self.budget.spend(word.weight() + word.text.matches(marker).count() * value.weight())?;
            if word.text.contains(marker) {
                word.text = word.text.replace(marker, &value.text);
                word.append(&Word { text: String::new(), ..value.clone() });
            }
        }
        self.run_child(&words)
    }

    fn run_child(&mut self, words: &[Word]) -> Step {
        self.budget.spend(words.iter().map(Word::weight).sum())?;
        self.apart(|walker| {
            walker.input = None;
            walker.nested(|walker| walker.run(words)).map(drop)
        })
    }

    pub(super) fn shell(&mut self, program: &Word, args: &[Word], spec: Spec) -> Step {
        let mut options = Options::leading(args, spec);
        while let Some(switch) =
            args.get(options.end).filter(|arg| arg.text.starts_with('+') || arg.text == "-")
        {
            options.end = args.len().min(options.end + if switch.text.ends_with(['o', 'O']) { 2 } else { 1 });
            options.read(args, spec, 0);
        }
        let rest = &args[options.end..];
        options.rest(args);
        self.record(program, args, &options)?;
        match rest.split_first() {
            _ if options.has(&["--version", "--help"]) => Ok(()),
            // `-n` only parses.
            first
                if options.has(&["-n"])
                    && !options.has(&["-c", "-i"])
                    && !args.iter().any(|arg| arg.text.starts_with('+')) =>
            {
                first.map_or(Ok(()), |(file, _)| self.read(file, false).map(drop))
            }
            Some((code, rest)) if options.has(&["-c"]) => self.in_new_shell(rest.get(1..), |walker| {
                rest.first().into_iter().for_each(|name| walker.state.set("0", [name.clone()]));
                walker.code(code)
            }),
            Some((file, rest)) if !options.has(&["-s"]) => {
                self.read(file, false)?;
                self.script_file(file, rest, false)?;
                self.possible_wrapper(file.name(), rest)
            }
            _ => self.script_file(&Word::new("-"), rest, false),
        }
    }

    /// Follows a script if the call itself gives its text. One that is run `directly` may be in any language.
    pub(super) fn script_file(&mut self, file: &Word, args: &[Word], directly: bool) -> Step {
        let Some(code) = self.content(file) else { return Ok(()) };
        let is_shell = |word: &str| programs::lookup(Word::new(word).name()).0 == Kind::Shell;
        let first_line = code.text.lines().next().unwrap_or_default();
        self.budget.spend(first_line.len())?;
        if directly && first_line.strip_prefix("#!").is_some_and(|line| !line.split(' ').any(is_shell)) {
            return Ok(());
        }
        self.in_new_shell(Some(args), |walker| {
            walker.input.take_if(|input| Rc::ptr_eq(input, &code));
            walker.code(&code)
        })
    }

    pub(super) fn in_new_shell(
        &mut self,
        args: Option<&[Word]>,
        walk: impl FnOnce(&mut Self) -> Step,
    ) -> Step {
        self.apart(|walker| {
            walker.state = walker.state.inherited();
            walker.state.set(ARGUMENTS, args.unwrap_or_default());
            walk(walker)
        })
    }

    pub(super) fn interpreter(&mut self, program: &Word, args: &[Word], code: &[&str], spec: Spec) -> Step {
        // `python -m module` runs the module as a program.
        let is_python = code == ["-c"];
        let ends_options = |arg: &Word| is_python && (arg.text.starts_with("-m") || arg.text == "-c");
        let own = args
            .iter()
            .position(ends_options)
            .map_or(args.len(), |at| args.len().min(at + if args[at].text.len() == 2 { 2 } else { 1 }));
        let mut options = Options::leading(&args[..own], spec);
        let rest = &args[options.end..];
        if let Some(module) = options.value(&["-m"]).filter(|_| is_python) {
            self.record(program, args, &options)?;
            let words = [std::slice::from_ref(module), rest].concat();
            self.budget.spend(words.iter().map(Word::weight).sum())?;
            return self.nested(|walker| walker.run(&words)).map(drop);
        }
        options.rest(args);
        self.record(program, args, &options)?;
        options.values(code).for_each(|code| self.note_code(code));
        let mut files = rest;
        if !options.has(code) && !options.has(&["--version", "-V"]) {
            let stdin = Word::new("-");
            let script = rest.first().unwrap_or(&stdin);
            self.read(script, false)?;
            self.content(script).inspect(|code| self.note_code(code));
            files = rest.get(1..).unwrap_or_default();
            self.possible_wrapper(script.name(), files)?;
        }
        // Perl and Ruby can filter files, and edit them in place.
        for file in files.iter().filter(|_| code.contains(&"-E") && options.has(&["-i", "-n", "-p"])) {
            self.read(file, false)?;
            if options.has(&["-i"]) {
                self.touch(file, Access::Amend, false)?;
            }
        }
        Ok(())
    }
}
