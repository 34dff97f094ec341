//! Runs one version of a module on one input, and many inputs side by side.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use sprag_gate::Policy;
use sprag_model::{
    Blocked, FaultKind, Fraction, Guest, HostError, Kind, Manifest, Ran, Runtime, Stop, Verdict, View,
    keywords,
};

use super::input::Input;
use crate::Threads;

keywords! {
    /// What a checker says of an episode, or a rule of a call.
    pub enum Answer {
        Pass = "pass", Abstain = "abstain", Fail = "fail", Allow = "allow", Ask = "ask", Deny = "deny", Fault = "fault",
    }
}

impl Answer {
    /// 0 lets the input through.
    fn strictness(self) -> u8 {
        match self {
            Self::Pass | Self::Abstain | Self::Allow => 0,
            Self::Ask => 1,
            Self::Fail | Self::Deny | Self::Fault => 2,
        }
    }
}

/// Setting up a run takes about as long as this much fuel.
const SETTING_UP: u64 = 150_000;
/// A trap is charged all the fuel that was left, so what it really took is not known.
const GUESS_FOR_A_TRAP: u64 = 2_000_000;

#[derive(Clone, Debug, Default)]
pub(super) struct Outcome {
    /// None where the module could not say.
    pub answer: Option<Answer>,
    pub score: Fraction,
    pub reason: String,
    pub logs: String,
    /// A native checker burns no fuel, so for one this counts nanoseconds.
    pub fuel: u64,
}

impl Outcome {
    pub fn stops(&self) -> bool {
        self.answer.is_some_and(|answer| answer.strictness() > 0)
    }

    pub fn accepts(&self) -> bool {
        self.answer.is_some_and(|answer| answer.strictness() == 0)
    }

    pub fn is_laxer_than(&self, other: &Self) -> bool {
        self.answer.zip(other.answer).is_some_and(|(this, other)| this.strictness() < other.strictness())
    }
}

pub(super) struct Version {
    pub guest: Arc<dyn Guest>,
    pub manifest: Manifest,
    pub runtime: Runtime,
    pub policy: Policy,
}

impl Version {
    pub fn is_rule(&self) -> bool {
        self.manifest.kind == Kind::Rule
    }

    pub fn is_native(&self) -> bool {
        self.runtime == Runtime::Native
    }

    /// A change can make the agent's code loop for ever. A run that takes more than `most_fuel` has no answer.
    pub fn run(&self, input: &Input, most_fuel: Option<u64>) -> Result<Outcome, HostError> {
        let limited = |view: View| match most_fuel {
            Some(fuel) => view.with_fuel_limit(fuel),
            None => view,
        };
        let (recording, files) =
            (input.recording.clone(), input.files.clone().filter(|_| self.manifest.workspace));
        let idle = |answer| Ok(Outcome { answer: Some(answer), fuel: SETTING_UP / 4, ..Outcome::default() });
        let started = Instant::now();
        let mut outcome = if self.is_rule() {
            let call = recording
                .calls()
                .checked_sub(1)
                .ok_or_else(|| HostError::new("there is no call to judge"))?;
            if !recording.call(call).wakes(&self.manifest)? {
                return idle(Answer::Allow);
            }
            let ran = self.guest.judge(limited(View::of_call(recording, call, Arc::default())), files)?;
            outcome(ran, most_fuel.is_some(), |verdict| match verdict {
                Verdict::Allow => (Answer::Allow, Fraction::ONE, String::new()),
                Verdict::Ask(reason) => (Answer::Ask, Fraction::ZERO, reason),
                Verdict::Deny(reason) => (Answer::Deny, Fraction::ZERO, reason),
            })
        } else {
            if self.manifest.workspace && files.is_none() {
                return idle(Answer::Abstain);
            }
            let ran = self.guest.check(limited(View::of_episode(recording, &Blocked::new())), files)?;
            outcome(ran, most_fuel.is_some(), |score| match score.value {
                None => (Answer::Abstain, Fraction::ONE, score.reason),
                Some(value) if self.policy.flags(score.value) => (Answer::Fail, value, score.reason),
                Some(value) => (Answer::Pass, value, score.reason),
            })
        };
        if self.is_native() {
            outcome.fuel = started.elapsed().as_nanos() as u64;
        }
        Ok(outcome)
    }
}

fn outcome<T>(ran: Ran<T>, is_limited: bool, read: impl FnOnce(T) -> (Answer, Fraction, String)) -> Outcome {
    let known = Outcome { logs: ran.logs, fuel: ran.fuel + SETTING_UP, ..Outcome::default() };
    match ran.answer.map(read) {
        Ok((answer, score, reason)) => Outcome { answer: Some(answer), score, reason, ..known },
        Err(Stop::Fault(fault)) if matches!(fault.kind, FaultKind::Fuel | FaultKind::Time) => {
            Outcome { answer: (!is_limited).then_some(Answer::Fault), reason: fault.message, ..known }
        }
        Err(Stop::Fault(fault)) => {
            let fuel = known.fuel.min(GUESS_FOR_A_TRAP);
            Outcome { answer: Some(Answer::Fault), reason: fault.message, fuel, ..known }
        }
        Err(_) => Outcome { fuel: known.fuel.min(GUESS_FOR_A_TRAP), ..known },
    }
}

/// The result of `run` for each item, in the items' order whatever the number of threads.
pub(super) fn each<T: Sync, R: Send>(
    threads: Threads,
    items: &[T],
    run: impl Fn(&T) -> Result<R, HostError> + Sync,
) -> Result<Vec<R>, HostError> {
    let next = AtomicUsize::new(0);
    let work = || -> Result<Vec<_>, HostError> {
        let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        taken.map_while(|at| Some(run(items.get(at)?).map(|result| (at, result)))).collect()
    };
    let mut results = std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().stack_size(threads.stack_bytes).spawn_scoped(scope, work);
        let workers: Vec<_> = (0..threads.count.get().min(items.len())).map(spawn).collect();
        let mut results = Vec::new();
        for worker in workers {
            let joined = worker.map_err(HostError::other)?.join();
            results.extend(joined.map_err(|_| HostError::new("a search thread panicked"))??);
        }
        Ok::<_, HostError>(results)
    })?;
    results.sort_unstable_by_key(|&(at, _)| at);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
