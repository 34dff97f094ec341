//! What can be said of an envelope before any episode runs. No solver is needed.

mod alphabet;
mod claims;
mod comparison;
mod diff;
mod laws;
mod search;
mod trace;

use std::collections::BTreeSet;
use std::fmt;

use alphabet::Alphabet;
pub use claims::{Claim, Hole, Strength};
pub use diff::{Diff, Width, diff};
pub use laws::Finding;
use search::{Search, any_of};
use serde::Serialize;
use sprag_model::text::count;
pub use trace::{Trace, TraceCall};

use crate::action::Action;
use crate::envelope::Envelope;
use crate::pattern::{Match, either};
use crate::refusal::list;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    /// Every law is proved. Only then does `envelope check` exit 0, and may the envelope be applied.
    pub passed: bool,
    pub laws: Vec<LawReport>,
    /// Granted tools that no sequence of calls gets to run.
    pub idle_tools: Vec<String>,
    /// The actions of guards that match no call which the rest of the envelope allows.
    pub idle_guards: Vec<String>,
    pub claims: Vec<Claim>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LawReport {
    pub name: String,
    #[serde(flatten)]
    pub finding: Finding,
}

impl Envelope {
    /// Proves each law for sequences of any length, or finds a shortest one that breaks it.
    pub fn check(&self) -> Report {
        let alphabet = Alphabet::new(self, self);
        let search = alphabet.as_ref().map(Search::new);
        let examine = |law| laws::examine(law, search.as_ref().map_err(|&reason| reason.clone())?);
        let laws = self.laws.iter().map(|law| LawReport {
            name: law.name.clone(),
            finding: examine(law).unwrap_or_else(|reason| Finding::Undecided { reason }),
        });
        let laws: Vec<_> = laws.collect();
        let (mut idle_tools, mut idle_guards) = (Vec::new(), Vec::new());
        if let Ok(search) = &search {
            let letters = &search.alphabet.letters;
            let owners: Vec<_> =
                letters.iter().map(|it| self.tool(&it.action.tool).map(|(key, _)| key)).collect();
            for key in self.tools.keys() {
                let marks = owners.iter().map(|&owner| (owner == Some(key)).into()).collect();
                idle_tools.extend(matches!(search.shortest(&any_of(marks)), Ok(None)).then(|| key.clone()));
            }
            for guard in &self.guards {
                let applies = |call: &Action| {
                    guard.action.iter().any(|it| it.matches(&call.tool, &call.seen.touches, Match::Possibly))
                };
                idle_guards.extend(
                    (!letters.iter().any(|letter| applies(&letter.action))).then(|| either(&guard.action)),
                );
            }
        }
        let passed = laws.iter().all(|law| law.finding == Finding::Proved);
        Report { passed, laws, claims: claims::claims(self, &idle_tools), idle_tools, idle_guards }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Laws, over every sequence of the calls that Sprag sees")?;
        if self.laws.is_empty() {
            writeln!(f, "  none is stated")?;
        }
        for LawReport { name, finding } in &self.laws {
            match finding {
                Finding::Proved => writeln!(f, "  proved       {name}")?,
                Finding::Broken { trace } => {
                    write!(f, "  broken       {name}, by {}:\n{trace}", count(trace.length(), "call"))?
                }
                Finding::Vacuous { reason } => writeln!(f, "  vacuous      {name}: {reason}")?,
                Finding::Undecided { reason } => writeln!(f, "  undecided    {name}: {reason}")?,
            }
        }
        writeln!(f, "\nClaims")?;
        for Claim { claim, strength, holes } in &self.claims {
            match strength {
                Strength::Enforced => writeln!(f, "  enforced     {claim}")?,
                Strength::Vetted => writeln!(f, "  vetted       {claim}")?,
                Strength::NotCovered => writeln!(
                    f,
                    "  not covered  {claim} (open through {})",
                    list(holes.iter().map(|it| &it.tool))
                )?,
            }
        }
        let holes: BTreeSet<_> = self.claims.iter().flat_map(|claim| &claim.holes).collect();
        let holes = holes.iter().map(|Hole { tool, why }| format!("`{tool}` {why}")).collect();
        let tools = self.idle_tools.iter().map(|tool| format!("`{tool}` is granted but can never run"));
        let guards = self.idle_guards.iter().map(|action| format!("the guard on {action} never applies"));
        for (heading, lines) in [("Holes", holes), ("Unused", tools.chain(guards).collect::<Vec<_>>())] {
            if !lines.is_empty() {
                writeln!(f, "\n{heading}\n  {}", lines.join("\n  "))?;
            }
        }
        let proved = self.laws.iter().filter(|law| law.finding == Finding::Proved).count();
        let open = self.claims.iter().filter(|claim| claim.strength == Strength::NotCovered).count();
        let (laws, claims) = (count(self.laws.len() as u64, "law"), count(self.claims.len() as u64, "claim"));
        writeln!(f, "\n{proved} of {laws} proved; {open} of {claims} not covered.")?;
        writeln!(
            f,
            "This assumes that each tool does only what `[tools]` declares, and that every call reaches Sprag."
        )
    }
}
