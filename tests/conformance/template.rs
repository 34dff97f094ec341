//! Components in the text format, for what safe Rust cannot say.

use std::sync::Arc;

use sprag_model::{Guest, Ran, Verdict};

use super::rig::{SANDBOX, judge, load, view};

/// Fills the gaps in `guests/template.wat`. With all of them empty, it allows every call.
#[derive(Clone, Copy, Default)]
pub struct Wat<'a> {
    /// Items of the component.
    pub component: &'a str,
    /// Items of its main module.
    pub module: &'a str,
    /// The body of every export. The answer is read from address 0.
    pub body: &'a str,
    pub realloc: &'a str,
    pub post_return: &'a str,
}

impl Wat<'_> {
    pub fn bytes(self) -> Vec<u8> {
        let text = include_str!("guests/template.wat")
            .replace("(;component;)", self.component)
            .replace("(;module;)", self.module)
            .replace("(;body;)", self.body)
            .replace("(;realloc;)", self.realloc)
            .replace("(;post-return;)", self.post_return);
        wat::parse_str(text).unwrap()
    }

    pub fn load(self) -> Arc<dyn Guest> {
        load(&SANDBOX, &self.bytes()).unwrap()
    }

    pub fn judge(self) -> Ran<Verdict> {
        judge(&*self.load(), view("any"), None).unwrap()
    }
}

pub fn body(body: &str) -> Wat<'_> {
    Wat { body, ..Wat::default() }
}

pub fn module(module: &str) -> Wat<'_> {
    Wat { module, ..Wat::default() }
}

pub fn component(component: &str) -> Wat<'_> {
    Wat { component, ..Wat::default() }
}
