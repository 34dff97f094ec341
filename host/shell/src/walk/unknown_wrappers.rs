//! Any program that is not known may be a wrapper, as `mise exec --` and a project's `with-env.sh` are.
//!
//! No list of wrappers is ever complete. So arguments that read like a command are also reported as one. That
//! can report a command that never runs, which is the safer mistake.

use super::{Step, Walker};
use crate::word::Word;

/// Programs whose arguments are data, or a command for another machine or a container.
const NO_WRAPPERS: &str = "echo printf test [ [[ : true false cd pushd popd eval source . trap alias unalias read \
    set unset export local declare typeset readonly type which whereis whatis hash help man info tldr kill pkill \
    pgrep killall ps apt apt-get apt-cache dpkg dnf yum apk pacman brew port pip gem cargo go make cmake gcc g++ \
    cc clang pytest jest vitest eslint prettier gh glab jj hg svn dvc aws az gcloud gsutil rclone terraform \
    docker podman kubectl helm ssh sftp fd ag ack sprag";

/// Names that mean a program wherever they stand. Everyday words such as `install`, `time` and `test` do not.
const PROGRAMS: &str = "git gh rm rmdir mv cp ln dd tee sed find chmod chown cat tar rsync scp curl wget nc ssh sudo \
    xargs sh bash zsh python pip uv uvx poetry pytest node npm npx pnpm yarn bun cargo make docker kubectl helm \
    terraform aws gcloud psql mysql sprag";

/// After one of these, the names of programs are those of packages or topics.
const ABOUT_PROGRAMS: &str = "install uninstall reinstall add remove upgrade update use search show info list help \
    which where completion completions";

/// Options that mostly take a command.
const COMMAND_OPTIONS: &str = "-c -x --command --cmd --run --exec";

fn is_among(word: &str, list: &str) -> bool {
    // Most words are not in the list, which one search of the whole shows faster.
    list.contains(word) && list.as_bytes().split(|&byte| byte == b' ').any(|listed| listed == word.as_bytes())
}

/// `pip3` and `python3.12` are `pip` and `python`.
fn names_one_of(program: &str, list: &str) -> bool {
    is_among(program, list)
        || is_among(program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'), list)
}

fn is_program(text: &str) -> bool {
    let name = text.rsplit_once("bin/").map_or(text, |(_, name)| name);
    name.len() <= 12 && names_one_of(name, PROGRAMS)
}

/// The indexes of a program's own arguments, which come before any `--`.
fn own(args: &[Word]) -> impl Iterator<Item = usize> {
    (0..args.len()).take_while(|&at| args[at].text != "--" && !is_among(&args[at].text, ABOUT_PROGRAMS))
}

/// Where a command starts with the name of a common program.
fn named_command(args: &[Word]) -> Option<usize> {
    // In `tool --with node -- git push`, the first name is a value.
    let has_arguments = |at: usize| args.get(at + 1).is_some_and(|next| next.text != "--");
    own(args).find(|&at| is_program(&args[at].text) && (args.len() == 1 || has_arguments(at)))
}

/// Where an option's value is a line of shell.
fn handed_line(args: &[Word]) -> Option<usize> {
    own(args).skip(1).find(|&at| is_among(&args[at - 1].text, COMMAND_OPTIONS) && is_line(&args[at]))
}

fn is_line(word: &Word) -> bool {
    word.text.split_once(' ').is_some_and(|(first, _)| is_program(first) || first == "cd")
}

/// Where a command starts after `--`. Options and files may stand there too, and an unknown word is taken for one.
fn separated_command(args: &[Word]) -> Option<usize> {
    let at = args.iter().position(|arg| arg.text == "--")? + 1;
    args.get(at).filter(|first| !(first.unknown || first.glob || first.text.starts_with('-'))).map(|_| at)
}

impl Walker {
    /// Follows the command that `args` seem to hold, if `name` may be a wrapper.
    pub(super) fn possible_wrapper(&mut self, name: &str, args: &[Word]) -> Step {
        if args.is_empty() || names_one_of(name, NO_WRAPPERS) {
            return Ok(());
        }
        let named = named_command(args);
        // In `tool git checkout -- a.c`, the separator is git's.
        let separated = separated_command(args).filter(|&at| named.is_none() || is_program(&args[at].text));
        for words in [named, handed_line(args), separated].into_iter().flatten().map(|start| &args[start..]) {
            self.budget.spend(words.iter().map(Word::weight).sum())?;
            if is_line(&words[0]) {
                self.in_new_shell(None, |walker| walker.code(&words[0]))?;
            } else {
                self.apart(|walker| walker.nested(|walker| walker.run(words)))?;
            }
        }
        Ok(())
    }
}
