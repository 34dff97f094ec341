//! A module as the active set lists it.

use serde::{Deserialize, Serialize};

use crate::text::wildcard;
use crate::{Digest, Runtime, keywords};

keywords! {
    pub enum Kind { Rule = "rule", Checker = "checker", Text = "text" }
}

keywords! {
    /// How much weight an active rule's `deny` has.
    pub enum Authority {
        /// It stops the call, and that is final.
        Firm = "firm",
        /// It is an objection: it stops the call once, and the agent may insist by repeating the call.
        Provisional = "provisional",
    }
}

/// What a module declares of itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    pub kind: Kind,
    /// Tool names, with `*` wildcards. An empty list takes every tool.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<String>,
    /// Shell programs. An empty list takes every call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub programs: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub workspace: bool,
}

impl Manifest {
    pub fn of(kind: Kind) -> Self {
        Self { kind, tools: Vec::new(), programs: Vec::new(), workspace: false }
    }

    #[inline]
    pub fn wants_tool(&self, tool: &str) -> bool {
        self.tools.is_empty() || self.tools.iter().any(|pattern| wildcard(pattern, tool))
    }

    /// False if no call of `tool` can pass both filters.
    pub fn may_wake(&self, tool: &str) -> bool {
        self.wants_tool(tool) && (self.programs.is_empty() || sprag_shell::is_shell(tool))
    }

    /// Whether these filters may miss a call that those of `old` take.
    pub fn narrows(&self, old: &Self) -> bool {
        // A pattern takes all that another does if it matches the other's text, stars included.
        let covers = |new: &[String], old: &[String]| {
            let covered = |pattern: &String| new.iter().any(|wider| wildcard(wider, pattern));
            new.is_empty() || (!old.is_empty() && old.iter().all(covered))
        };
        let every_tool = self.tools.iter().any(|pattern| pattern == "*");
        !((every_tool || covers(&self.tools, &old.tools)) && covers(&self.programs, &old.programs))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Module {
    pub name: String,
    /// The SHA-256 of its [`Artifact`](crate::Artifact).
    pub digest: Digest,
    pub runtime: Runtime,
    #[serde(flatten)]
    pub manifest: Manifest,
    /// Only the operator can replace a locked module.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub locked: bool,
    /// Only a rule is ever provisional. A set that names no authority is firm throughout.
    #[serde(default = "Authority::firm", skip_serializing_if = "Authority::is_firm")]
    pub authority: Authority,
    /// The version that a person last put in force, where this one is an agent's edit on top of it. Both
    /// judge each call and the stricter answer holds, so an agent's edit cannot take a person's guard away.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub floor: Option<Box<Module>>,
    /// The firm version, made by an agent, that this provisional one replaced. A call that both deny is
    /// denied firmly, since otherwise any edit would turn a firm rule's denials into objections.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_firm: Option<Box<Module>>,
}

impl Authority {
    fn firm() -> Self {
        Self::Firm
    }

    pub fn is_firm(&self) -> bool {
        *self == Self::Firm
    }
}

impl Module {
    /// The name under which the envelope stands in the active set, as a rule whose file is text.
    pub const ENVELOPE: &str = "envelope";

    /// Firm and unlocked, with no other version beneath it.
    pub fn new(name: impl Into<String>, digest: Digest, runtime: Runtime, manifest: Manifest) -> Self {
        let (name, authority) = (name.into(), Authority::Firm);
        Self { name, digest, runtime, manifest, locked: false, authority, floor: None, last_firm: None }
    }

    /// This version, and the earlier ones that still judge beneath it.
    pub fn versions(&self) -> impl Iterator<Item = &Self> {
        [Some(self), self.last_firm.as_deref(), self.floor.as_deref()].into_iter().flatten()
    }

    /// This version alone, and firm.
    #[must_use]
    pub fn alone(&self) -> Self {
        Self { authority: Authority::Firm, floor: None, last_firm: None, ..self.clone() }
    }

    /// What stands in its place once this version is withdrawn.
    pub fn beneath(&self) -> Option<Self> {
        match &self.last_firm {
            Some(firm) => Some(Self { floor: self.floor.clone(), ..(**firm).clone() }),
            None => self.floor.as_deref().cloned(),
        }
    }

    pub fn is_envelope(&self) -> bool {
        self.name == Self::ENVELOPE
    }

    pub fn kind(&self) -> Kind {
        self.manifest.kind
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "`{0}` cannot name a module: use up to 64 letters, digits, `-`, `_` and `.`, and start with a letter or digit"
)]
pub struct NameError(String);

/// A name appears in reasons, file names and suggested commands, so it holds nothing that needs quoting.
pub fn check_name(name: &str) -> Result<(), NameError> {
    let plain = name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'));
    if plain && name.starts_with(char::is_alphanumeric) && name.chars().count() <= 64 {
        Ok(())
    } else {
        Err(NameError(name.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filters(tools: &[&str], programs: &[&str]) -> Manifest {
        let owned = |names: &[&str]| names.iter().map(|name| (*name).to_owned()).collect();
        Manifest { tools: owned(tools), programs: owned(programs), ..Manifest::of(Kind::Rule) }
    }

    #[test]
    fn narrowing_is_losing_any_call() {
        assert!(filters(&["a"], &[]).narrows(&filters(&["a", "b"], &[])));
        assert!(filters(&["a"], &[]).narrows(&filters(&[], &[])));
        assert!(filters(&["get_user*"], &[]).narrows(&filters(&["get_*"], &[])));
        assert!(filters(&[], &["git"]).narrows(&filters(&[], &[])));
        assert!(!filters(&["get_*"], &[]).narrows(&filters(&["get_user*", "get_a"], &[])));
        assert!(!filters(&["*"], &[]).narrows(&filters(&[], &["git"])));
    }

    #[test]
    fn names_are_plain() {
        assert!(check_name("no-cancel_2.b").is_ok());
        for name in ["", "-x", "a b", "a/b", "a\u{1b}"] {
            assert!(check_name(name).is_err(), "{name}");
        }
    }
}
