//! Makes every logged decision again, on the store as it was at the time.

use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use sprag_engine::{Candidate, Engine, Operator, Settings};
use sprag_gate::Decision;
use sprag_model::text::count;
use sprag_model::{Digest, Kind, keywords};
use sprag_store::{Actor, Change, Past, Store, Weighed};

use crate::Workshop;

keywords! {
    pub enum Finding {
        Reproduced = "reproduced",
        /// The same engine on the same evidence does not give what the log says.
        Differs = "differs",
        Unrecomputable = "unrecomputable",
    }
}

#[derive(Serialize)]
pub struct Recomputed {
    pub entry: u64,
    pub name: String,
    pub digest: Digest,
    pub decision: Decision,
    /// The operator put the module in force, whatever the decision.
    pub overridden: bool,
    pub replay_digest: Digest,
    pub result: Finding,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
}

/// Oldest first. Nothing that the store has cached is used, and every run gets a fresh instance, so this
/// also checks the rewinding by which the decisions were made.
pub fn all(engine: &Engine, operator: Operator) -> Result<Vec<Recomputed>> {
    let mut past = Past::of(engine.store(operator))?;
    let store = Store::open(past.folder())?;
    let loader = Workshop::fresh(Settings::of(engine.store(operator))?, engine.threads().count)?.loader;
    let then = Engine::new(store, loader, engine.threads(), Actor::Operator, Arc::new(drop));
    let mut found = Vec::new();
    for entry in past.ahead().to_vec() {
        let Some(weighed) = entry.weighed() else { continue };
        let overridden = matches!(entry.change, Change::Promote { .. });
        let (result, why) = one(&then, operator, &mut past, entry.seq, weighed, overridden)?;
        let &Weighed { decision, replay_digest, ref module, .. } = weighed;
        let (entry, name, digest) = (entry.seq, module.name.clone(), module.digest);
        found.push(Recomputed { entry, name, digest, decision, overridden, replay_digest, result, why });
    }
    Ok(found)
}

fn one(
    then: &Engine,
    operator: Operator,
    past: &mut Past,
    seq: u64,
    logged: &Weighed,
    overridden: bool,
) -> Result<(Finding, Option<String>)> {
    let cannot = |why: &str| Ok((Finding::Unrecomputable, Some(why.to_owned())));
    let is_text_under_runner = logged.module.kind() == Kind::Text && logged.tally.all.total() > 0;
    if logged.evidence != "recorded" || logged.proposal.reruns.is_some() || is_text_under_runner {
        return cannot("it rests on fresh runs of the agent, which no second run repeats");
    }
    if !logged.hermetic {
        return cannot("a native checker took part, and it sees the machine that it runs on");
    }
    if logged.proposal.in_running_episode {
        return cannot("it rests on the work tree of a session that was under way, which was not kept");
    }
    let gone = past.advance(seq)?;
    if gone > 0 {
        return cannot(&format!(
            "it rests on {} since forgotten, expired or replaced",
            count(gone, "episode")
        ));
    }
    let module = &logged.module;
    let fixes: Vec<_> = logged.proposal.fixes.iter().map(|(episode, _)| episode.clone()).collect();
    let again =
        Candidate::load(then.loader(), &module.name, then.artifact(module.digest)?, logged.built_here)
            .and_then(|mut candidate| {
                candidate.author = Some(logged.proposal.author);
                then.decide_again(operator, &candidate, &fixes, overridden)
            });
    let is_same_engine = logged.engine == then.fingerprint();
    let difference = match again {
        Ok(again) if again.replay_digest != logged.replay_digest => {
            format!("the replay gives {}", again.replay_digest)
        }
        Ok(again) if again.counts != logged.tally.all => {
            "the verdicts are the same, but not their outcomes".into()
        }
        Ok(again) if again.decision != logged.decision => format!("the decision is `{}`", again.decision),
        Ok(_) => return Ok((Finding::Reproduced, None)),
        Err(sprag_engine::Error::Refused { cause, .. }) if !is_same_engine => {
            format!("it does not load: {cause}")
        }
        Err(error) => return Err(error.into()),
    };
    if is_same_engine {
        Ok((Finding::Differs, Some(difference)))
    } else {
        cannot(&format!("another version of Sprag made it, and with this one {difference}"))
    }
}
