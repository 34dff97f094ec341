//! The values of expressions, and calls of functions.

use super::{ESCAPES, Flow, Machine, leaves};
use crate::formats::codex::script::printed::{Field, Printed};
use crate::formats::codex::script::syntax::Expr;
use crate::formats::codex::script::value::{Container, Known, UNKNOWN};

impl<'a> Machine<'a> {
    pub(super) fn member(&mut self, object: &Known<'a>, key: &Known<'a>) -> Option<Known<'a>> {
        let Known::Plain(key) = key else { return Some(UNKNOWN) };
        let found = match object {
            Known::Later(Printed::Result(call)) => {
                let field = key.as_str().and_then(Field::named);
                Known::Later(field.map_or(Printed::Unknown, |field| Printed::Field(*call, field)))
            }
            Known::Shared(at) => match (&self.heap[*at], key.as_u64(), key.as_str()) {
                (Container::List(items), _, Some("length")) => Known::Plain(items.len().into()),
                (Container::List(items), Some(index), _) => {
                    items.get(index as usize).cloned().unwrap_or(Known::Plain(().into()))
                }
                (Container::Object(fields), _, Some(key)) => {
                    let found = fields.iter().rfind(|(name, _)| name == key).map(|(_, value)| value.clone());
                    self.spend(fields.len())?;
                    found.unwrap_or(Known::Plain(().into()))
                }
                _ => UNKNOWN,
            },
            _ => UNKNOWN,
        };
        self.spend(found.weight()).map(|()| found)
    }

    /// The values of a list's items or a call's arguments. A spread of unknown length leaves them unknown.
    fn values(&mut self, exprs: &'a [Expr<'a>], scope: usize) -> Option<Container<'a>> {
        let (mut values, mut is_known) = (Vec::new(), true);
        for expr in exprs {
            let Expr::Spread(list) = expr else {
                values.push(self.value(expr, scope)?);
                continue;
            };
            let list = self.value(list, scope)?;
            match self.contents(&list)? {
                Container::List(items) => values.extend(items),
                _ => is_known = false,
            }
        }
        Some(if is_known { Container::List(values) } else { Container::Unknown })
    }

    fn object(&mut self, exprs: &'a [(Option<Expr<'a>>, Expr<'a>)], scope: usize) -> Option<Container<'a>> {
        let (mut fields, mut is_known) = (Vec::new(), true);
        for (key, value) in exprs {
            let key = key.as_ref().map_or(Some(None), |key| self.value(key, scope).map(Some))?;
            match (key, self.value(value, scope)?) {
                (Some(Known::Plain(serde_json::Value::String(key))), value) => fields.push((key, value)),
                (None, Known::Later(Printed::Result(call))) => fields.extend(
                    Field::ALL.map(|(name, field)| (name.into(), Known::Later(Printed::Field(call, field)))),
                ),
                (None, spread) if let Container::Object(more) = self.contents(&spread)? => {
                    fields.extend(more)
                }
                _ => is_known = false,
            }
        }
        Some(if is_known { Container::Object(fields) } else { Container::Unknown })
    }

    pub(super) fn value(&mut self, expr: &'a Expr<'a>, scope: usize) -> Option<Known<'a>> {
        let value = self.deeper(|this| {
            Some(match expr {
                Expr::Literal(value) => Known::Plain(value.clone()),
                Expr::Name(name) => {
                    this.script.is_opaque |= ESCAPES.contains(name);
                    this.variable(name, scope).map_or(UNKNOWN, |value| value.clone())
                }
                Expr::Template(parts) => {
                    let parts = parts.iter().map(|part| this.value(part, scope));
                    Known::joined(parts.collect::<Option<Vec<_>>>()?)
                }
                Expr::Array(items) => this.values(items, scope).map(|list| this.share(list))?,
                Expr::Object(fields) => this.object(fields, scope).map(|object| this.share(object))?,
                Expr::Member(sides) => {
                    let (object, key) = (this.value(&sides[0], scope)?, this.value(&sides[1], scope)?);
                    this.script.is_opaque |= key.as_str() == Some("constructor");
                    this.member(&object, &key)?
                }
                Expr::Call(callee, arguments) => this.call(callee, arguments, scope)?,
                Expr::Function(function) => Known::Function(function, scope),
                Expr::Assign(sides) => {
                    let value = this.value(&sides[1], scope)?;
                    this.bind(&sides[0], value.clone(), scope, false).map(|()| value)?
                }
                Expr::Chain(first, others) => {
                    let first = this.value(first, scope)?;
                    others
                        .iter()
                        .try_fold(first, |left, (operator, right)| this.apply(left, operator, right, scope))?
                }
                Expr::Conditional(parts) => match this.value(&parts[0], scope)?.truth() {
                    Some(truth) => this.value(&parts[if truth { 1 } else { 2 }], scope)?,
                    None => this.doubtfully(|this| this.values(&parts[1..], scope)).map(|_| UNKNOWN)?,
                },
                Expr::Spread(_) => return None,
                Expr::Other(operands) => this.values(operands, scope).map(|_| UNKNOWN)?,
            })
        })?;
        self.spend(value.weight()).map(|()| value)
    }

    fn apply(
        &mut self,
        left: Known<'a>,
        operator: &str,
        right: &'a Expr<'a>,
        scope: usize,
    ) -> Option<Known<'a>> {
        let is_null = matches!(&left, Known::Plain(value) if value.is_null());
        let stops = match operator {
            "||" => left.truth(),
            "&&" => left.truth().map(|truth| !truth),
            "??" => left.truth().map(|_| !is_null),
            _ => return Some(left.combined(operator, self.value(right, scope)?)),
        };
        match stops {
            Some(true) => Some(left),
            Some(false) => self.value(right, scope),
            None => {
                let right = self.doubtfully(|this| this.value(right, scope))?;
                // `r.output ?? ""` prints as `r.output` does, but `r.exit_code ?? 0` makes a status up.
                let is_output = matches!(left, Known::Later(Printed::Field(_, Field::Output)));
                Some(if operator != "&&" && is_output && right.as_str().is_some() { left } else { UNKNOWN })
            }
        }
    }

    fn call(&mut self, callee: &'a Expr<'a>, arguments: &'a [Expr<'a>], scope: usize) -> Option<Known<'a>> {
        let (object, name) = match callee {
            Expr::Member(sides) => (&sides[0], self.value(&sides[1], scope)?),
            function => (function, Known::Plain("".into())),
        };
        let receiver = self.value(object, scope)?;
        let Container::List(arguments) = self.values(arguments, scope)? else { return None };
        self.script.is_opaque |= name.as_str() == Some("constructor");
        match (object, name.as_str()) {
            (Expr::Name(global), Some(name)) if self.variable(global, scope).is_none() => {
                if *global == "tools" {
                    self.followed.insert(global.as_ptr());
                }
                self.global(global, name, arguments)
            }
            (_, Some("")) => self.invoke(&receiver, arguments),
            _ => match self.member(&receiver, &name)? {
                own @ Known::Function(..) => self.invoke(&own, arguments),
                _ => self.method(receiver, name.as_str().unwrap_or_default(), arguments),
            },
        }
    }

    pub fn invoke(&mut self, function: &Known<'a>, arguments: Vec<Known<'a>>) -> Option<Known<'a>> {
        let Known::Function(function, scope) = *function else {
            // It may be one of the script's own functions, with other arguments than those seen so far.
            self.script.is_opaque |= !self.script.calls.is_empty();
            self.is_tainted = true;
            return self.foreign(arguments);
        };
        let (scope, before) = (self.inner(scope), self.in_doubt);
        let arguments = arguments.into_iter().chain(std::iter::repeat(Known::Plain(().into())));
        for (pattern, argument) in function.parameters.iter().zip(arguments) {
            self.bind(pattern, argument, scope, true)?;
        }
        // Doubt from outside hides whether the body adds any, so an early return is told by the syntax.
        let may_return_early = function.body.iter().rev().skip(1).any(leaves);
        let flow = self.block(&function.body, scope)?;
        let is_settled = !may_return_early || !self.in_doubt;
        self.in_doubt = before || self.may_have_ended;
        Some(match flow {
            Flow::Return(value) if is_settled => value,
            _ => UNKNOWN,
        })
    }
}
