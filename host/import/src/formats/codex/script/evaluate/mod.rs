//! Follows a script with the values that its source gives. What depends on the run stays unknown: both arms of
//! such a condition are followed, and whatever they assign becomes unknown too.
//!
//! Every function here returns `None` once the script is past a limit, and it is then opaque as a whole.

mod expressions;

use std::collections::{HashMap, HashSet};

use super::Script;
use super::syntax::{Expr, Program, Statement};
use super::value::{Container, Known, UNKNOWN};

/// Steps taken and bytes copied, for each byte of the source and for any script.
const FUEL_PER_BYTE: usize = 64;
const FUEL: usize = 50_000;
const MAX_DEPTH: usize = 200;

/// Names that reach `tools` in ways that are not followed.
const ESCAPES: &[&str] = &["globalThis", "eval", "Function", "Reflect"];

pub fn run(program: &Program, bytes: usize) -> Option<Script> {
    let fuel = FUEL + FUEL_PER_BYTE * bytes;
    let mut machine = Machine { fuel, scopes: vec![Scope::default()], ..Machine::default() };
    machine.block(&program.body, 0)?;
    let is_followed = |mention: &&str| machine.followed.contains(&mention.as_ptr());
    machine.script.is_opaque |= !program.mentions.iter().all(is_followed);
    Some(machine.script)
}

#[derive(Default)]
struct Scope<'a> {
    parent: Option<usize>,
    variables: HashMap<&'a str, Known<'a>>,
}

enum Flow<'a> {
    Next,
    Break,
    Continue,
    Return(Known<'a>),
}

#[derive(Default)]
pub struct Machine<'a> {
    pub script: Script,
    pub heap: Vec<Container<'a>>,
    scopes: Vec<Scope<'a>>,
    /// The mentions of `tools` at which a call was recorded, by their place in the source.
    followed: HashSet<*const u8>,
    /// The code at hand may not run at all.
    pub in_doubt: bool,
    /// The code at hand may run any number of times.
    pub repeats: bool,
    /// The script may have ended by now.
    pub may_have_ended: bool,
    /// An object that was not followed has been changed, and it may be one that was.
    pub is_tainted: bool,
    fuel: usize,
    depth: usize,
}

impl<'a> Machine<'a> {
    pub fn spend(&mut self, fuel: usize) -> Option<()> {
        self.fuel = self.fuel.checked_sub(fuel)?;
        Some(())
    }

