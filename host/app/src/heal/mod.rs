//! Healing: claims each notice in turn, has a fix written and put to the gate, and then tests the whole set.

pub mod corrections;
mod healer;
mod lease;
pub mod notices;

use anyhow::{Result, ensure};
use serde::Serialize;
use sprag_engine::settings::healing::HealingSettings;
use sprag_engine::{GuardReport, Operator};
use sprag_gate::Decision;
use sprag_gate::heal::{Notice, State};
use sprag_store::healing::{self, Healing, Offered};
use sprag_store::{Actor, Change};

use self::healer::to_fix;
pub use self::healer::{Answer, Healer};
use self::lease::Lease;
use crate::refusal;
use crate::{App, Options};

/// Teaches an agent the proposer's tools.
pub const SKILL: &str = include_str!("../../skills/sprag/SKILL.md");

/// What the healer made of one notice.
#[derive(Serialize)]
pub struct Attempts {
    pub notice: Notice,
    pub attempts: Vec<Answer>,
    /// Whether a module is admitted or on trial, or the notice is gone.
    pub answered: bool,
}

/// One pass over the notices.
pub struct Round<'a> {
    /// These are taken up even if they have been tried. With none, all that are open are.
    pub notices: &'a [String],
    /// Whether to retire the module behind each regression.
    pub fix: bool,
    /// Told when Sprag begins to work, and when the healer, which has output of its own, does.
    pub on_wait: &'a dyn Fn(bool),
    /// If there is one, it is given the error of a notice and the round goes on, so that one notice on which
    /// the healer always fails does not starve the others.
    pub on_error: Option<&'a dyn Fn(&anyhow::Error)>,
}

#[derive(Serialize)]
pub struct Healed {
    pub healed: Vec<Attempts>,
    /// None if no notice was taken up.
    pub guard: Option<GuardReport>,
}

impl App {
    pub fn healing_settings(&self) -> Result<HealingSettings> {
        let settings = self.engine.settings()?.healing;
        ensure!(
            !settings.healer.trim().is_empty(),
            refusal!("there is no healer"; "name a command that writes a fix with `sprag config set healer COMMAND`")
        );
        Ok(settings)
    }

    pub fn heal(&self, operator: Operator, healer: &mut Healer, round: &Round) -> Result<Healed> {
        healer.settings = self.healing_settings()?;
        // The healer is a proposer, so its notices hold nothing that is held out.
        let proposer = App::on(self.records()?, Options::new(Actor::Proposer))?;
        let all = notices::find(&proposer)?;
        let chosen = match round.notices {
            [] => all.iter().filter(|notice| notice.state == State::Open).collect(),
            ids => ids.iter().map(|id| notices::named(&all, id)).collect::<Result<Vec<_>>>()?,
        };
        let mut healed = Vec::new();
        for notice in chosen {
            match (
                take_up(&proposer, round.on_wait, healer, &notice.id, !round.notices.is_empty()),
                round.on_error,
            ) {
                (Err(error), Some(on_error)) if !healer.interrupted => on_error(&error),
                (attempts, _) => healed.extend(attempts?),
            }
        }
        let guard = || if round.fix { self.engine.mend(operator) } else { self.engine.guard() };
        let guard = (!healed.is_empty()).then(guard).transpose()?;
        self.deliver();
        Ok(Healed { healed, guard })
    }
}

/// None if another healer has the notice, or it has been dealt with meanwhile.
fn take_up(
    app: &App,
    on_wait: &dyn Fn(bool),
    healer: &mut Healer,
    id: &str,
    even_if_tried: bool,
) -> Result<Option<Attempts>> {
    let Some(_lease) = Lease::claim(app.engine.folder(), id)? else { return Ok(None) };
    let current = || anyhow::Ok(notices::unclaimed(app)?.into_iter().find(|notice| notice.id == id));
    let is_due =
        |notice: &Notice| notice.state == State::Open || (even_if_tried && notice.state == State::Tried);
    let Some(notice) = current()?.filter(is_due) else { return Ok(None) };
    let Some((mut through, _)) = notice.newest() else { return Ok(None) };
    let (folder, mut attempts, mut answered) = (tempfile::tempdir()?, Vec::new(), false);
    while !answered && attempts.len() < healer.settings.heal_attempts as usize {
        on_wait(false);
        let written = healer.write(&notice, &attempts, folder.path())?;
        on_wait(true);
        // A healer that has had its own proposal admitted needs no other.
        answered = current()?.is_none();
        if answered {
            break;
        }
        let answer = match written {
            Ok(candidate) => healer.propose(&candidate, to_fix(&notice))?.abridged(),
            Err(error) => Answer::Failed { error },
        };
        if let Answer::Weighed(weighed) = &answer {
            answered = weighed.decision == Decision::Admitted || weighed.on_trial;
            // The recordings show which episodes such a module answers, and the others stay open.
            if weighed.generation.is_some() && weighed.evidence == "recorded" && to_fix(&notice).is_some() {
                through = 0;
            }
        }
        attempts.push(answer);
    }
    let candidate = attempts.iter().rev().find_map(|answer| match answer {
        Answer::Weighed(last) => {
            Some(Offered { name: last.name.clone(), digest: last.digest, decision: last.decision })
        }
        Answer::Failed { .. } => None,
    });
    let through = if answered && attempts.is_empty() { 0 } else { through };
    let healing = Healing { notice: id.to_owned(), through, attempts: attempts.len() as u32, candidate };
    app.records()?.write()?.commit(Actor::Operator, Change::Healing(healing::Change::Heal(healing)))?;
    Ok(Some(Attempts { notice, attempts, answered }))
}
