//! How far each of an envelope's claims reaches into the real world.

use serde::Serialize;

use crate::amount;
use crate::envelope::{Effect, Envelope, Tool, UNLIMITED, Use, bits};
use crate::pattern::{Pattern, either};
use crate::refusal::list;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Strength {
    /// Sprag performs every effect that the claim is about.
    Enforced,
    /// Sprag judges each call, and another program performs it.
    Vetted,
    /// An interpreter or a person could break the claim unseen.
    NotCovered,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Claim {
    pub claim: String,
    pub strength: Strength,
    /// The tools that leave it not covered.
    pub holes: Vec<Hole>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Hole {
    pub tool: String,
    pub why: String,
}

/// Something that a claim depends on.
#[derive(Clone, Copy)]
enum Subject<'a> {
    /// The calls themselves, which no tool can make unseen.
    Calls,
    /// What the tools with this name do.
    Work(&'a str),
    Effect(Effect),
    Sizes,
    Quantity(&'a str),
}

impl Subject<'_> {
    fn of(pattern: &Pattern) -> Subject<'_> {
        match (&pattern.target, &pattern.tool) {
            (Some((effect, _)), _) => Subject::Effect(*effect),
            (None, tool) => Subject::Work(tool.as_deref().unwrap_or("*")),
        }
    }

    fn concerns(self, name: &str, tool: &Tool) -> bool {
        let any = |test: &dyn Fn(&Use) -> bool| tool.uses.iter().any(test);
        match self {
            Self::Calls => true,
            Self::Work(pattern) => crate::parse::overlap(pattern, name),
            Self::Effect(effect) => any(&|used| used.effects().contains(&effect)),
            Self::Sizes => any(&|used| matches!(used, Use::Writes(_) | Use::Edits(_) | Use::Patch(_))),
            Self::Quantity(name) => {
                any(&|used| matches!(used, Use::Adds { quantity, .. } if quantity == name))
            }
        }
    }

    fn hole(self, name: &str, tool: &Tool) -> Option<String> {
        let unseen = |used: &Use| match (used, self) {
            (Use::Interpreter(argument), _) => Some(format!("runs whatever `{argument}` says")),
            (Use::Unseen(effect @ Effect::Writes), Self::Sizes | Self::Effect(Effect::Deletes))
            | (Use::Unseen(effect @ Effect::Deletes), Self::Effect(Effect::Writes)) => {
                Some(format!("{effect} unseen"))
            }
            (Use::Unseen(effect), Self::Effect(own)) if *effect == own => Some(format!("{effect} unseen")),
            _ => None,
        };
        let sized = tool.uses.iter().any(|used| matches!(used, Use::Bytes(_) | Use::Patch(_)));
        match self {
            Self::Calls => None,
            _ if tool.uses.iter().any(|used| unseen(used).is_some()) => tool.uses.iter().find_map(unseen),
            Self::Sizes if self.concerns(name, tool) && !sized => {
                Some("writes without declaring `bytes`".into())
            }
            _ if tool.approval && (tool.uses.is_empty() || self.concerns(name, tool)) => {
                Some("passes through a person, who may change the call or act on it".into())
            }
            _ => None,
        }
    }
}

/// `idle` names the tools that can never run, which open no hole.
pub fn claims(envelope: &Envelope, idle: &[String]) -> Vec<Claim> {
    let tools = || envelope.tools.iter().filter(|(name, _)| !idle.contains(name));
    let mut claims = Vec::new();
    let mut claim = |claim: String, subjects: &[Subject]| {
        let hole = |(name, tool): (&String, _)| {
            Some(Hole { tool: name.clone(), why: subjects.iter().find_map(|it| it.hole(name, tool))? })
        };
        let holes: Vec<_> = tools().filter_map(hole).collect();
        let concerned = |(name, tool): &(&String, &Tool)| subjects.iter().any(|it| it.concerns(name, tool));
        // A claim that concerns no tool rests on what all of them are declared not to do.
        let any_concerned = tools().any(|entry| concerned(&entry));
        let performed =
            tools().filter(|entry| !any_concerned || concerned(entry)).all(|(_, tool)| tool.performed);
        let strength = match (holes.is_empty(), performed) {
            (false, _) => Strength::NotCovered,
            (true, false) => Strength::Vetted,
            (true, true) => Strength::Enforced,
        };
        claims.push(Claim { claim, strength, holes });
    };

    claim("only granted tools are called".into(), &[Subject::Calls]);
    for (&effect, noun) in Effect::ALL.iter().zip(["reads", "writes", "deletions", "requests"]) {
        let text = match envelope.listed(effect) {
            [] => format!("there are no {noun}"),
            places => format!("{noun} keep to {}", list(places)),
        };
        claim(text, &[Subject::Effect(effect)]);
    }
    let [reads, writes, contacts] = [Effect::Reads, Effect::Writes, Effect::Contacts].map(Subject::Effect);
    if !envelope.allow.unchanged.is_empty() {
        claim(format!("nothing changes in {}", list(&envelope.allow.unchanged)), &[writes]);
    }
    let limits = envelope.limits;
    for (key, limit, subjects) in [
        ("steps", limits.steps, &[Subject::Calls][..]),
        ("bytes_written", limits.bytes, &[Subject::Sizes]),
        ("accesses_per_file", limits.accesses, &[reads, writes]),
        ("hosts", limits.hosts, &[contacts]),
        ("workspace_bytes", limits.tree, &[Subject::Sizes, writes]),
    ] {
        if limit != UNLIMITED {
            claim(format!("`{key}` is at most {limit}"), subjects);
        }
    }
    for (name, &limit) in &envelope.quantities {
        claim(format!("`{name}` is at most {}", amount::show(limit)), &[Subject::Quantity(name)]);
    }
    for guard in &envelope.guards {
        for (fact, value) in bits(guard.needs).filter_map(|position| envelope.fact_of(position)) {
            let patterns = guard.action.iter().chain(&fact.set_by).chain(&fact.cleared_by);
            let text = format!("{} needs `{}` to be {value}", either(&guard.action), fact.name);
            claim(text, &patterns.map(Subject::of).collect::<Vec<_>>());
        }
    }
    for law in &envelope.laws {
        let subjects: Vec<_> = law.never.iter().chain(&law.unless_between).map(Subject::of).collect();
        claim(format!("law `{}`", law.name), &subjects);
    }
    claims
}
