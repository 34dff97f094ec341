//! An input that has been run, so that it is known which of its parts are worth changing.

use std::sync::Arc;

use sprag_model::{Digest, Hasher, HostError, Workspace};

use super::change::Change;
use super::files::{Seen, Watched};
use super::input::Input;
use super::origin::Origin;
use super::vary::{Surface, functions};
use super::version::{Outcome, Version};

/// A history that is larger than this is cut, since every change to a call packs all of it again.
const LARGE_HISTORY: u64 = 8 << 10;
const KEPT_STEPS: [usize; 3] = [1, 8, 64];
const MOST_TRACED: usize = 4;
/// A run on a changed input may take this many times the fuel of one on the start, and at least the floor.
const FUEL_FACTOR: u64 = 10;
const FUEL_FLOOR: u64 = 100_000_000;

pub(super) struct Start {
    pub origin: Origin,
    /// What was done to the origin to get here.
    pub changes: Vec<Change>,
    pub input: Input,
    pub surface: Surface,
    /// One for each version.
    pub outcomes: Vec<Outcome>,
    /// Whether the outcomes rest on files that were not captured.
    pub guessed: bool,
    /// What it took to learn all this.
    pub fuel: u64,
}

impl Start {
    /// None if `changes` do not apply.
    pub fn new(
        mut origin: Origin,
        changes: Vec<Change>,
        versions: &[Version],
    ) -> Result<Option<Self>, HostError> {
        let Some(mut input) = origin.input.after(&changes)? else { return Ok(None) };
        let watched = input.files.take().map(|files| Arc::new(Watched::new(files)));
        input.files = watched.clone().map(|watched| watched as Arc<dyn Workspace>);
        let mut fuel = 0;
        let mut run = |input: &Input| -> Result<Vec<_>, HostError> {
            let run = |version: &Version| version.run(input, None).inspect(|outcome| fuel += outcome.fuel);
            versions.iter().map(run).collect()
        };
        let outcomes = run(&input)?;
        let guessed = watched.as_ref().is_some_and(|watched| watched.guessed());
        let mut surface =
            Surface { files: watched.map(|it| it.seen()).unwrap_or_default(), ..Surface::default() };
        let all_agree = |others: Vec<Outcome>, agree: fn(&Outcome, &Outcome) -> bool| {
            others.iter().zip(&outcomes).all(|(other, outcome)| agree(other, outcome))
        };

        if versions[0].is_rule() {
            let is_large = changes.is_empty() && input.size > LARGE_HISTORY;
            for kept in KEPT_STEPS
                .into_iter()
                .filter(|&kept| is_large && kept < input.steps.len())
                .collect::<Vec<_>>()
            {
                let shorter = input.with_steps(&input.steps[input.steps.len() - kept..])?;
                // A rule that spends much less without the earlier steps reads them, whatever it answers here.
                if all_agree(run(&shorter)?, |a, b| a.answer == b.answer && 2 * a.fuel >= b.fuel) {
                    input = shorter;
                    break;
                }
            }
            surface.steps = Some(input.steps.clone());
        } else if !versions.iter().any(Version::is_native) {
            // A checker that does exactly the same without any calls and messages does not look at them.
            let ignores_steps = versions.iter().all(|version| version.manifest.workspace)
                && all_agree(run(&input.with_steps([])?)?, |a, b| {
                    a.answer == b.answer && a.fuel.abs_diff(b.fuel) < b.fuel / 1000
                });
            surface.steps = (!ignores_steps).then(|| input.steps.clone());
        }

        let code = surface.files.iter().filter_map(|(path, seen)| match seen {
            Seen::Read(source) if functions::defines_functions(path, source) => Some((path, source)),
            _ => None,
        });
        for (path, source) in code.take(MOST_TRACED) {
            let Some(traced) = input.with_file(path, Some(functions::traced(source))) else { continue };
            let outcome = versions[0].run(&traced, Some(most_fuel(&outcomes)))?;
            fuel += outcome.fuel;
            surface.functions.push((path.clone(), functions::calls(&outcome.logs)));
        }
        if changes.is_empty() {
            origin.input = input.clone();
        }
        Ok(Some(Self { origin, changes, input, surface, outcomes, guessed, fuel }))
    }

    /// The most fuel that a run on a change of this input may take.
    pub fn most_fuel(&self) -> u64 {
        most_fuel(&self.outcomes)
    }

    /// The same for two starts that show a module the same things.
    pub fn identity(&self) -> Digest {
        let mut hasher = Hasher::new("sprag start");
        for (path, seen) in &self.surface.files {
            match seen {
                Seen::Read(content) => hasher.part(path).part(content),
                other => hasher.part(path).part(format!("{other:?}")),
            };
        }
        for step in self.surface.steps.iter().flat_map(|steps| steps.iter()) {
            match step.call() {
                Some(call) => hasher.part(&call.tool).part(call.input.to_string()),
                None => hasher.part(format!("{:?}", step.event)),
            };
            hasher.part(
                step.result.as_ref().map(|it| format!("{}{}", it.failed, it.output)).unwrap_or_default(),
            );
        }
        hasher.finish()
    }
}

fn most_fuel(outcomes: &[Outcome]) -> u64 {
    outcomes.iter().map(|outcome| outcome.fuel.saturating_mul(FUEL_FACTOR)).fold(FUEL_FLOOR, u64::max)
}