    pub fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.spend(8).filter(|()| self.depth < MAX_DEPTH)?;
        self.depth += 1;
        let done = work(self);
        self.depth -= 1;
        done
    }

    pub fn share(&mut self, container: Container<'a>) -> Known<'a> {
        self.heap.push(container);
        Known::Shared(self.heap.len() - 1)
    }

    /// A copy of what is in a list or an object.
    pub fn contents(&mut self, value: &Known<'a>) -> Option<Container<'a>> {
        let Known::Shared(at) = *value else { return Some(Container::Unknown) };
        self.spend(match &self.heap[at] {
            Container::List(items) => items.iter().map(Known::weight).sum(),
            Container::Object(fields) => fields.iter().map(|(key, value)| key.len() + value.weight()).sum(),
            Container::Unknown => 0,
        })?;
        Some(self.heap[at].clone())
    }

    pub fn doubtfully<T>(&mut self, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let before = std::mem::replace(&mut self.in_doubt, true);
        let done = work(self);
        self.in_doubt = before || self.may_have_ended;
        done
    }

    /// Follows code that runs an unknown number of times. A first pass makes unknown all that it assigns, so
    /// the second stands for any pass.
    pub fn repeatedly(&mut self, work: impl Fn(&mut Self) -> Option<()>) -> Option<()> {
        let (calls, prints) = (self.script.calls.len(), self.script.prints.len());
        let before = std::mem::replace(&mut self.repeats, true);
        self.doubtfully(&work)?;
        self.script.calls.truncate(calls);
        self.script.prints.truncate(prints);
        self.doubtfully(&work)?;
        self.repeats = before;
        Some(())
    }

    fn inner(&mut self, scope: usize) -> usize {
        self.scopes.push(Scope { parent: Some(scope), ..Scope::default() });
        self.scopes.len() - 1
    }

    fn variable(&mut self, name: &str, scope: usize) -> Option<&mut Known<'a>> {
        let mut outward = std::iter::successors(Some(scope), |&scope| self.scopes[scope].parent);
        let found = outward.find(|&scope| self.scopes[scope].variables.contains_key(name))?;
        self.scopes[found].variables.get_mut(name)
    }

    fn block(&mut self, statements: &'a [Statement<'a>], scope: usize) -> Option<Flow<'a>> {
        let scope = self.inner(scope);
        for statement in statements {
            match self.statement(statement, scope)? {
                Flow::Next => {}
                other => return Some(other),
            }
        }
        Some(Flow::Next)
    }

    fn statement(&mut self, statement: &'a Statement<'a>, scope: usize) -> Option<Flow<'a>> {
        self.deeper(|this| {
            match statement {
                Statement::Expr(expr) => _ = this.value(expr, scope)?,
                Statement::Declare(keyword, declared) => {
                    for [pattern, value] in declared {
                        let value = this.value(value, scope)?;
                        // `var` belongs to the whole function, so it may be a variable that is there already.
                        if *keyword == "var" {
                            this.bind(pattern, UNKNOWN, scope, false)?;
                        }
                        this.bind(pattern, value, scope, true)?;
                    }
                }
                Statement::Block(statements) => return this.block(statements, scope),
                Statement::If(condition, arms) => match this.value(condition, scope)?.truth() {
                    Some(truth) => return this.statement(&arms[usize::from(!truth)], scope),
                    None => {
                        let mut may_leave = false;
                        for arm in arms.iter() {
                            may_leave |= this.doubtfully(|this| this.may_leave(arm, scope))?;
                        }
                        this.in_doubt |= may_leave;
                    }
                },
                Statement::ForOf(pattern, list, body) => return this.for_of(pattern, list, body, scope),
                Statement::While(condition, step, body) => return this.repeat(condition, step, body, scope),
                Statement::Return(expr) => return Some(Flow::Return(this.value(expr, scope)?)),
                Statement::Throw(expr) => {
                    this.value(expr, scope)?;
                    (this.may_have_ended, this.in_doubt) = (true, true);
                }
                Statement::Break => return Some(Flow::Break),
                Statement::Continue => return Some(Flow::Continue),
            }
            Some(Flow::Next)
        })
    }

    /// Follows a statement, and tells whether it may skip what comes after it.
    fn may_leave(&mut self, statement: &'a Statement<'a>, scope: usize) -> Option<bool> {
        self.statement(statement, scope)?;
        Some(leaves(statement))
    }

    fn for_of(
        &mut self,
        pattern: &'a Expr<'a>,
        list: &'a Expr<'a>,
        body: &'a Statement<'a>,
        scope: usize,
    ) -> Option<Flow<'a>> {
        let pass = |this: &mut Self, item| {
            let scope = this.inner(scope);
            this.bind(pattern, item, scope, true)?;
            this.statement(body, scope)
        };
        let list = self.value(list, scope)?;
        let Container::List(items) = self.contents(&list)? else {
            self.repeatedly(|this| pass(this, UNKNOWN).map(drop))?;
            self.in_doubt |= leaves(body);
            return Some(Flow::Next);
        };
        let length = items.len();
        for item in items {
            match pass(self, item)? {
                Flow::Next | Flow::Continue => {}
                Flow::Break => break,
                returned => return Some(returned),
            }
        }
        // A list that grows meanwhile gives the loop more passes.
        matches!(self.contents(&list)?, Container::List(now) if now.len() == length).then_some(Flow::Next)
    }

    fn repeat(
        &mut self,
        condition: &'a Expr<'a>,
        step: &'a Expr<'a>,
        body: &'a Statement<'a>,
        scope: usize,
    ) -> Option<Flow<'a>> {
        while !leaves(body)
            && let Some(truth) = self.value(condition, scope)?.truth()
        {
            if !truth {
                return Some(Flow::Next);
            }
            self.statement(body, scope)?;
            self.value(step, scope)?;
        }
        self.repeatedly(|this| {
            this.value(condition, scope)?;
            this.statement(body, scope)?;
            this.value(step, scope).map(drop)
        })?;
        self.in_doubt |= leaves(body);
        Some(Flow::Next)
    }

    fn bind(&mut self, pattern: &'a Expr<'a>, value: Known<'a>, scope: usize, declares: bool) -> Option<()> {
        match pattern {
            Expr::Name(name) if declares => _ = self.scopes[scope].variables.insert(name, value),
            Expr::Name(name) => {
                let value = if self.in_doubt { self.forget(&value) } else { value };
                self.variable(name, scope).into_iter().for_each(|variable| *variable = value.clone());
            }
            Expr::Array(patterns) => {
                for (pattern, index) in patterns.iter().zip(0..) {
                    let item = self.member(&value, &Known::Plain(index.into()))?;
                    self.bind(pattern, item, scope, declares)?;
                }
            }
            Expr::Object(fields) => {
                for (key, pattern) in fields {
                    let key = key.as_ref().map_or(Some(UNKNOWN), |key| self.value(key, scope))?;
                    let field = self.member(&value, &key)?;
                    self.bind(pattern, field, scope, declares)?;
                }
            }
            Expr::Assign(sides) => {
                let is_missing = matches!(&value, Known::Plain(value) if value.is_null());
                let value = if is_missing { self.value(&sides[1], scope)? } else { value };
                self.bind(&sides[0], value, scope, declares)?;
            }
            Expr::Spread(rest) => self.bind(rest, UNKNOWN, scope, declares)?,
            Expr::Member(sides) => {
                let (object, key) = (self.value(&sides[0], scope)?, self.value(&sides[1], scope)?);
                if let (Known::Shared(at), Some(key), false) = (&object, key.as_str(), self.in_doubt)
                    && let Container::Object(fields) = &mut self.heap[*at]
                {
                    fields.push((key.into(), value));
                } else {
                    self.change(&object);
                }
            }
            _ => {}
        }
        Some(())
    }

    /// Loses track of a value. If it is a function, the places where it is called are lost with it.
    fn forget(&mut self, value: &Known<'a>) -> Known<'a> {
        self.is_tainted |= matches!(value, Known::Function(..));
        UNKNOWN
    }

    /// Notes that a list or an object is changed in a way that is not followed.
    pub fn change(&mut self, value: &Known<'a>) {
        match value {
            Known::Shared(at) => self.heap[*at] = Container::Unknown,
            _ => self.is_tainted = true,
        }
    }
}

/// Whether a statement holds a `return`, `break` or `continue`.
fn leaves(statement: &Statement) -> bool {
    match statement {
        Statement::Return(_) | Statement::Break | Statement::Continue => true,
        Statement::Block(statements) => statements.iter().any(leaves),
        Statement::If(_, arms) => arms.iter().any(leaves),
        Statement::ForOf(_, _, body) | Statement::While(_, _, body) => leaves(body),
        Statement::Expr(_) | Statement::Declare(..) | Statement::Throw(_) => false,
    }
}
