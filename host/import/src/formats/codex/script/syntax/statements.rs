//! Statements.

use serde_json::Value;

use super::{Expr, NOTHING, Parser, Statement, UNKNOWN};

impl<'a> Parser<'a> {
    pub(super) fn statements(&mut self) -> Option<Vec<Statement<'a>>> {
        let mut statements = Vec::new();
        while !self.ahead().is_empty() && !self.rest.starts_with('}') {
            statements.push(self.statement()?);
        }
        // A function can be called from above its declaration.
        statements.sort_by_key(|statement| !matches!(statement, Statement::Declare("function", _)));
        Some(statements)
    }

    pub(super) fn block(&mut self) -> Option<Vec<Statement<'a>>> {
        self.expect("{")?;
        self.statements().filter(|_| self.eat("}"))
    }

    fn statement(&mut self) -> Option<Statement<'a>> {
        let statement = self.deeper(Self::bare_statement)?;
        self.eat(";");
        Some(statement)
    }

    fn bare_statement(&mut self) -> Option<Statement<'a>> {
        let start = self.ahead();
        Some(match self.word() {
            None if start.starts_with('{') => Statement::Block(self.block()?),
            None if start.starts_with(';') => NOTHING,
            Some(keyword @ ("const" | "let" | "var")) => {
                let mut declared = Vec::new();
                while declared.is_empty() || self.eat(",") {
                    declared.push(match self.expression()? {
                        Expr::Assign(sides) => *sides,
                        pattern => [pattern, Expr::Literal(Value::Null)],
                    });
                }
                Statement::Declare(keyword, declared)
            }
            Some(word) if word == "function" || (word == "async" && self.eat("function")) => {
                Statement::Declare("function", vec![[Expr::Name(self.word()?), self.function()?]])
            }
            Some("if") => {
                let (condition, then) = (self.parenthesised()?, self.statement()?);
                let otherwise = if self.eat("else") { self.statement()? } else { NOTHING };
                Statement::If(condition, Box::new([then, otherwise]))
            }
            Some("while") => Statement::While(self.parenthesised()?, UNKNOWN, Box::new(self.statement()?)),
            Some("do") => {
                let body = self.statement().filter(|_| self.eat("while"))?;
                let condition = self.parenthesised()?;
                Statement::While(UNKNOWN, condition, Box::new(body))
            }
            Some("for") => self.for_loop()?,
            Some("try") => {
                let mut parts = vec![Statement::Block(self.block()?)];
                if self.eat("catch") {
                    let error = if self.ahead().starts_with('(') { self.parenthesised()? } else { UNKNOWN };
                    let declared = Statement::Declare("let", vec![[error, UNKNOWN]]);
                    let handler = Statement::Block(vec![declared, Statement::Block(self.block()?)]);
                    parts.push(Statement::If(UNKNOWN, Box::new([handler, NOTHING])));
                }
                if self.eat("finally") {
                    parts.push(Statement::Block(self.block()?));
                }
                Statement::Block(parts)
            }
            Some("return") if self.rest.trim_start_matches(' ').starts_with([';', '}', '\n', '\r']) => {
                Statement::Return(UNKNOWN)
            }
            Some("return") => Statement::Return(self.expression()?),
            Some("throw") => Statement::Throw(self.expression()?),
            Some("break") => Statement::Break,
            Some("continue") => Statement::Continue,
            _ => {
                self.rest = start;
                Statement::Expr(self.expression()?)
            }
        })
    }

    fn for_loop(&mut self) -> Option<Statement<'a>> {
        self.eat("await");
        self.expect("(")?;
        let start = self.statement()?;
        if let Statement::Declare(_, declared) = &start
            && self.eat("of")
        {
            let list = self.expression().filter(|_| self.eat(")"))?;
            return Some(Statement::ForOf(declared.first()?[0].clone(), list, Box::new(self.statement()?)));
        }
        let mut clause = |end| {
            if self.eat(end) { Some(UNKNOWN) } else { self.expression().filter(|_| self.eat(end)) }
        };
        let (condition, step) = (clause(";")?, clause(")")?);
        Some(Statement::Block(vec![start, Statement::While(condition, step, Box::new(self.statement()?))]))
    }
}
