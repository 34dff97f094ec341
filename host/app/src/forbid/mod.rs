//! Rules without code: a command or a path to forbid, and what to tell the agent.
//!
//! Each is an ordinary wasm module, which the gate weighs, logs and ships like any other.

mod package;
#[path = "module/patterns.rs"]
mod patterns;
mod request;

use anyhow::{Result, bail, ensure};
use sprag_engine::{Candidate, Operator, Report};

use self::patterns::Patterns;
pub use self::request::Request;
use crate::starters::Hit;
use crate::{App, refusal};

/// A rule that is made, and not yet put to the gate.
pub struct Draft {
    /// An agent's goes to [`App::propose`], and the operator's to [`App::forbid`].
    pub candidate: Candidate,
    /// One sentence that says what it does.
    pub summary: String,
    /// Whether this very rule is in force, and firm.
    pub is_in_force: bool,
}

impl App {
    /// The rule replaces only one that stops the same calls. So making one never lifts a limit.
    pub fn draft(&self, request: &Request) -> Result<Draft> {
        let patterns = request.patterns(&self.workspace)?;
        let made_by = Request { name: None, ..request.clone() }.command_line();
        let (artifact, active) = (package::artifact(&patterns, &made_by)?, self.engine.active()?.set);
        let is_free = |name: &str| -> Result<bool> {
            let Some(module) = active.get(name) else { return Ok(true) };
            let old = package::patterns_in(self.engine.artifact(module.digest)?.package());
            Ok(old.is_some_and(|old| Patterns { say: patterns.say.clone(), ..old } == patterns))
        };
        let usual = package::name(&patterns);
        let mut name = request.name.clone().unwrap_or_else(|| usual.clone());
        let mut number = 1;
        while !is_free(&name)? {
            ensure!(
                request.name.is_none(),
                refusal!("another module named `{name}` is in force"; "choose another name, or retire that one first")
            );
            number += 1;
            name = format!("{usual}-{number}");
        }

        let candidate = Candidate::load(&self.workshop.loader, &name, artifact, true)?.working()?;
        let examples =
            candidate.try_examples(candidate.artifact.package(), &self.workshop.settings.policy)?;
        if let Some(failed) = examples.iter().find(|example| !example.passed) {
            let (example, summary) = (&failed.name, package::summary(&patterns));
            bail!(refusal!(
                "the rule fails its example `{example}`: {summary}";
                "check that the patterns are plain, and that `--unless-after` names another command"
            ));
        }
        let is_in_force = active
            .get(&name)
            .is_some_and(|it| it.digest == candidate.module.digest && it.authority.is_firm());
        Ok(Draft { candidate, summary: package::summary(&patterns), is_in_force })
    }

    /// The recorded calls that the rule would have stopped. They include those of held-out tasks.
    pub fn past_matches(&self, _: Operator, draft: &Draft) -> Result<Vec<Hit>> {
        let rows = self.starter_hits(std::slice::from_ref(&draft.candidate))?;
        Ok(rows.into_iter().flat_map(|row| row.hits).collect())
    }

    /// Puts the rule in force, firmly.
    pub fn forbid(&self, operator: Operator, draft: &Draft) -> Result<Report> {
        self.promote(operator, &draft.candidate, &draft.summary, false)
    }
}
