//! `find`: where it looks, and what it does with what it finds.

use super::{Output, Step, Walker};
use crate::effects::Access;
use crate::options::{Options, Spec};
use crate::word::Word;

const OPTIONS: Spec = Spec(
    "- -name= -iname= -path= -ipath= -regex= -type= -maxdepth= -mindepth= -size= -perm= -user= -mtime= -mmin= \
     -newer= -printf= -fprint> -fprint0> -fprintf> -fls>",
);
const ACTIONS: [&str; 4] = ["-exec", "-execdir", "-ok", "-okdir"];

impl Walker {
    /// What it finds is taken to be the pattern `start/**/name`.
    pub(super) fn find(&mut self, program: &Word, args: &[Word]) -> Step<Output> {
        let is_mode = |arg: &&Word| matches!(arg.text.as_str(), "-H" | "-L" | "-P" | "-E" | "-x" | "--");
        let after_modes = &args[args.iter().take_while(is_mode).count()..];
        let is_start = |arg: &&Word| !arg.text.starts_with('-') && !matches!(arg.text.as_str(), "(" | "!");
        let here = [Word::new(".")];
        let starts = match after_modes.iter().take_while(is_start).count() {
            0 => &here,
            count => &after_modes[..count],
        };

        let (mut options, mut actions) = (Options::default(), Vec::new());
        while options.end < args.len() {
            let action = args[options.end..].iter().position(|arg| ACTIONS.contains(&arg.text.as_str()));
            options.separator = None;
            options.read(&args[..action.map_or(args.len(), |at| options.end + at + 1)], OPTIONS, usize::MAX);
            if action.is_some() {
                let rest = &args[options.end..];
                let length = rest.iter().take_while(|arg| arg.text != ";" && arg.text != "+").count();
                actions.push((args[options.end - 1].text.ends_with("dir"), &rest[..length]));
                options.end = args.len().min(options.end + length + 1);
            }
        }
        self.record(program, args, &options)?;

        // A name narrows the search only if it comes first and nothing widens it again.
        let widened =
            options.has(&["-o", "-or", "-not"]) || args.iter().any(|arg| arg.text == "!" || arg.text == ",");
        let acts = |name: &str| name == "-delete" || ACTIONS.contains(&name);
        let name =
            options.flags.iter().take_while(|flag| !acts(&flag.name)).find(|flag| flag.name == "-name");
        let name = name.and_then(|flag| flag.value.as_ref()).filter(|_| !widened);
        let mut patterns = Vec::new();
        for start in starts {
            let mut pattern = start.with(start.text.trim_end_matches('/')).with_suffix("/**");
            if let Some(name) = name {
                pattern = Word::joined(&[pattern, name.clone()], "/");
            }
            self.budget.spend(pattern.text.len())?;
            self.read(start, false)?;
            patterns.push(pattern);
        }
        for pattern in patterns.iter().filter(|_| options.has(&["-delete"])) {
            self.touch(pattern, Access::Delete, true)?;
        }
        for (elsewhere, template) in actions {
            for pattern in &patterns {
                self.apart(|walker| {
                    let found = walker.state.anchored_directory().join(pattern);
                    if elsewhere {
                        walker.enter(&Word::variable("PWD"))?;
                    }
                    walker.run_for(template, "{}", if elsewhere { &found } else { pattern })
                })?;
            }
        }
        let prints_paths = !options.has(&ACTIONS) && !options.has(&["-printf", "-ls"]);
        Ok(prints_paths.then(|| Word::joined(&patterns, "\n")))
    }
}
