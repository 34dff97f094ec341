//! Starts a trial, counts its episodes as they are filed, and ends it with a decision.

use std::time::{SystemTime, UNIX_EPOCH};

use sprag_engine::{Promotion, Settings};
use sprag_gate::Decision;
use sprag_gate::heal::{Course, End, Score, Trial, Unfit, fitness};
use sprag_model::{Authority, Digest, Fraction, Kind, Module, Packed};
use sprag_store::healing::BY_TRIAL;
use sprag_store::{Change, Store, Transaction, Weighed};

use crate::arm::Enrolment;
use crate::journal::{Journal, Phase};
use crate::{Error, Result};

pub(crate) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

/// What keeps every module from a trial on this `share` of the episodes.
pub fn obstacle(settings: &Settings, active: &[Module], share: Fraction) -> Option<&'static str> {
    let clauses = [
        (!settings.healing.trials, "`trials` is off"),
        (settings.shipping.signed_only, "`signed_only` lets nothing unsigned reach a live session"),
        (
            settings.weighing.has_runner() && share > Fraction::ZERO,
            "there is a runner or an agent, whose runs decide",
        ),
        (active.iter().all(|module| module.kind() != Kind::Checker), "no checker is active to score it"),
        (share == Fraction::ONE, "`trial_share` is 1, which leaves no control"),
    ];
    clauses.into_iter().find(|clause| clause.0).map(|(_, why)| why)
}

/// Puts on trial the version `digest` of `name`, which the gate has just weighed. If that is on trial
/// already, its trial goes on.
pub fn start(store: &Store, name: &str, digest: Digest, in_shadow: bool) -> Result<Result<Trial, Unfit>> {
    let writing = store.write()?;
    let (settings, active) = (Settings::of(store)?, store.active()?.set.modules);
    let last = store.proposals(name)?.into_iter().rfind(|(_, module)| module.digest == digest);
    let entry = last.map(|(seq, _)| store.entry(seq)).transpose()?.map(|logged| logged.entry);
    let Some((entry, weighed)) = entry.as_ref().and_then(|entry| Some((entry, entry.weighed()?))) else {
        return Ok(Err(Unfit("the gate has not weighed it")));
    };
    let (module, terms, under_way) = (&weighed.module, &settings.healing, store.trial()?);
    if let Some((same, _)) = under_way.as_ref().filter(|(trial, _)| trial.module == *module) {
        return Ok(Ok(same.clone()));
    }
    let share = if in_shadow { Fraction::ZERO } else { terms.trial_share };
    let clauses = [
        (share == Fraction::ZERO && module.kind() == Kind::Text, "a text can do nothing in shadow"),
        (under_way.is_some(), "another trial is under way"),
    ];
    let own = clauses.into_iter().find(|clause| clause.0).map(|(_, why)| why);
    let refusal = obstacle(&settings, &active, share).or(own).map(Unfit);
    if let Some(unfit) =
        fitness(module, weighed.decision, &weighed.proposal, &weighed.tally).err().or(refusal)
    {
        return Ok(Err(unfit));
    }
    let trial = Trial {
        proposal: entry.seq,
        module: module.clone(),
        rests_on: Trial::basis(module, &active),
        share,
        max_episodes: terms.trial_episodes,
        max_regressions: settings.policy.max_regressions,
        expires: now() + u64::from(terms.trial_days) * 24 * 60 * 60,
    };
    writing.begin_trial(entry.actor, trial.clone())?;
    Ok(Ok(trial))
}

/// [`start`], for whatever a proposal leaves pending. None where trials are off or do not apply. Each
/// trial is one more chance of a lucky admission, so a version gets only one unless the operator asks.
pub fn offer(store: &Store, report: &sprag_engine::Report) -> Result<Option<Result<Trial, Unfit>>> {
    let settings = Settings::of(store)?;
    if report.decision != Decision::Pending || !settings.healing.trials || settings.weighing.has_runner() {
        return Ok(None);
    }
    let ended = store.trials_ended()?;
    if ended.iter().filter_map(|entry| entry.weighed()).any(|weighed| weighed.module.digest == report.digest)
    {
        return Ok(Some(Err(Unfit("this version has had its trial"))));
    }
    start(store, &report.name, report.digest, false).map(Some)
}

/// Ends the trial that is under way, if one is, and leaves its module pending.
pub fn stop(store: &Store) -> Result<Option<Trial>> {
    let writing = store.write()?;
    let Some((trial, score)) = store.trial()? else { return Ok(None) };
    end(writing, &trial, score, End::Stopped).map(|()| Some(trial))
}

/// Counts a run that is being filed for the first time. What it goes on to do is not counted, since the
/// test holds only for results that stay as they are.
pub(crate) fn count(writing: &Transaction, journal: &Journal) -> Result<()> {
    let state = &journal.contents.state;
    let Some(enrolment) = state.note::<Enrolment>(Enrolment::NOTE)? else { return Ok(()) };
    let Some((trial, mut score)) = writing.trial()?.filter(|(trial, _)| enrolment.counts_in(trial)) else {
        return Ok(());
    };
    let course: Course = state.note(Course::NOTE)?.unwrap_or_default();
    let passed = state.phase != Phase::Working && course.passes(Settings::of(writing)?.policy.pass_score);
    let recording = journal.preview(&Packed::default())?;
    let would_block = enrolment.objections.iter().any(|&(call, _)| recording.call(call).succeeded());
    score.add(trial.arm(&writing.secret()?, &state.name), passed, would_block);
    Ok(writing.keep_score(&trial, score)?)
}

/// Ends the trial if it is over. It never waits: what another process holds is left for the next caller.
pub(crate) fn look(store: &Store) -> Result<()> {
    let over = || -> Result<_> {
        let Some((trial, score)) = store.trial()? else { return Ok(None) };
        let lapsed = trial.lapsed(Settings::of(store)?.allows_trials(), &store.active()?.set.modules, now());
        Ok(lapsed.or_else(|| trial.concluded(&score)).map(|how| (trial, score, how)))
    };
    if over()?.is_some()
        && let Some(writing) = store.try_write()?
        && let Some((trial, score, how)) = over()?
    {
        end(writing, &trial, score, how)?;
    }
    Ok(())
}

/// The decision takes the place of the pending one, and keeps what the recordings showed then.
fn end(mut writing: Transaction, trial: &Trial, score: Score, how: End) -> Result<()> {
    let (pending, active) = (writing.entry(trial.proposal)?.entry, writing.active()?);
    let damaged = || Error::from(sprag_store::Error::Damaged("a trial rests on no proposal".into()));
    let weighed = Weighed {
        decision: how.decision(),
        reasons: vec![format!("{how}: {score}")],
        evidence: BY_TRIAL.to_owned(),
        hermetic: false,
        ..pending.weighed().ok_or_else(damaged)?.clone()
    };
    if how == End::Helps && Settings::of(&writing)?.promotion == Promotion::Auto {
        let module = writing.stacked(&trial.module, pending.actor, Authority::Firm)?;
        writing.activate(active.set.with(module), Some(active.number))?;
    }
    let cases = writing.cases(trial.proposal)?;
    let cases = cases.iter().map(|case| (case.episode.as_str(), case.outcome, &case.evidence));
    writing.keep_proposal(&trial.module, &writing.artifact(trial.module.digest)?, cases)?;
    writing.end_trial()?;
    writing.commit(pending.actor, Change::Propose(Box::new(weighed)))?;
    Ok(())
}
