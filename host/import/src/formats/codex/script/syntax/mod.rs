//! A parser for the JavaScript that models write around tool calls. It gives up on the rest, such as classes,
//! generators and `switch`.

mod statements;

use serde_json::Value;

/// How deep expressions and statements may lie in one another.
const MAX_DEPTH: usize = 150;

/// Binary operators by rising precedence. Within a level, an operator stands before any that it starts with.
const OPERATORS: [&[&str]; 6] = [
    &["??", "||"],
    &["&&"],
    &["===", "!==", "==", "!="],
    &["<=", ">=", "<", ">", "instanceof", "in"],
    &["+", "-"],
    &["**", "*", "/", "%"],
];

const UNSUPPORTED: &[&str] = &["class", "switch", "yield", "with", "import", "export", "delete", "this"];

/// An expression, or a pattern that a value is bound to.
#[derive(Clone, Debug)]
pub enum Expr<'a> {
    Literal(Value),
    Name(&'a str),
    /// The parts of a template, to be joined as text.
    Template(Vec<Expr<'a>>),
    Array(Vec<Expr<'a>>),
    /// Keys and values. A spread has no key.
    Object(Vec<(Option<Expr<'a>>, Expr<'a>)>),
    Spread(Box<Expr<'a>>),
    Member(Box<[Expr<'a>; 2]>),
    Call(Box<Expr<'a>>, Vec<Expr<'a>>),
    Function(Box<Function<'a>>),
    Assign(Box<[Expr<'a>; 2]>),
    /// Operators of one precedence, from left to right.
    Chain(Box<Expr<'a>>, Vec<(&'static str, Expr<'a>)>),
    Conditional(Box<[Expr<'a>; 3]>),
    /// Its operands are evaluated, and its own value is not worked out.
    Other(Vec<Expr<'a>>),
}

#[derive(Clone, Debug)]
pub struct Function<'a> {
    pub parameters: Vec<Expr<'a>>,
    pub body: Vec<Statement<'a>>,
}

#[derive(Clone, Debug)]
pub enum Statement<'a> {
    Expr(Expr<'a>),
    /// The keyword, and patterns with their values.
    Declare(&'a str, Vec<[Expr<'a>; 2]>),
    Block(Vec<Statement<'a>>),
    If(Expr<'a>, Box<[Statement<'a>; 2]>),
    /// The pattern, the list and the body.
    ForOf(Expr<'a>, Expr<'a>, Box<Statement<'a>>),
    /// The condition, the step and the body.
    While(Expr<'a>, Expr<'a>, Box<Statement<'a>>),
    Return(Expr<'a>),
    Throw(Expr<'a>),
    Break,
    Continue,
}

pub struct Program<'a> {
    pub body: Vec<Statement<'a>>,
    /// Each place where the source says `tools`.
    pub mentions: Vec<&'a str>,
}

pub const UNKNOWN: Expr = Expr::Other(Vec::new());
const NOTHING: Statement = Statement::Block(Vec::new());

pub fn parse(source: &str) -> Option<Program<'_>> {
    let mut parser = Parser { rest: source, depth: 0, mentions: Vec::new() };
    let body = parser.statements()?;
    parser.rest.is_empty().then_some(Program { body, mentions: parser.mentions })
}

pub struct Parser<'a> {
    pub rest: &'a str,
    depth: usize,
    mentions: Vec<&'a str>,
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$')
}

impl<'a> Parser<'a> {
    /// Passes over spaces and comments, and returns what follows.
    fn ahead(&mut self) -> &'a str {
        loop {
            self.rest = self.rest.trim_start();
            let end = match self.rest.get(..2) {
                Some("//") => "\n",
                Some("/*") => "*/",
                _ => return self.rest,
            };
            self.rest = self.rest[2..].split_once(end).unwrap_or_default().1;
        }
    }

    /// Takes `token` if it comes next. A keyword must not be the start of a longer word.
    pub fn eat(&mut self, token: &str) -> bool {
        let rest = self.ahead().strip_prefix(token);
        let rest = rest.filter(|rest| !(token.starts_with(is_word) && rest.starts_with(is_word)));
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    fn word(&mut self) -> Option<&'a str> {
        let (word, rest) = self.ahead().split_at(self.rest.find(|c| !is_word(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        (!word.is_empty()).then_some(word)
    }

    fn deeper<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let depth = self.depth;
        self.depth += 1;
        let parsed = (depth < MAX_DEPTH).then(|| parse(self))?;
        self.depth = depth;
        parsed
    }

    fn parenthesised(&mut self) -> Option<Expr<'a>> {
        self.expect("(")?;
        self.expression().filter(|_| self.eat(")"))
    }

    /// Expressions between commas, up to and including `end`.
    fn list(&mut self, end: &str) -> Option<Vec<Expr<'a>>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            items.push(if self.ahead().starts_with(',') { UNKNOWN } else { self.expression()? });
            (self.eat(",") || self.rest.starts_with(end)).then_some(())?;
        }
        Some(items)
    }

    fn function(&mut self) -> Option<Expr<'a>> {
        self.expect("(")?;
        Some(Expr::Function(Box::new(Function { parameters: self.list(")")?, body: self.block()? })))
    }

    fn arrow(&mut self, parameters: Vec<Expr<'a>>) -> Option<Expr<'a>> {
        let has_block = self.ahead().starts_with('{');
        let body = if has_block { self.block()? } else { vec![Statement::Return(self.expression()?)] };
        Some(Expr::Function(Box::new(Function { parameters, body })))
    }

    pub fn expression(&mut self) -> Option<Expr<'a>> {
        self.deeper(|this| {
            if this.eat("...") {
                return Some(Expr::Spread(Box::new(this.expression()?)));
            }
            let left = this.chain(0)?;
            if let Some(operator) = ["+=", "-="].into_iter().find(|operator| this.eat(operator)) {
                return updated(left, &operator[..1], this.expression()?);
            }
            Some(if this.eat("?") {
                let then = this.expression().filter(|_| this.eat(":"))?;
                Expr::Conditional(Box::new([left, then, this.expression()?]))
            } else if this.eat("=") {
                Expr::Assign(Box::new([left, this.expression()?]))
            } else {
                left
            })
        })
    }

    fn chain(&mut self, level: usize) -> Option<Expr<'a>> {
        let Some(operators) = OPERATORS.get(level) else { return self.unary() };
        let (first, mut others) = (self.chain(level + 1)?, Vec::new());
        while !matches!(self.ahead().get(..2), Some("+=" | "-="))
            && let Some(operator) = operators.iter().find(|operator| self.eat(operator))
        {
            others.push((*operator, self.chain(level + 1)?));
        }
        Some(if others.is_empty() { first } else { Expr::Chain(Box::new(first), others) })
    }

    fn unary(&mut self) -> Option<Expr<'a>> {
        let prefixes = ["await", "async", "new", "typeof", "void", "++", "--", "!", "-", "+"];
        let Some(prefix) = prefixes.into_iter().find(|prefix| self.eat(prefix)) else {
            return self.deeper(Self::postfix);
        };
        let operand = self.deeper(Self::unary)?;
        match prefix {
            "await" | "async" | "new" => Some(operand),
            "++" | "--" => updated(operand, &prefix[..1], Expr::Literal(1.into())),
            _ => Some(Expr::Other(vec![operand])),
        }
    }

    fn postfix(&mut self) -> Option<Expr<'a>> {
        let mut value = self.primary()?;
        // Each step wraps the value once more.
        while self.depth < MAX_DEPTH {
            self.depth += 1;
            let has_dot = self.eat("?.") || self.eat(".");
            value = if self.eat("(") {
                Expr::Call(Box::new(value), self.list(")")?)
            } else if self.eat("[") {
                Expr::Member(Box::new([value, self.expression().filter(|_| self.eat("]"))?]))
            } else if has_dot {
                Expr::Member(Box::new([value, Expr::Literal(self.word()?.into())]))
            } else if self.eat("`") {
                let Expr::Member(tag) = &value else { return None };
                matches!(&**tag, [Expr::Name("String"), Expr::Literal(name)] if name == "raw")
                    .then_some(())?;
                self.template(true)?
            } else if let Some(operator) = ["++", "--"].into_iter().find(|operator| self.eat(operator)) {
                Expr::Other(vec![updated(value, &operator[..1], Expr::Literal(1.into()))?])
            } else {
                return Some(value);
            };
        }
        None
    }

    fn primary(&mut self) -> Option<Expr<'a>> {
        let first = self.ahead().chars().next()?;
        if first.is_ascii_digit() {
            return self.number();
        }
        if let Some(word) = self.word() {
            return match word {
                "function" => {
                    self.word();
                    self.function()
                }
                "true" | "false" => Some(Expr::Literal((word == "true").into())),
                "null" | "undefined" => Some(Expr::Literal(Value::Null)),
                _ if self.eat("=>") => self.arrow(vec![Expr::Name(word)]),
                _ => self.name(word),
            };
        }
        self.rest = &self.rest[first.len_utf8()..];
        match first {
            '"' | '\'' => Some(Expr::Literal(self.string(first)?.into())),
            '`' => self.template(false),
            '/' => self.regular_expression(),
            '[' => self.list("]").map(Expr::Array),
            '{' => self.object(),
            '(' => match self.list(")")? {
                parameters if self.eat("=>") => self.arrow(parameters),
                mut only if only.len() == 1 => only.pop(),
                several => Some(Expr::Other(several)),
            },
            _ => None,
        }
    }

    fn name(&mut self, word: &'a str) -> Option<Expr<'a>> {
        self.mentions.extend((word == "tools").then_some(word));
        (!UNSUPPORTED.contains(&word)).then_some(Expr::Name(word))
    }

    fn object(&mut self) -> Option<Expr<'a>> {
        let mut fields = Vec::new();
        while !self.eat("}") {
            fields.push(if self.eat("...") {
                (None, self.expression()?)
            } else if let Some(word) = self.word() {
                let value = if self.eat(":") { self.expression()? } else { self.name(word)? };
                let default = if self.eat("=") { Some(self.expression()?) } else { None };
                let value =
                    default.into_iter().fold(value, |name, default| Expr::Assign([name, default].into()));
                (Some(Expr::Literal(word.into())), value)
            } else {
                let key = match self.deeper(Self::primary)? {
                    Expr::Array(mut computed) => computed.pop()?,
                    key => key,
                };
                self.expect(":")?;
                (Some(key), self.expression()?)
            });
            (self.eat(",") || self.rest.starts_with('}')).then_some(())?;
        }
        Some(Expr::Object(fields))
    }
}

/// `name += operand`, as a plain assignment.
fn updated<'a>(target: Expr<'a>, operator: &'static str, operand: Expr<'a>) -> Option<Expr<'a>> {
    let Expr::Name(name) = target else { return None };
    Some(Expr::Assign(Box::new([target, Expr::Chain(Box::new(Expr::Name(name)), vec![(operator, operand)])])))
}
