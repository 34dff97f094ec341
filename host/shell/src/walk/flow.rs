//! Lists, pipelines, branches, loops and functions.

use std::rc::Rc;

use brush_parser::ast::{self, AndOr, Command, CompoundCommand as Compound, CompoundList, SeparatorOperator};

use super::state::{ARGUMENTS, State};
use super::{Function, Output, Step, Walker};
use crate::Opacity;
use crate::syntax::{Part, Phrase, Phrases, Script};
use crate::word::Word;

/// A `for` loop is walked once for each value. Past these counts, one round with its variable unknown
/// stands for all that are left.
const MAX_ROUNDS: usize = 8;
const MAX_COMMANDS_BEFORE_ROUND: usize = 100;

impl Walker {
    pub(super) fn script(&mut self, script: &Script) -> Step<Output> {
        self.nested(|walker| {
            let mut output = None;
            for list in &script.lists {
                output = walker.list(list, &script.phrases)?;
            }
            Ok(output.filter(|_| script.lists.len() == 1))
        })
    }

    fn list(&mut self, list: &CompoundList, phrases: &Phrases) -> Step<Output> {
        let mut output = None;
        for ast::CompoundListItem(chain, separator) in &list.0 {
            output = match separator {
                SeparatorOperator::Async => self.apart(|walker| walker.chain(chain, phrases))?,
                SeparatorOperator::Sequence => self.chain(chain, phrases)?,
            };
        }
        Ok(output.filter(|_| list.0.len() == 1))
    }

    /// A command before `&&` that only prepares the ground, such as `mkdir`, is taken to succeed.
    fn chain(&mut self, chain: &ast::AndOrList, phrases: &Phrases) -> Step<Output> {
        if chain.additional.is_empty() {
            return self.pipeline(&chain.first, phrases);
        }
        // The states in which the latest command fails, and in which a failure cuts the chain short.
        let mut failed = self.state.clone();
        let mut skipped: Option<State> = None;
        let (mut last, mut first) = (&chain.first, self.effects.commands.len());
        self.pipeline(last, phrases)?;
        for link in &chain.additional {
            self.budget.spend(self.state.count())?;
            let may_fail = last.bang || !self.effects.commands[first..].iter().all(seldom_fails);
            first = self.effects.commands.len();
            let (AndOr::And(next) | AndOr::Or(next)) = link;
            if let AndOr::Or(_) = link {
                let succeeded = std::mem::replace(&mut self.state, failed.clone());
                self.pipeline(next, phrases)?;
                if self.state.same(&failed) {
                    self.state = succeeded;
                } else {
                    self.state.merge(&succeeded);
                }
            } else {
                if may_fail {
                    skipped.get_or_insert_with(|| self.state.clone()).merge(&self.state);
                }
                failed = self.state.clone();
                self.pipeline(next, phrases)?;
            }
            last = next;
        }
        if let Some(skipped) = skipped {
            self.state.merge(&skipped);
        }
        Ok(None)
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline, phrases: &Phrases) -> Step<Output> {
        let Some((last, earlier)) = pipeline.seq.split_last() else { return Ok(None) };
        if earlier.is_empty() {
            return self.command(last, phrases);
        }
        self.apart(|walker| {
            for command in earlier {
                walker.input = Some(Rc::new(walker.captured(|walker| walker.command(command, phrases))?));
            }
            walker.command(last, phrases)
        })
    }

    fn command(&mut self, command: &Command, phrases: &Phrases) -> Step<Output> {
        self.budget.spend(self.state.count())?;
        match command {
            Command::Simple(ast::SimpleCommand { word_or_name: Some(word), prefix: None, suffix: None }) => {
                return self.simple(phrases.get(word));
            }
            Command::Compound(compound, redirects) => {
                let none = Phrase::default();
                let phrase = match redirects.as_ref().map(|redirects| &redirects.0[..]) {
                    Some([ast::IoRedirect::File(_, _, ast::IoFileRedirectTarget::Filename(word))]) => {
                        phrases.get(word)
                    }
                    _ => &none,
                };
                return self
                    .redirected(phrase, |walker| walker.nested(|walker| walker.compound(compound, phrases)));
            }
            Command::Function(function) => self.define_function(function, phrases)?,
            _ => self.effects.hide(Opacity::Syntax),
        }
        Ok(None)
    }

    fn compound(&mut self, compound: &Compound, phrases: &Phrases) -> Step<Output> {
        match compound {
            Compound::BraceGroup(group) => return self.list(&group.list, phrases),
            Compound::Subshell(group) => return self.apart(|walker| walker.list(&group.list, phrases)),
            Compound::IfClause(clause) => {
                self.list(&clause.condition, phrases)?;
                let elses = clause.elses.iter().flatten();
                let mut ends = vec![self.branch(&clause.then, phrases)?];
                for other in elses {
                    match &other.condition {
                        Some(condition) => {
                            self.list(condition, phrases)?;
                            ends.push(self.branch(&other.body, phrases)?);
                        }
                        None => drop(self.list(&other.body, phrases)?),
                    }
                }
                ends.iter().for_each(|end| _ = self.state.merge(end));
            }
            Compound::CaseClause(clause) => {
                self.words(&phrases.get(&clause.value).words)?;
                for case in &clause.cases {
                    for pattern in &case.patterns {
                        self.words(&phrases.get(pattern).words)?;
                    }
                    // One item may fall through to the next.
                    if let Some(body) = &case.cmd {
                        let end = self.branch(body, phrases)?;
                        self.state.merge(&end);
                    }
                }
            }
            Compound::WhileClause(clause) | Compound::UntilClause(clause) => self.repeated(|walker| {
                walker.list(&clause.0, phrases)?;
                walker.list(&clause.1.list, phrases)
            })?,
            Compound::ForClause(clause) => self.for_loop(clause, phrases)?,
            _ => self.effects.hide(Opacity::Syntax),
        }
        Ok(None)
    }

