//! git: its options before the subcommand, its aliases, and the files that it changes.

use super::{Step, Walker};
use crate::Opacity;
use crate::effects::Access;
use crate::options::{Options, Spec};
use crate::programs;
use crate::word::Word;

impl Walker {
    pub(super) fn git(&mut self, program: &Word, args: &[Word], spec: Spec) -> Step {
        let mut options = Options::leading(args, spec);
        for setting in options.values(&["-c"]) {
            if let Some((key, value)) = setting.text.split_once('=') {
                self.git_setting(key, setting.with(value));
            }
        }
        let subcommand = args.get(options.end);
        let hidden_alias =
            options.values(&["--config-env"]).any(|setting| setting.text.starts_with("alias."));
        if hidden_alias || subcommand.is_some_and(|subcommand| subcommand.unknown || subcommand.glob) {
            self.effects.hide(Opacity::Hidden);
        }
        self.apart(|walker| {
            for directory in options.values(&["-C"]).chain(options.value(&["--work-tree"])) {
                walker.enter(directory)?;
            }
            let Some(subcommand) = subcommand else { return walker.record(program, args, &options) };
            let rest = &args[options.end + 1..];
            // `-C` and `-c` mean something else after the subcommand.
            options.flags.clear();
            options.read(args, programs::git(&subcommand.text), usize::MAX);
            walker.record(program, args, &options)?;
            walker.git_effects(&subcommand.text, args, &options)?;
            walker.git_alias(&subcommand.text.to_ascii_lowercase(), rest)
        })
    }

    fn git_setting(&mut self, key: &str, value: Word) {
        if let Some(alias) = key.to_ascii_lowercase().strip_prefix("alias.") {
            self.git_aliases.insert(alias.to_owned(), value);
        }
    }

    fn git_alias(&mut self, name: &str, args: &[Word]) -> Step {
        let Some((name, value)) = self.git_aliases.remove_entry(name) else { return Ok(()) };
        let line = value.text.strip_prefix('!').map_or_else(|| format!("git {}", value.text), str::to_owned);
        self.in_new_shell(Some(args), |walker| walker.code(&value.with(line).with_suffix(" \"$@\"")))?;
        self.git_aliases.insert(name, value);
        Ok(())
    }

    fn git_effects(&mut self, subcommand: &str, args: &[Word], options: &Options) -> Step {
        let all = options.operands(args);
        let (operands, here) = (&all[1..], Word::new("."));
        let rehearses = options.has(&["--dry-run"]) || (options.has(&["-n"]) && subcommand != "clone");
        match (subcommand, operands) {
            _ if rehearses => {}
            ("config", [.., key, value]) => self.git_setting(&key.text, (*value).clone()),
            ("rebase", _) => {
                for code in options.values(&["-x", "--exec"]) {
                    self.in_new_shell(None, |walker| walker.code(code))?;
                }
            }
            ("submodule", [action, ..]) | ("bisect", [action, ..])
                if matches!(&*action.text, "foreach" | "run") =>
            {
                let line = args[options.operands[1] + 1..].iter().skip_while(|arg| arg.text.starts_with('-'));
                let line = Word::joined(&line.cloned().collect::<Vec<_>>(), " ");
                self.in_new_shell(None, |walker| walker.code(&line))?;
            }
            ("add", _) => operands.iter().try_for_each(|path| self.some_below(path, Access::Read))?,
            ("rm", _) if !options.has(&["--cached"]) => {
                for path in operands {
                    self.touch(
                        &Word { glob: true, ..(*path).clone() }.with(&*path.text),
                        Access::Delete,
                        options.has(&["-r"]),
                    )?;
                }
            }
            ("mv", _) => self.transfer("mv", operands, options)?,
            ("clean", []) => self.some_below(&here, Access::Delete)?,
            ("clean", _) => operands.iter().try_for_each(|path| self.some_below(path, Access::Delete))?,
            ("reset", _) if options.has(&["--hard"]) => self.some_below(&here, Access::Amend)?,
            ("apply", _) if !options.has(&["--check", "--stat", "--cached"]) => {
                self.some_below(&here, Access::Amend)?
            }
            ("restore", _) if options.has(&["-W", "--worktree"]) || !options.has(&["-S", "--staged"]) => {
                operands.iter().try_for_each(|path| self.some_below(path, Access::Amend))?;
            }
            ("checkout", _) => {
                let is_path = |(at, path): &(usize, &&Word)| {
                    options.separator.map_or(path.text == ".", |first| *at >= first)
                };
                all.iter()
                    .enumerate()
                    .filter(is_path)
                    .try_for_each(|(_, path)| self.some_below(path, Access::Amend))?;
            }
            ("clone", [source]) => {
                self.some_below(&source.with(source.name().trim_end_matches(".git")), Access::Write)?
            }
            ("worktree", [action, folder, ..]) if action.text == "add" => {
                self.some_below(folder, Access::Write)?
            }
            ("clone", [_, folder]) | ("init", [folder]) => self.some_below(folder, Access::Write)?,
            _ => {}
        }
        Ok(())
    }
}