    /// The state at the end of a branch, which leaves the present one as it is.
    fn branch(&mut self, body: &CompoundList, phrases: &Phrases) -> Step<State> {
        self.apart(|walker| walker.list(body, phrases).map(|_| walker.state.clone()))
    }

    fn for_loop(&mut self, clause: &ast::ForClauseCommand, phrases: &Phrases) -> Step {
        let name = &clause.variable_name;
        let values = match clause.values.as_deref() {
            Some([word]) if phrases.get(word).redirects.is_empty() => self.words(&phrases.get(word).words)?,
            Some(_) => return Err(Opacity::Syntax),
            None => Vec::new(),
        };
        let mut rest = &values[..];
        loop {
            let few = rest.len() <= MAX_ROUNDS && self.effects.commands.len() <= MAX_COMMANDS_BEFORE_ROUND;
            let value = match rest.split_off_first() {
                Some(value) if few || rest.is_empty() => value.clone(),
                first => {
                    let others = std::mem::take(&mut rest);
                    let from =
                        first.into_iter().chain(others).flat_map(|value| &value.from).copied().collect();
                    Word { from, ..Word::variable(name) }
                }
            };
            self.state.forget(name);
            self.repeated(|walker| {
                walker.assign(name, vec![value.clone()])?;
                walker.list(&clause.body.list, phrases)
            })?;
            if rest.is_empty() {
                return Ok(());
            }
        }
    }

    /// Walks a loop's body again until it starts from no more than is known in every round.
    fn repeated(&mut self, body: impl Fn(&mut Self) -> Step<Output>) -> Step {
        let sizes = (self.effects.commands.len(), self.effects.reads.len(), self.effects.writes.len());
        loop {
            let mut start = self.state.clone();
            body(self)?;
            let lost = start.merge(&self.state);
            self.state = start;
            if !lost {
                return Ok(());
            }
            self.effects.commands.truncate(sizes.0);
            self.effects.reads.truncate(sizes.1);
            self.effects.writes.truncate(sizes.2);
        }
    }

    fn define_function(&mut self, function: &ast::FunctionDefinition, phrases: &Phrases) -> Step {
        self.budget.spend(phrases.count())?;
        let ast::FunctionBody(body, redirects) = function.body.clone();
        let first = ast::Pipeline { timed: None, bang: false, seq: vec![Command::Compound(body, redirects)] };
        let item = ast::CompoundListItem(
            ast::AndOrList { first, additional: Vec::new() },
            SeparatorOperator::Sequence,
        );
        let body = Script { lists: vec![CompoundList(vec![item])], phrases: phrases.clone() };
        match &phrases.get(&function.fname).words[..] {
            [word] if let [Part::Bare(name)] = &word[..] => self.define(name, body),
            _ => Err(Opacity::Hidden),
        }
    }

    pub(super) fn define(&mut self, name: &str, body: Script) -> Step {
        // A branch may skip the new definition, so the old one is not dropped unseen.
        if self.functions.get(name).is_some_and(|old| !old.called) {
            self.apart(|walker| walker.call(name, None))?;
        }
        self.functions.insert(name.to_owned(), Function { body: Rc::new(body), called: false });
        Ok(())
    }

    /// Walks the body of the function `name`, if there is one. None stands for unknown arguments.
    pub(super) fn call(&mut self, name: &str, args: Option<&[Word]>) -> Step {
        // While it runs, its name means the program, which also ends a recursion.
        let Some((name, function)) = self.functions.remove_entry(name) else { return Ok(()) };
        let unknown = || Rc::from([Word::variable(ARGUMENTS)]);
        let outer = self.state.get(ARGUMENTS).unwrap_or_else(unknown);
        self.state.set(ARGUMENTS, args.map_or_else(unknown, Rc::from));
        let before = self.state.clone();
        let first = self.effects.commands.len();
        self.script(&function.body)?;
        // The body may have returned early, and its variables may have been local.
        self.state.merge(&before);
        self.state.set(ARGUMENTS, outer);
        // What a recursion passes to itself is not followed.
        if args.is_some() && self.effects.commands[first..].iter().any(|command| command.program == name) {
            self.apart(|walker| {
                walker.state.set(ARGUMENTS, unknown());
                walker.script(&function.body)
            })?;
        }
        self.functions.entry(name).or_insert(Function { called: true, ..function });
        Ok(())
    }
}

fn seldom_fails(command: &crate::Command) -> bool {
    match command.program.as_str() {
        "cd" | "pushd" | "popd" | "mkdir" | "rm" | "cp" | "mv" | "ln" | "chmod" | "touch" | "tar"
        | "unzip" | "echo" | "printf" | "export" | "set" | "source" | "." | "pwd" | "mktemp" => true,
        "git" => matches!(command.subcommand(), Some("clone" | "init")),
        _ => false,
    }
}
